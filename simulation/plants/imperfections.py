"""How a real leg and its wearer depart from the datasheet. Every range here is assumed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dynamics_models import Device, Trial, Wearer
from dynamics_models.errors import choose, require_between, require_count, require_non_negative, require_positive


@dataclass(frozen=True)
class Socket:
    """A spring and a mass between the ankle and the wearer.

    Attributes:
        stiffness: Nm/rad.
        frequency: Of the mass on that spring, Hz.
    """

    stiffness: float
    frequency: float

    def __post_init__(self) -> None:
        require_positive(stiffness=self.stiffness)
        require_between(1.0, 50.0, frequency=self.frequency)

    @property
    def inertia(self) -> float:
        """kg m²."""
        return self.stiffness / (math.tau * self.frequency) ** 2


@dataclass(frozen=True)
class Labels:
    """How the torque in a log departs from the true one.

    Attributes:
        gain: A factor.
        delay: s.
        noise: Standard deviation, Nm.
    """

    gain: float = 1.0
    delay: float = 0.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))

    def measured(self, log: Trial, seed: int) -> Trial:
        """The log with its true torque replaced by the label."""
        late = np.interp(log["time"] - self.delay, log["time"], log["ankle_torque"])
        noise = np.random.default_rng([seed, 1]).normal(0.0, self.noise, len(log))
        return log.with_signals(ankle_torque=self.gain * late + noise)


@dataclass(frozen=True)
class Imperfections:
    """One leg on one wearer. The defaults are the ideal leg. No controller is told any of it.

    Attributes:
        wearer: None for the plant's own.
        backlash: The whole play between rotor and foot, rad. The encoder is on the foot.
        delay: From a command to the drive, s.
        velocity_cutoff: Of a first-order filter on the motor's velocity, Hz.
        velocity_delay: By which that velocity is late besides, s.
        torque_constant: A factor on the datasheet's.
        inertia: A factor on the rotor's.
        supply: A factor on the voltage.
        force_offset: What the load cell reads with no load, N.
        imu_mounting: What the IMU adds to the shank's angle, rad.
    """

    wearer: Wearer | None = None
    socket: Socket | None = None
    backlash: float = 0.0
    delay: float = 0.0
    velocity_cutoff: float = math.inf
    velocity_delay: float = 0.0
    torque_constant: float = 1.0
    inertia: float = 1.0
    supply: float = 1.0
    force_offset: float = 0.0
    labels: Labels = Labels()
    imu_mounting: float = 0.0

    def __post_init__(self) -> None:
        require_between(0.0, 0.1, backlash=self.backlash, delay=self.delay, velocity_delay=self.velocity_delay)
        require_between(0.1, 10.0, torque_constant=self.torque_constant, inertia=self.inertia, supply=self.supply)
        require_between(-1000.0, 1000.0, force_offset=self.force_offset)
        require_between(-0.5, 0.5, imu_mounting=self.imu_mounting)
        if self.velocity_cutoff != math.inf:
            require_between(1.0, 1e6, velocity_cutoff=self.velocity_cutoff)

    @classmethod
    def typical(cls, seed: int = 0) -> Imperfections:
        """A leg with a little of everything, drawn evenly from each range."""
        require_count(0, 2**32 - 1, seed=seed)
        draw = np.random.default_rng([seed, 2]).uniform
        socket = Socket(draw(1200.0, 2500.0), draw(9.0, 14.0))
        return cls(
            wearer=Wearer(draw(250.0, 1200.0), draw(5.0, 30.0)),
            socket=socket if draw() < 0.5 else None,
            backlash=math.radians(draw(0.0, 0.3)),
            delay=draw(0.002, 0.015),
            velocity_cutoff=draw(25.0, 80.0),
            velocity_delay=draw(0.0, 0.006),
            torque_constant=draw(0.9, 1.1),
            inertia=draw(0.9, 1.15),
            supply=draw(0.88, 1.0),
            force_offset=draw(-40.0, 40.0),
            labels=Labels(draw(0.97, 1.03), draw(0.0, 0.005), 2.0),
            imu_mounting=math.radians(draw(-3.0, 3.0)),
        )

    @classmethod
    def named(cls, name: str, seed: int = 0) -> Imperfections:
        """The "ideal" leg, the "typical" one of this seed, or one of `EXTREME_LEGS`."""
        return choose("leg", name, {"typical": cls.typical(seed), "ideal": cls(), **EXTREME_LEGS})

    def actual(self, described: Device) -> Device:
        """The device as it really is."""
        motor = replace(
            described.motor,
            torque_constant=described.motor.torque_constant * self.torque_constant,
            inertia=described.motor.inertia * self.inertia,
            voltage=described.motor.voltage * self.supply,
        )
        return replace(described, motor=motor)


# The ideal leg with one departure at an end of its range.
EXTREME_LEGS = {
    "soft-wearer": Imperfections(wearer=Wearer(stiffness=150.0)),
    "stiff-wearer": Imperfections(wearer=Wearer(stiffness=3000.0)),
    "undamped-wearer": Imperfections(wearer=Wearer(damping=2.0)),
    "damped-wearer": Imperfections(wearer=Wearer(damping=55.0)),
    "soft-socket": Imperfections(socket=Socket(800.0, 6.0)),
    "backlash": Imperfections(backlash=math.radians(0.6)),
    "long-delay": Imperfections(delay=0.035),
    "filtered-velocity": Imperfections(velocity_cutoff=12.0),
    "late-velocity": Imperfections(velocity_delay=0.02),
    "weak-motor": Imperfections(torque_constant=0.75),
    "strong-motor": Imperfections(torque_constant=1.15),
    "light-rotor": Imperfections(inertia=0.8),
    "heavy-rotor": Imperfections(inertia=1.3),
    "low-battery": Imperfections(supply=0.78),
    "load-cell-low": Imperfections(force_offset=-100.0),
    "load-cell-high": Imperfections(force_offset=150.0),
}
