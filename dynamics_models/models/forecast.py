"""A forecast: torque and ankle angle over the horizon, as a function of the coming currents."""

from abc import ABC, abstractmethod

import numpy as np

from dynamics_models.signals import Array


class Forecast(ABC):
    """One tick's answer from a model, valid until the next tick.

    Currents k..k+H-1 give the outputs: torques (Nm) at ticks k+1..k+H, followed by the angles (rad).
    Each method returns a new array, which the caller may keep or change.
    """

    affine = False  # True promises that one linearisation is exact

    @abstractmethod
    def rollout(self, currents: Array) -> Array:
        """Outputs, shape (batch, 2H), for current sequences (A) of shape (batch, H)."""

    def of_angle(self) -> Forecast:
        """A forecast with the same angles, for a model that can give those more cheaply than its torques."""
        return self

    def jacobian(self, currents: Array) -> Array:
        """Derivative of the outputs, shape (2H, H), at one sequence. By default, central differences."""
        step = 0.1  # A; large enough for float32 networks
        nudges = step * np.eye(len(currents))
        above, below = np.split(self.rollout(np.vstack([currents + nudges, currents - nudges])), 2)
        return (above - below).T / (2 * step)

    def linearize(self, currents: Array) -> Array:
        """The matrix M, shape (H + 1, 2H), for which outputs ≈ [u, 1] @ M near this sequence."""
        slope = self.jacobian(currents).T
        return np.vstack([slope, self.rollout(currents[None])[0] - currents @ slope])


class AffineForecast(Forecast):
    """Outputs = [currents, 1] @ matrix."""

    affine = True

    def __init__(self, matrix: Array) -> None:
        self.matrix, self._slope, self._offset = matrix, matrix[:-1], matrix[-1]

    def rollout(self, currents: Array) -> Array:
        return currents @ self._slope + self._offset

    def jacobian(self, currents: Array) -> Array:
        return self._slope.T.copy()

    def linearize(self, currents: Array) -> Array:
        return self.matrix.copy()


class OffsetForecast(Forecast):
    """Another forecast plus a correction that does not depend on the currents."""

    def __init__(self, base: Forecast, offset: Array) -> None:
        self.affine, self._base, self._offset = base.affine, base, offset

    def rollout(self, currents: Array) -> Array:
        return self._base.rollout(currents) + self._offset

    def jacobian(self, currents: Array) -> Array:
        return self._base.jacobian(currents)

    def linearize(self, currents: Array) -> Array:
        matrix = self._base.linearize(currents).copy()
        matrix[-1] += self._offset
        return matrix


class SumForecast(Forecast):
    """A share of one forecast, plus another."""

    def __init__(self, share: float, first: Forecast, second: Forecast) -> None:
        self._share = share
        self.affine = first.affine and second.affine
        self._first = first
        self._second = second

    def rollout(self, currents: Array) -> Array:
        return self._share * self._first.rollout(currents) + self._second.rollout(currents)

    def jacobian(self, currents: Array) -> Array:
        return self._share * self._first.jacobian(currents) + self._second.jacobian(currents)

    def linearize(self, currents: Array) -> Array:
        return self._share * self._first.linearize(currents) + self._second.linearize(currents)


class MappedForecast(Forecast):
    """Another forecast, whose [currents, 1] are `[commands, 1] @ mapping`."""

    def __init__(self, base: Forecast, mapping: Array) -> None:
        self.affine = base.affine
        self._base = base
        self._mapping = mapping

    def _currents(self, commands: Array) -> Array:
        return commands @ self._mapping[:-1, :-1] + self._mapping[-1, :-1]

    def rollout(self, currents: Array) -> Array:
        return self._base.rollout(self._currents(currents))

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T

    def linearize(self, currents: Array) -> Array:
        return self._mapping @ self._base.linearize(currents if self.affine else self._currents(currents))
