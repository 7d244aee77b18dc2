"""The reference plant: the device's equations, with a wearer who yields like a spring and damper."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from dynamics_models import Device, Wearer
from dynamics_models.device.motion import coordinates
from dynamics_models.gait.record import TRUTHS
from dynamics_models.native.kernel import Kernel
from dynamics_models.signals import DEFAULT_RATE, GRAVITY, Array
from simulation.plants.equations import KNOT, STATE, Body, tick_function
from simulation.plants.imperfections import Imperfections
from simulation.plants.lags import LateCommands, LateVelocity
from simulation.plants.plant import Plant, SensorModel
from simulation.walks import Walk

_SEGMENT = 0.01  # s at most between the knots through which the record is interpolated
_STEP = 0.0005  # s at most
_PLANTED = 0.5  # body weights over which a foot comes to keep its place
_TRUTHS = 5  # values that `tick_function` gives between the state and the speeds


@dataclass(frozen=True)
class Coupling:
    """How the wearer's signals follow the ankle's departure from the record, per rad.

    Attributes:
        force: Share of the force under the prosthesis that is lost.
        hip: Hip flexion gained under full load, rad.
        shank: Share of it that the shank takes under load, so that the foot keeps its place on the ground.
    """

    force: float = 0.3
    hip: float = 0.2
    shank: float = 1.0


class ReferencePlant(Plant):
    """A prosthesis on a wearer who follows a walk. docs/simulation.md gives the equations.

    Args:
        device: As its datasheet describes it.
        leg: How the real one departs from that; by default not at all.
        wearer: In place of the leg's.
        rate: Ticks per second, Hz. Whatever it is, the equations are integrated at 2 kHz or more.
        seed: Of the sensor noise.
    """

    def __init__(
        self,
        walk: Walk,
        device: Device | None = None,
        *,
        leg: Imperfections | None = None,
        wearer: Wearer | None = None,
        sensors: SensorModel | None = None,
        coupling: Coupling | None = None,
        rate: float = DEFAULT_RATE,
        seed: int = 0,
    ) -> None:
        super().__init__(device, sensors, rate, seed, leg)
        record, self._coupling, self.mass = walk.record, coupling or Coupling(), walk.mass
        self._weight = walk.mass * GRAVITY
        self.ticks = int((len(record) - 1) / record.rate * rate + 1e-6)
        self._segments = math.ceil(1 / rate / _SEGMENT - 1e-9)
        time, knots = record["time"] - record.start, np.arange(self.ticks * self._segments + 1) / rate / self._segments
        columns = record["ankle_torque"], record["ankle_angle"], record["grf_prosthesis"] / self._weight
        spline = CubicSpline(time, np.column_stack(columns))
        self._knots = np.hstack([spline(knots), spline(knots, 1)])
        self._hip, self._intact = (
            np.interp(knots[:: self._segments], time, record[name]) if name in record else None
            for name in ("hip_angle", "grf_intact")
        )
        ticks = knots[:: self._segments]
        rows = np.round(ticks[:-1] * record.rate).astype(int)
        self._truths = {} if walk.is_level else {name: record[name][rows] for name in TRUTHS}
        self._shank = None
        if "shank_angle" in record:
            shank = CubicSpline(time, record["shank_angle"])
            self._shank = np.column_stack([shank(ticks), shank(ticks, 1)]).tolist()
        self._phases = walk.phases(ticks).tolist() if "host-phase" in self.sensors.fitted else None

        leg = self.imperfections
        self.torque, self.angle, load, _, self.velocity, _ = self._knots[0].tolist()
        self.force = max(load, 0.0) * self._weight
        self.motor_velocity = float(self.device.ratio(self.angle)) * self.velocity
        self._departure = 0.0
        first = {"foot": self.angle, "rotor": self.angle, "foot_speed": self.velocity, "rotor_speed": self.velocity}
        self._state = np.array([first.get(name, 0.0) for name in STATE])

        steps = self._segments * math.ceil(1 / rate / self._segments / _STEP - 1e-9)
        self._commands = LateCommands(leg.delay, 1 / rate, steps)
        self._tachometer = LateVelocity(leg.velocity_cutoff, leg.velocity_delay, 1 / rate / steps, self.motor_velocity)
        self._currents = np.zeros(steps)
        self._record = np.zeros((self._segments + 1, KNOT))
        body = np.array(Body.of(wearer or leg.wearer or Wearer(), leg), float)
        kernel = Kernel.of(tick_function, self.device, 1 / rate, self._segments, steps)
        self._step = kernel.bind(body, self._state, self._currents, self._record.reshape(-1))

    @property
    def state(self) -> Array:
        """The device's angles (rad), their speeds (rad/s), and the winding's current (A).

        Behind a series spring the foot comes before the drivetrain; a rigid drive has only the drivetrain.
        """
        parts = ("foot", "rotor")[-coordinates(self.device) :]
        return self._state[[STATE.index(name) for name in (*parts, *(f"{part}_speed" for part in parts), "current")]]

    def advance(self, current: float) -> None:
        first = self.tick * self._segments
        self._currents[:] = self._commands.arriving(current)
        self._record[:] = self._knots[first : first + self._segments + 1]
        after, size = self._step(), len(STATE)
        self._state[:] = after[:size]
        self.angle, self.velocity, self.torque, load, self._departure = after[size : size + _TRUTHS].tolist()
        self.motor_velocity = self._tachometer.sensed(after[size + _TRUTHS :])
        self.force = load * self._weight
        self.tick += 1

    def truths(self) -> dict[str, Array]:
        return self._truths

    def shank(self) -> tuple[float, float] | None:
        if self._shank is None:
            return None
        angle, velocity = self._shank[self.tick]
        _, _, load, _, recorded_velocity, load_rate = self._knots[self.tick * self._segments].tolist()
        grip = math.tanh(max(load, 0.0) / _PLANTED)
        gripping = (load > 0) * (1 - grip**2) * load_rate / _PLANTED
        parting = grip * (self.velocity - recorded_velocity) + gripping * self._departure
        return angle - self._coupling.shank * grip * self._departure, velocity - self._coupling.shank * parting

    def phase(self) -> float | None:
        return None if self._phases is None else self._phases[self.tick]

    def wearer_signals(self) -> tuple[float | None, float | None, float | None]:
        coupling, departure = self._coupling, self._departure
        hip = (
            None
            if self._hip is None
            else self._hip.item(self.tick) + coupling.hip * self.force / self._weight * departure
        )
        intact = None if self._intact is None else self._intact.item(self.tick)
        return hip, self.force * (1 - coupling.force * departure), intact
