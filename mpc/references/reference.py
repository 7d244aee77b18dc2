"""The interface of a reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from dynamics_models import Preview
from mpc.observation import Observation

# From a screened observation, and the seconds since the last, to this tick's preview.
Previewer = Callable[[Observation, float], Preview]


class Reference(ABC):
    """A desired ankle torque. It holds no per-run state, so controllers and scorers can share it.

    Attributes:
        mass: The wearer's, kg; None if the reference involves no wearer.
        signals: The sensors without which it must not be followed.
    """

    mass: float | None = None
    signals: tuple[str, ...] = ()

    @abstractmethod
    def start(self, period: float, horizon: int) -> Previewer:
        """The function that previews `horizon` ticks of `period` seconds during one run.

        Its observations count time from the start of the run, and hold None for any signal that has failed.
        """
