"""The currents of the last few ticks, to be read any fraction of a tick late."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip


@dataclass(frozen=True)
class Currents:
    """Newest first.

    Attributes:
        values: The mean during each tick, A.
        durations: Of each tick, s.
    """

    values: Expression
    durations: Expression

    @classmethod
    def none(cls, longest_delay: float, period: float) -> Currents:
        """Zeros, enough for a delay of that many seconds."""
        ticks = math.ceil(longest_delay / period) + 2
        return cls(np.zeros(ticks), np.full(ticks, period))

    def after(self, current: Expression, duration: Expression) -> Currents:
        """With one more tick."""
        return Currents(ca.vertcat(current, self.values[:-1]), ca.vertcat(duration, self.durations[:-1]))

    def charge(self, ago: Expression) -> Expression:
        """The current's integral from `ago` seconds ago until now, A s. The oldest value lasts for ever."""
        total = 0
        for value, duration in zip(self.values.nonzeros()[:-1], self.durations.nonzeros()):
            total += value * clip(ago, 0, duration)
            ago = ago - duration
        return total + self.values[-1] * ca.fmax(ago, 0)

    def means(self, late: Expression, duration: Expression, steps: int = 1) -> list[Expression]:
        """The mean (A) over each of some equal steps, oldest first, that together end `late` seconds ago."""
        charges = [self.charge(late + duration * (1 - index / steps)) for index in range(steps + 1)]
        return [(charges[index] - charges[index + 1]) * steps / duration for index in range(steps)]
