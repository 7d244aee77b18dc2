"""A known lag between a command and the motor."""

from collections import deque

import numpy as np

from dynamics_models import Forecast
from dynamics_models.signals import Array


class Delay:
    """Remembers the commands that are still on their way, for a delay of `ticks`, whole or not."""

    def __init__(self, ticks: float, horizon: int) -> None:
        whole, self._part = int(ticks), ticks % 1
        self._sent = deque([0.0] * (whole + 2), maxlen=whole + 2)
        # Row r is a command, from the oldest that can still act to the plan's last; column j is a tick.
        shares = (1 - self._part) * np.eye(whole + 1 + horizon, horizon, -1) + self._part * np.eye(
            whole + 1 + horizon, horizon
        )
        self._from_sent, self._from_plan = shares[: whole + 1], shares[whole + 1 :]

    def applied(self, commanded: float) -> float:
        """Take the mean command of the tick that just ended, and return the mean current that flowed, A."""
        self._sent.append(commanded)
        return (1 - self._part) * self._sent[1] + self._part * self._sent[0]

    def of(self, forecast: Forecast) -> "DelayedForecast":
        """The forecast as a function of commands rather than of currents."""
        return DelayedForecast(forecast, self._from_plan, np.array(self._sent)[1:] @ self._from_sent)


class DelayedForecast(Forecast):
    """A forecast whose currents are `commands @ shares + pending`."""

    def __init__(self, base: Forecast, shares: Array, pending: Array) -> None:
        self.affine, self._base, self._shares, self._pending = base.affine, base, shares, pending

    def rollout(self, currents: Array) -> Array:
        return self._base.rollout(currents @ self._shares + self._pending)

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T

    def linearize(self, currents: Array) -> Array:
        matrix = self._base.linearize(currents @ self._shares + self._pending)
        return np.vstack([self._shares @ matrix[:-1], self._pending @ matrix[:-1] + matrix[-1]])
