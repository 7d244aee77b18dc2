"""Checks on what happens after a command: does the ankle move as the model and the wiring say?"""

from dynamics_models import Device, Forecast, Model
from dynamics_models.signals import Array


class ForecastWatchdog:
    """Ten times a second, holds a model to its forecast of the angle 50 ms later."""

    def __init__(self, model: Model, horizon: int) -> None:
        self._lead = min(max(1, round(0.05 * model.rate)), horizon)
        self._every, self._column = max(self._lead, round(0.1 * model.rate)), horizon + self._lead - 1
        self._tolerance = max(0.03, 3 * model.info.angle_error)  # rad
        self.reset()

    def reset(self) -> None:
        """Start again, as after a spell on another rung."""
        self._age = self._every
        self._slopes: list[float] = []
        self._expected = self._misses = 0.0

    def persistently_wrong(self, forecast: Forecast, plan: Array, applied: float, angle: float) -> bool:
        """Take this tick's forecast and plan, the last tick's current (A), and the angle now (rad)."""
        age = self._age
        if age < self._lead:
            self._expected += self._slopes[age] * applied
        self._age = age = age + 1
        if age == self._lead:
            self._misses = 0.8 * self._misses + (not abs(angle - self._expected) < self._tolerance)
        if age >= self._every:
            self._slopes = forecast.linearize(plan)[:, self._column].tolist()
            self._age, self._expected = 0, self._slopes[-1]
        return self._misses > 2.5


class WiringWatchdog:
    """Notices a motor that accelerates against its current, which would turn even damping into a push.

    It compares second differences, in which the wearer's smooth forces all but vanish.
    """

    def __init__(self, device: Device) -> None:
        self._per_amp = device.torque_per_amp(0.0) / (device.rotor_inertia(0.0) + device.foot_inertia)
        self._kink = 0.07 * max(device.motor.max_current, -device.motor.min_current)  # A; smaller ones say little
        self._past = 0.0, 0.0, 0.0, 0.0, 0.0
        self._votes, self._run = 0.0, 0

    def reversed(self, applied: float, velocity: float | None, elapsed: float) -> bool:
        """Take the last tick's current (A) and the drivetrain's speed now (rad/s, or None if unknown)."""
        if velocity is None or elapsed > 0.02:
            self._run = 0
            return False
        last_current, last_step, last_velocity, last_acceleration, last_jerk = self._past
        step, acceleration = applied - last_current, (velocity - last_velocity) / elapsed
        jerk = acceleration - last_acceleration
        self._past = applied, step, velocity, acceleration, jerk
        self._run += 1
        if abs(step - last_step) > self._kink and self._run > 3:
            response = (jerk - last_jerk) / ((step - last_step) * self._per_amp)
            self._votes = 0.95 * self._votes + (1.0 if -2.5 < response < -0.4 else -1.0 if response > 0.3 else 0.0)
            if self._votes > 7:
                self._votes = 0.0
                return True
        return False
