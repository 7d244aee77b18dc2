"""A lag between a command and its effect on the sensors."""

from collections import deque
from functools import lru_cache

import numpy as np

from dynamics_models import Forecast
from dynamics_models.models.forecast import MappedForecast
from dynamics_models.signals import Array


class DelayLine:
    """The recent values of a current, one a tick, to be read a whole or fractional number of ticks late."""

    def __init__(self, longest: int) -> None:
        self.values = deque([0.0] * (longest + 2), maxlen=longest + 2)

    def late(self, ticks: float) -> float:
        """The value `ticks` before the newest."""
        whole, part = int(ticks), ticks % 1
        return (1 - part) * self.values[-1 - whole] + part * self.values[-2 - whole]

    def before(self, forecast: Forecast, ticks: float, horizon: int) -> Forecast:
        """The forecast as a function of commands that act `ticks` late, given that these were the last ones."""
        sent, shares = len(self.values), _shares(len(self.values), ticks, horizon)
        return MappedForecast(forecast, shares[sent:], np.array(self.values) @ shares[:sent])


@lru_cache(maxsize=64)
def _shares(sent: int, ticks: float, horizon: int) -> Array:
    """Row r is a command, from the oldest sent to the plan's last; column j is its share of tick j's current."""
    return np.maximum(1 - np.abs(np.arange(-sent, horizon)[:, None] + ticks - np.arange(horizon)), 0)
