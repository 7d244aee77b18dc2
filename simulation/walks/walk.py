"""A gait record, ready to drive a plant."""

from dataclasses import dataclass, replace

from dynamics_models import Stride, Trial
from dynamics_models.files import PathLike
from dynamics_models.gait import prepare_record
from dynamics_models.signals import DEFAULT_MASS
from mpc import GaitReference


@dataclass(frozen=True)
class Walk:
    """What a wearer does when the ankle delivers the recorded torque.

    Attributes:
        record: Smooth `ankle_angle`, `ankle_torque` and `grf_prosthesis`, and perhaps `grf_intact` and `hip_angle`.
        mass: The simulated wearer's, to which the record is scaled, kg.
    """

    record: Trial
    mass: float = DEFAULT_MASS

    @classmethod
    def from_trial(cls, record: Trial, mass: float, wearer_mass: float = DEFAULT_MASS) -> "Walk":
        """Filter the walk of a person of `mass` kg, and scale it to the simulated wearer."""
        return cls(prepare_record(record, mass, wearer_mass), wearer_mass)

    @classmethod
    def from_csv(cls, path: PathLike, mass: float, wearer_mass: float = DEFAULT_MASS) -> "Walk":
        """Like `from_trial`, from a file."""
        from dynamics_models.readers.trials import read_trial

        return cls.from_trial(read_trial(path, mass), mass, wearer_mass)

    @property
    def duration(self) -> float:
        """Length, s."""
        return self.record.duration

    def between(self, start: float, stop: float) -> "Walk":
        """The part from `start` to `stop` seconds into the walk."""
        rate = self.record.rate
        return replace(self, record=self.record.rows(round(start * rate), round(stop * rate)))

    def reference(self) -> GaitReference:
        """This walk's mean stride, as a reference for its wearer."""
        return GaitReference(Stride.mean_of(self.record, mass=self.mass), self.mass)
