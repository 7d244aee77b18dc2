"""The reference plant: the device's equations, with a wearer who yields like a spring and damper."""

import math
from dataclasses import dataclass
from functools import lru_cache

import casadi as ca
import numpy as np
from scipy.interpolate import CubicSpline

from dynamics_models import Device, Wearer
from dynamics_models.compiled import Expression, function, in_place
from dynamics_models.device.motion import accelerations, coordinates
from dynamics_models.signals import DEFAULT_RATE, GRAVITY, Array
from simulation.plants.plant import Plant, SensorModel
from simulation.walks import Walk

_SEGMENT = 0.01  # s at most between the knots through which the record is interpolated


@dataclass(frozen=True)
class Coupling:
    """How the wearer's signals follow the ankle's departure from the record, per rad.

    Attributes:
        force: Share of the force under the prosthesis that is lost.
        hip: Hip flexion gained under full load, rad.
    """

    force: float = 0.3
    hip: float = 0.2


class ReferencePlant(Plant):
    """A prosthesis on a wearer who follows a walk. docs/simulation.md gives the equations.

    Args:
        rate: Ticks per second, Hz. Whatever it is, the equations are integrated at 1 kHz or more.
        seed: Of the sensor noise.
    """

    def __init__(
        self,
        walk: Walk,
        device: Device | None = None,
        *,
        wearer: Wearer | None = None,
        sensors: SensorModel | None = None,
        coupling: Coupling | None = None,
        rate: float = DEFAULT_RATE,
        seed: int = 0,
    ) -> None:
        super().__init__(device, sensors, rate, seed)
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

        count = coordinates(self.device)
        torque, angle, _, _, velocity, _ = self._knots[0]
        self._state = np.array([angle] * count + [velocity] * count + [0.0])
        self._inputs, self._next = np.zeros(1 + 6 * (self._segments + 1)), np.zeros(len(self._state) + 6)
        step = _tick_function(self.device, wearer or Wearer(), 1 / rate, self._segments)
        self._step = in_place(step, [self._state, self._inputs], [self._next])
        self.angle, self.velocity, self.torque, self._departure = float(angle), float(velocity), float(torque), 0.0
        self.motor_velocity = float(self.device.ratio(self.angle) * velocity)
        self.force = max(float(self._knots[0, 2]), 0.0) * self._weight

    @property
    def state(self) -> Array:
        """The device's angles (rad), their speeds (rad/s), and the winding's current (A)."""
        return self._state.copy()

    def advance(self, current: float) -> None:
        first = self.tick * self._segments
        self._inputs[0], self._inputs[1:] = current, self._knots[first : first + self._segments + 1].ravel()
        self._step()
        self._state[:] = self._next[:-6]
        self.angle, self.velocity, self.torque, self.motor_velocity, load, self._departure = self._next[-6:].tolist()
        self.force = load * self._weight
        self.tick += 1

    def wearer_signals(self) -> tuple[float | None, float | None, float | None]:
        coupling, departure = self._coupling, self._departure
        hip = (
            None
            if self._hip is None
            else self._hip.item(self.tick) + coupling.hip * self.force / self._weight * departure
        )
        intact = None if self._intact is None else self._intact.item(self.tick)
        return hip, self.force * (1 - coupling.force * departure), intact


@lru_cache(maxsize=16)
def _tick_function(device: Device, wearer: Wearer, period: float, segments: int) -> ca.Function:
    """One tick by fourth-order Runge-Kutta, with the current loop solved exactly over each step."""
    count, span = coordinates(device), period / segments
    state, inputs = ca.SX.sym("state", 2 * count + 1), ca.SX.sym("inputs", 1 + 6 * (segments + 1))
    knots = ca.reshape(inputs[1:], 6, segments + 1)
    lightest = device.foot_inertia + (float(device.rotor_inertia(0.0)) if count == 1 else 0.0)
    fastest = max(
        1000.0, wearer.damping / lightest, 2 * math.sqrt((wearer.stiffness + device.stops.stiffness) / lightest)
    )
    steps = math.ceil(span * fastest - 1e-9)
    step = span / steps

    def wearer_at(segment: int, share: float, motion: Expression) -> tuple[Expression, Expression, Expression]:
        """Ankle torque, load and the departure from the recorded angle, by cubic Hermite interpolation."""
        a, b = knots[:, segment], knots[:, segment + 1]
        rise = b[:3] - a[:3]
        second, third = 3 * rise - span * (2 * a[3:] + b[3:]), span * (a[3:] + b[3:]) - 2 * rise
        torque, angle, load = ca.vertsplit(a[:3] + share * span * a[3:] + share**2 * second + share**3 * third)
        velocity = a[4] + (2 * share * second[1] + 3 * share**2 * third[1]) / span
        load = ca.fmax(load, 0)
        return torque + wearer.reaction(load, motion[0] - angle, motion[count] - velocity), load, motion[0] - angle

    def rotor_speed(motion: Expression) -> Expression:
        return device.ratio(motion[count - 1]) * motion[-1]

    motion, current = state[:-1], state[-1]
    for segment in range(segments):
        for index in range(steps):
            goal = device.motor.reachable(inputs[0], rotor_speed(motion))
            slope, total = ca.SX.zeros(2 * count), 0
            for share, weight in (0.0, 1), (0.5, 2), (0.5, 2), (1.0, 1):
                at = motion + share * step * slope
                flowing = goal + (current - goal) * math.exp(-share * step / device.motor.current_lag)
                torque = wearer_at(segment, (index + share) / steps, at)[0]
                slope = ca.vertcat(at[count:], accelerations(device, at[:count], at[count:], flowing, torque))
                total += weight * slope
            motion, current = motion + step / 6 * total, flowing
    torque, load, departure = wearer_at(segments - 1, 1.0, motion)
    result = ca.vertcat(motion, current, motion[0], motion[count], torque, rotor_speed(motion), load, departure)
    return function([state, inputs], [result])
