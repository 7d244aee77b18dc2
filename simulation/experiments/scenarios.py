"""Departures from the usual walk and from the ideal leg."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dynamics_models import Device, Wearer
from simulation.plants import EXTREME_LEGS, Imperfections, SensorModel
from simulation.walks import MIXED_COURSE, Stretch


@dataclass(frozen=True)
class Scenario:
    """A departure from a generated person's usual walk at 1 m/s, which stays their reference.

    Attributes:
        speed: As `generate_walk` takes it.
        course: In place of that walk, and with a `TerrainReference`. It runs whole, and on the reference plant only.
        asymmetry: As `generate_walk` takes it.
        added_mass: Carried, and unknown to the controller, kg.
        wearer: In place of the leg's.
        wear: Share of its efficiency that the drivetrain has lost; its friction grows five times as fast.
        cam_shift: Toward dorsiflexion, rad.
        sensor_delay: Unknown to the controller, s.
        strength: A factor on the target torque.
        leg: As `compare` takes it. A typical one is drawn anew for each seed.
    """

    speed: float | Sequence[tuple[float, float]] = 1.0
    added_mass: float = 0.0
    wearer: Wearer | None = None
    sensors: SensorModel = field(default_factory=SensorModel)
    wear: float = 0.0
    cam_shift: float = 0.0
    sensor_delay: float = 0.0
    strength: float = 1.0
    leg: str | Imperfections = "ideal"
    course: Sequence[Stretch] = ()
    asymmetry: float = 0.0

    def actual(self, device: Device) -> Device:
        """The device as it has become."""
        friction, more = device.friction, 1 + 5 * self.wear
        return replace(
            device,
            efficiency=device.efficiency * (1 - self.wear),
            friction=replace(
                friction,
                viscous=friction.viscous * more,
                coulomb=friction.coulomb * more,
                load_share=friction.load_share * more,
            ),
            cam=replace(device.cam, rest=device.cam.rest + self.cam_shift),
        )


SCENARIOS = {
    "usual": Scenario(),
    "0.7 m/s": Scenario(0.7),
    "1.4 m/s": Scenario(1.4),
    "speed changes": Scenario(((0.0, 1.0), (5.0, 1.3), (10.0, 0.8))),
    "15 kg added": Scenario(added_mass=15.0),
    "wearer 250 Nm/rad": Scenario(wearer=Wearer(250.0)),
    "wearer 700 Nm/rad": Scenario(wearer=Wearer(700.0)),
    "worn drivetrain": Scenario(wear=0.1),
    "cam shifted 2°": Scenario(cam_shift=0.035),
    "20 ms delay": Scenario(sensor_delay=0.02),
    "tripled noise": Scenario(sensors=SensorModel(force_noise=15.0, hip_noise=0.009, velocity_noise=60.0)),
    "start and stop": Scenario(((0.0, 0.0), (3.0, 1.0), (10.0, 0.0), (13.0, 1.0))),
    "target 15% stronger": Scenario(strength=1.15),
    "slow and asymmetric": Scenario(0.6, asymmetry=1.0),
    "mixed course": Scenario(course=MIXED_COURSE),
    "load cell alone": Scenario(sensors=SensorModel(fitted=("load-cell",))),
    "IMU alone": Scenario(sensors=SensorModel(fitted=("imu",))),
    "typical leg": Scenario(leg="typical"),
    **{name: Scenario(leg=name) for name in EXTREME_LEGS},
}
