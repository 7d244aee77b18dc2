"""A torque profile over the gait cycle."""

from dataclasses import dataclass, field

from dynamics_models import Stride, Trial
from dynamics_models.errors import require_between
from dynamics_models.files import PathLike
from dynamics_models.gait import prepare_record, typical_stride
from dynamics_models.gait.profile import Profile
from dynamics_models.signals import require_mass
from mpc.references.reference import CompiledReference


@dataclass(frozen=True)
class GaitReference(CompiledReference):
    """Follows a mean stride while the wearer walks forward, and is a spring while they do not.

    Attributes:
        stride: The torque to deliver, the angle to follow in swing, and the forces and the shank that give the phase.
        mass: The wearer's, kg.
        strength: A factor on the stride's torque.
    """

    stride: Stride
    mass: float = field()
    strength: float = 1.0
    signals = ("grf_prosthesis",)

    def __post_init__(self) -> None:
        require_mass(self.mass)
        require_between(0.0, 2.0, strength=self.strength)

    @classmethod
    def level_walking(cls, mass: float, speed: float = 1.0, strength: float = 1.0) -> GaitReference:
        """The built-in stride at `speed` m/s, for a wearer of `mass` kg."""
        return cls(typical_stride(speed), mass, strength)

    @classmethod
    def from_trial(cls, record: Trial, mass: float, wearer_mass: float | None = None) -> GaitReference:
        """The mean stride of a walk by a person of `mass` kg, for them or for a wearer of `wearer_mass`."""
        stride = Stride.mean_of(prepare_record(record, mass, mass), mass=mass)
        return cls(stride, mass if wearer_mass is None else wearer_mass)

    @classmethod
    def from_csv(cls, path: PathLike, mass: float, wearer_mass: float | None = None) -> GaitReference:
        """Like `from_trial`, from a file: a walk over `time`, or one stride over `phase`."""
        from dynamics_models.gait.stride_files import read_stride

        return cls(read_stride(path, mass), mass if wearer_mass is None else wearer_mass)

    @classmethod
    def from_intact_side(cls, record: Trial, mass: float) -> GaitReference:
        """The other leg's mean stride, from `intact_ankle_angle`, `intact_ankle_torque` and both forces."""
        mirror = {
            "ankle_angle": "intact_ankle_angle",
            "ankle_torque": "intact_ankle_torque",
            "grf_prosthesis": "grf_intact",
            "grf_intact": "grf_prosthesis",
        }
        if "intact_shank_angle" in record:
            mirror["shank_angle"] = "intact_shank_angle"
        record.require(*mirror.values())
        return cls.from_trial(Trial({new: record[old] for new, old in mirror.items()}, record.rate, record.name), mass)

    def _profile(self, mass: float) -> Profile:
        return Profile.of(self.stride, mass, strength=self.strength)
