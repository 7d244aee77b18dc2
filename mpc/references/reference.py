"""The interface of a reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from dynamics_models import Preview
from dynamics_models.gait import Follower
from dynamics_models.gait.profile import Manner, Profile
from dynamics_models.signals import DEFAULT_MASS
from mpc.observation import Observation

# From a screened observation, and the seconds since the last, to this tick's preview.
Previewer = Callable[[Observation, float], Preview]


class Reference(ABC):
    """A desired ankle torque. It holds no per-run state, so controllers and scorers can share it.

    Attributes:
        mass: The wearer's, kg; None if the reference involves no wearer.
        signals: The sensors without which it must not be followed. An IMU or the host's phase can stand in for
            `grf_prosthesis` while its previews say so in `weighs`.
    """

    mass: float | None = None
    signals: tuple[str, ...] = ()

    @abstractmethod
    def start(self, period: float, horizon: int) -> Previewer:
        """The function that previews `horizon` ticks of `period` seconds during one run.

        Its observations count time from the start of the run, and hold None for any signal that has failed.
        """

    def profile(self, mass: float) -> Profile:
        """What the compiled tick holds of it, for a wearer of `mass` kg if it names none. This one calls Python."""
        return Profile(Manner(self.mass or mass, given=1.0))


class CompiledReference(Reference):
    """One that is all in its profile. A subclass that replaces `start` stays in Python."""

    @abstractmethod
    def _profile(self, mass: float) -> Profile: ...

    def profile(self, mass: float) -> Profile:
        return (
            self._profile(self.mass or mass) if type(self).start is CompiledReference.start else super().profile(mass)
        )

    def start(self, period: float, horizon: int) -> Previewer:
        return Followed(self._profile(self.mass or DEFAULT_MASS), period, horizon)


class Followed(Follower):
    """The previewer of such a reference. Its `gait` is as a controller would report it."""

    def __call__(self, observation: Observation, elapsed: float) -> Preview:
        return self.update(vars(observation), elapsed)
