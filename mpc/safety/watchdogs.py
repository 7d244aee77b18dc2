"""Checks on what happens after a command: does the ankle move as the model and the wiring say?"""

import math

import numpy as np

from dynamics_models import Device, Forecast, Model, Physics
from dynamics_models.device.response import SLOWEST_PERIOD, ResponseTest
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
            self._slopes = forecast.of_angle().linearize(plan)[:, self._column].tolist()
            self._age, self._expected = 0, self._slopes[-1]
        return self._misses > 2.5


class ResponseWatchdog:
    """Five times a second, checks when and which way the drivetrain answers its current.

    Attributes:
        delay: Ticks by which the answer is later than was stated. A fast loop rings if this goes unheeded.
    """

    def __init__(self, device: Device, period: float) -> None:
        self._test = ResponseTest(device, period)
        self._length = self._test.lead_in + round(0.2 / period) if period <= SLOWEST_PERIOD else 0
        self._currents: list[float] = []
        self._accelerations: list[float] = []
        self._misfits = np.zeros(len(self._test.delays) + 1)
        self._velocity: float | None = None
        self._believed, self.delay = 0, 0.0

    def reversed(self, applied: float, velocity: float | None, elapsed: float) -> bool:
        """Take the last tick's current (A) and the drivetrain's speed now (rad/s, or None if unknown).

        Returns True if the motor answers backward, which would turn even damping into a push.
        """
        last, self._velocity = self._velocity, velocity
        currents, accelerations, test = self._currents, self._accelerations, self._test
        if velocity is None or last is None or not self._length:
            del currents[:], accelerations[:]
            return False
        currents.append(applied)
        accelerations.append((velocity - last) / elapsed)
        if len(currents) < self._length:
            return False
        self._misfits = 0.5 * (self._misfits + test.misfits(np.array(currents), np.array(accelerations)))
        del currents[: -test.lead_in], accelerations[: -test.lead_in]
        verdict = test.verdict(self._misfits, self._believed)
        if test.signs[verdict] < 0:
            self._misfits[:] = 0
            return True
        self._believed, self.delay = verdict, test.delays.item(verdict)
        return False


class RingingWatchdog:
    """Lowers the loop's gain when the torque error swings to and fro, as it does on a much stiffer wearer.

    Attributes:
        gain: A factor on the torque error that the control law sees. It creeps back to 1.
    """

    def __init__(self, physics: Physics) -> None:
        device, period = physics.device, 1 / physics.rate
        self._size = max(0.04 * device.torque_per_amp(0.0) * device.motor.largest_current, 1.5 * physics.observer_noise)
        self._half_cycle, self._recovery = max(round(0.12 / period), 4), math.exp(period / 60.0)
        self._error, self._side, self._age, self._swings, self.gain = 0.0, 1.0, 0, 0, 1.0

    def update(self, error: float) -> None:
        """Take the estimated torque's error, Nm."""
        self._error = error = 0.5 * (self._error + error)
        self._age += 1
        if error * self._side < -self._size:
            self._swings = self._swings + 1 if self._age <= self._half_cycle else 1
            self._side, self._age = -self._side, 0
            if self._swings >= 4:
                self._swings, self.gain = 2, max(0.7 * self.gain, 0.1)
        if self.gain < 1:
            self.gain = min(self.gain * self._recovery, 1.0)


class SwingWatchdog:
    """With no load on the foot the ankle can carry no torque. If it seems to, the load cell or the wiring is wrong."""

    def __init__(self, physics: Physics, mass: float) -> None:
        # A datasheet alone gives a rough estimate, and over a long tick it still holds the end of push-off.
        per_kg = (0.25 if physics.predictor else 0.7) + 12 * max(1 / physics.rate - 0.01, 0.0)
        self._most = per_kg * mass + 4 * physics.observer_noise  # Nm
        self._per_amp, self._votes = physics.device.torque_per_amp(0.0), 0

    def contradicted(self, load: float, torque: float) -> bool:
        """Whether this load (body weights) and estimated torque (Nm) cannot both be true."""
        return load < 0.05 and abs(torque) > self._most

    def reversed(self, torque: float, applied: float) -> bool:
        """Given a contradiction: whether a motor wired backward keeps being what explains it."""
        explained = abs(torque - 2 * self._per_amp * applied) < 0.25 * abs(torque)
        self._votes = (self._votes + 1) % 5 if explained else max(self._votes - 1, 0)
        return explained and not self._votes
