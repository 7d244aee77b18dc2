"""A rung of the ladder that Python serves."""

from abc import ABC, abstractmethod

from dynamics_models.signals import Array


class Failure(Exception):
    """Raised inside the loop by a rung that has no command. It never leaves `step`."""


class Late(Failure):
    """The rung's answer came after its deadline."""


class Rung(ABC):
    """A control law.

    Attributes:
        plan: Its latest plan, if it plans.
        outputs: Its forecast under that plan.
    """

    plan: Array | None = None
    outputs: Array | None = None

    @abstractmethod
    def act(self, started: float) -> None:
        """Write this tick's plan into the state's answers, or raise. Its time runs from `started` on the clock."""
