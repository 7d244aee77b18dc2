"""The interface of a reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from dynamics_models import Preview
from dynamics_models.gait.previewer import PreviewStage, StagePreviewer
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

    def stage(self, period: float, horizon: int) -> PreviewStage | None:
        """The same as a stage to compile into the tick; None if it stays in Python."""
        return None


class StagedReference(Reference):
    """One that is written as a stage. A subclass that replaces `start` stays in Python."""

    @abstractmethod
    def _stage(self, period: float, horizon: int) -> PreviewStage: ...

    def stage(self, period: float, horizon: int) -> PreviewStage | None:
        return self._stage(period, horizon) if type(self).start is StagedReference.start else None

    def start(self, period: float, horizon: int) -> Previewer:
        update = StagePreviewer(self._stage(period, horizon)).update
        return lambda observation, elapsed: update(observation.grf_prosthesis, observation.grf_intact, elapsed)
