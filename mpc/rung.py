"""A rung of the ladder that has a law of its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from dynamics_models.signals import Array
from mpc.tick import Tick


class Failure(Exception):
    """Raised inside the loop by a rung that has no command. It never leaves `step`."""


class Offer(NamedTuple):
    """A rung's answer for one tick.

    Attributes:
        plan: A.
        forecast: Under that plan; NaN if there is none.
        sound: Whether they may be used.
    """

    plan: Array
    forecast: Array
    sound: Any


class Rung(ABC):
    """A control law. It holds no per-run state.

    Attributes:
        failure: The wording of an offer that is not sound.
        deadline: Seconds that it may take; None for a formula, which has no plan to show either.
        in_python: Its parts that cannot be compiled. If there is one, the whole rung stays in Python.
    """

    failure: str
    deadline: float | None = None
    in_python: tuple[str, ...] = ()

    @abstractmethod
    def bind(self, tick: Tick, time_is_up: Callable[[], bool]) -> Callable[[], Offer]:
        """The call that answers from a live state. `time_is_up` tells it to start no further iteration."""
