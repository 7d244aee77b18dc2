"""Sensor faults to inject into a closed loop."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from dynamics_models.errors import choose
from mpc import Observation

# From a signal's true value, and its value when the fault began, to what is read.
FAULTS: dict[str, Callable[[float, float], float | None]] = {
    "nan": lambda value, first: math.nan,
    "infinite": lambda value, first: math.inf,
    "missing": lambda value, first: None,
    "implausible": lambda value, first: 1e7,
    "frozen": lambda value, first: first,
    "zero": lambda value, first: 0.0,
    "flipped": lambda value, first: -value,
    "degrees": lambda value, first: math.degrees(value),
}
_SPIKES = {
    "ankle_angle": 0.25,
    "hip_angle": 0.6,
    "grf_prosthesis": 900.0,
    "grf_intact": 900.0,
    "motor_velocity": 7000.0,
    "shank_angle": 0.6,
    "shank_velocity": 30.0,
    "foot_contact": 2.0,
    "gait_phase": 2.0,
}


class SensorFault:
    """Spoils some signals for `duration` seconds from `start`. Pass it to `run_closed_loop` as `fault`.

    Args:
        kind: A name in `FAULTS`, or "spiking".
    """

    def __init__(self, kind: str, signals: Sequence[str], start: float, duration: float = 0.2) -> None:
        self._spoil = choose("fault", kind, {**FAULTS, "spiking": None})
        self.signals, self.start, self.end = signals, start, start + duration
        self._first: Observation | None = None
        self._tick = 0

    def __call__(self, observation: Observation) -> Observation:
        if not self.start <= observation.time + 1e-9 < self.end:
            return observation
        self._first, self._tick = self._first or observation, self._tick + 1
        spoiled = {}
        for name in self.signals:
            value = getattr(observation, name)
            if self._spoil is None:
                spoiled[name] = value + _SPIKES[name] * (self._tick % 3 == 1)
            else:
                spoiled[name] = self._spoil(value, getattr(self._first, name))
        return observation.replace(**spoiled)


class SensorDelay:
    """Every reading arrives `seconds` late under a fresh time stamp."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._queue: deque[Observation] = deque()

    def __call__(self, observation: Observation) -> Observation:
        self._queue.append(observation)
        while self._queue[0].time < observation.time - self.seconds - 1e-9:
            self._queue.popleft()
        return self._queue[0].replace(time=observation.time)
