"""The lags of an imperfect drive, resolved to a plant's integration steps."""

import math

import numpy as np

from dynamics_models.signals import Array

_TAIL = 12.0  # time constants after which a filter has forgotten


class LateCommands:
    """Commands that reach the drive `delay` seconds late, on a plant that takes `steps` steps in each `period`."""

    def __init__(self, delay: float, period: float, steps: int) -> None:
        self._commands = np.zeros(math.ceil(delay / period) + 1)  # newest first
        arrivals = delay - period * np.arange(len(self._commands))
        edges = np.linspace(0.0, period, steps + 1)[:, None]
        self._shares = np.diff(np.clip(edges - arrivals, 0.0, period), axis=0) * steps / period

    def arriving(self, current: float) -> Array:
        """Take this tick's command, and give the mean one at the drive during each step, A."""
        self._commands[1:] = self._commands[:-1]
        self._commands[0] = current
        return self._shares.dot(self._commands)


class LateVelocity:
    """A speed behind a first-order filter of `cutoff` Hz and a `delay` in s, from samples `step` seconds apart."""

    def __init__(self, cutoff: float, delay: float, step: float, first: float) -> None:
        lag = 1 / (math.tau * cutoff)
        ages = np.arange(-1, math.ceil((delay + _TAIL * lag) / step) + 3) * step
        since = np.maximum(ages - delay, 0.0)
        ramp = since + lag * np.expm1(-since / lag) if lag else since  # the answer to a unit ramp
        weights = np.diff(ramp, 2)  # exact for a speed that is linear between samples
        self._weights = weights[::-1] / weights.sum()
        self._speeds = np.full(len(weights), first)

    def sensed(self, speeds: Array) -> float:
        """Take the speed after each of a tick's steps, and give the reading at its end."""
        self._speeds = np.concatenate([self._speeds, speeds])[-len(self._weights) :]
        return float(self._weights.dot(self._speeds))
