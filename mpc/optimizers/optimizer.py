"""The interface of an optimizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from dynamics_models import Forecast
from dynamics_models.signals import Array
from mpc.problem import TrackingProblem

# From a forecast, and a function that says when time is up, to a plan (A) and its outputs.
Solver = Callable[[Forecast, Callable[[], bool]], tuple[Array, Array]]


class Optimizer(ABC):
    """Settings of a search for currents. It holds no per-run state, so controllers can share it."""

    @property
    def traceable(self) -> bool:
        """Whether its solver can be compiled into the tick. That of a class of your own stays in Python."""
        return False

    @abstractmethod
    def start(self, problem: TrackingProblem) -> Solver:
        """A solver for one run. It returns its best plan within the hard limits, or raises."""
