"""A torque given over time, as on a test bench."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynamics_models import InputError, Preview
from dynamics_models.errors import require_between, require_non_negative, require_positive
from dynamics_models.signals import Array
from mpc.observation import Observation
from mpc.references.reference import Previewer, Reference


@dataclass(frozen=True)
class TrajectoryReference(Reference):
    """Follows a function of the time since the run began. It involves no gait, load or wearer.

    Attributes:
        torque: From an array of times (s) to the torques wanted (Nm).
    """

    torque: Callable[[Array], ArrayLike]

    @classmethod
    def from_samples(cls, times: ArrayLike, torques: ArrayLike) -> TrajectoryReference:
        """Straight lines through torques (Nm) at rising times (s), holding the ends."""
        x = np.asarray(times, dtype=float)
        y = np.asarray(torques, dtype=float)
        if (
            x.ndim != 1
            or not x.size
            or x.shape != y.shape
            or not (np.isfinite(np.stack([x, y])).all() and np.all(np.diff(x) > 0))
        ):
            raise InputError("a trajectory needs finite, rising times and one finite torque for each")
        return cls(lambda t: np.interp(t, x, y))

    @classmethod
    def step(cls, torque: float, at: float = 1.0) -> TrajectoryReference:
        """Zero, then `torque` Nm from `at` seconds."""
        return cls.from_samples([at - 1e-6, at], [0.0, torque])

    @classmethod
    def sine(cls, amplitude: float, frequency: float, mean: float = 0.0) -> TrajectoryReference:
        """A sine of `amplitude` Nm and `frequency` Hz about `mean` Nm."""
        return cls.chirp(amplitude, frequency, frequency, 1.0, mean)

    @classmethod
    def chirp(
        cls, amplitude: float, start: float, end: float, duration: float, mean: float = 0.0
    ) -> TrajectoryReference:
        """A sine whose frequency runs evenly from `start` to `end` Hz in `duration` s, and then stays."""
        require_non_negative(amplitude=amplitude, start=start, end=end)
        require_positive(duration=duration)
        require_between(-1000.0, 1000.0, mean=mean)

        def torque(t: Array) -> Array:
            swept = np.minimum(t, duration)
            cycles = start * swept + (end - start) * swept**2 / (2 * duration) + end * (t - swept)
            return mean + amplitude * np.sin(2 * np.pi * cycles)

        return cls(torque)

    def start(self, period: float, horizon: int) -> Previewer:
        ahead = period * np.arange(horizon + 1)

        def preview(observation: Observation, elapsed: float) -> Preview:
            return Preview.of(horizon, self.torque(observation.time + ahead))

        return preview
