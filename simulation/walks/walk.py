"""A gait record, ready to drive a plant."""

from dataclasses import dataclass, replace

import numpy as np

from dynamics_models import InputError, Stride, Trial
from dynamics_models.files import PathLike
from dynamics_models.gait import Activity, prepare_record
from dynamics_models.gait.activity import ACTIVITY_CODES
from dynamics_models.gait.events import strides
from dynamics_models.signals import DEFAULT_MASS, GRAVITY, Array
from mpc import GaitReference, TerrainReference


@dataclass(frozen=True)
class Walk:
    """What a wearer does when the ankle delivers the recorded torque.

    Attributes:
        record: Smooth `ankle_angle`, `ankle_torque` and `grf_prosthesis`, and perhaps `grf_intact`, `hip_angle` and
            `shank_angle`. A generated one also has `true_speed`, `true_slope` and `true_activity`.
        mass: The simulated wearer's, to which the record is scaled, kg.
    """

    record: Trial
    mass: float = DEFAULT_MASS

    @classmethod
    def from_trial(cls, record: Trial, mass: float, wearer_mass: float = DEFAULT_MASS) -> Walk:
        """Filter the walk of a person of `mass` kg, and scale it to the simulated wearer."""
        if record.duration < 2:
            raise InputError(f"{record.name}: a walk must last at least 2 s, not {record.duration:.2f} s")
        return cls(prepare_record(record, mass, wearer_mass), wearer_mass)

    @classmethod
    def from_csv(cls, path: PathLike, mass: float, wearer_mass: float = DEFAULT_MASS) -> Walk:
        """Like `from_trial`, from a file."""
        from dynamics_models.data.readers.trials import read_trial

        return cls.from_trial(read_trial(path, mass), mass, wearer_mass)

    @property
    def duration(self) -> float:
        """Length, s."""
        return self.record.duration

    @property
    def is_level(self) -> bool:
        """Whether all its steps are forward and on level ground, as far as the record says."""
        if "true_activity" not in self.record:
            return True
        on_stairs = self.record["true_activity"] > ACTIVITY_CODES[Activity.WALKING]
        return not (on_stairs.any() or self.record["true_slope"].any() or (self.record["true_speed"] < 0).any())

    def phases(self, times: Array) -> Array:
        """The true gait phase at these seconds into the walk. It stands still between whole strides.

        A stride that the record's start or end cuts short goes at the pace of its neighbour.
        """
        rows = len(self.record)
        spans = strides(self.record["grf_prosthesis"] / (self.mass * GRAVITY), self.record.rate)
        if not len(spans):
            return np.zeros(len(times))
        before, after = spans[0] - np.ptp(spans[0]), spans[-1] + np.ptp(spans[-1])
        spans = np.vstack([*[before] * int(before[0] < 0), spans, *[after] * int(after[1] > rows)])
        cycles = np.arange(len(spans))[:, None] + [0, 1]
        return np.interp(times * self.record.rate, spans.ravel(), cycles.ravel()) % 1

    def between(self, start: float, stop: float) -> Walk:
        """The part from `start` to `stop` seconds into the walk."""
        rate = self.record.rate
        return replace(self, record=self.record.rows(round(start * rate), round(stop * rate)))

    def best_reference(self) -> GaitReference | TerrainReference:
        """Its mean stride if it is level, and otherwise the built-in strides for each terrain."""
        return self.reference() if self.is_level else TerrainReference(self.mass)

    def reference(self) -> GaitReference:
        """This walk's mean stride, as a reference for its wearer."""
        return GaitReference(Stride.mean_of(self.record, mass=self.mass), self.mass)
