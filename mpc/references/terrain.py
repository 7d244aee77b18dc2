"""A profile that follows speed, slope and stairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dynamics_models import Stride
from dynamics_models.errors import require_between, require_type
from dynamics_models.gait.activity import STEPPING
from dynamics_models.gait.profile import Profile, Repertoire, size_from
from dynamics_models.gait.speed import size_of
from dynamics_models.signals import require_mass
from mpc.references.reference import CompiledReference


@dataclass(frozen=True)
class TerrainReference(CompiledReference):
    """Follows the stride for the wearer's speed (0.4 to 1.8 m/s), slope (±10°) or stairs, and is otherwise a spring.

    It takes a shank IMU to tell slopes and stairs. Without one, every stride counts as level.

    Attributes:
        mass: The wearer's, kg.
        strides: A lab's own, each with its `speed`, `slope` and `activity`. The profile passes through them as nearly
            as it can, and keeps the built-in trends and stairs where they say nothing.
        strength: A factor on the torque.
        height: The wearer's, m, for the estimate of speed. By default the strides' speeds calibrate that, or 1.7 m.
    """

    mass: float = field()
    strides: Sequence[Stride] = field(default=(), repr=False)
    strength: float = 1.0
    height: float | None = None
    signals = ("grf_prosthesis",)

    def __post_init__(self) -> None:
        require_mass(self.mass)
        require_between(0.0, 2.0, strength=self.strength)
        if self.height is not None:
            require_between(0.9, 2.3, height=self.height)
        object.__setattr__(
            self, "strides", tuple(self.strides if isinstance(self.strides, Iterable) else [self.strides])
        )
        for stride in self.strides:
            require_type(Stride, strides=stride)

    def _profile(self, mass: float) -> Profile:
        repertoire = Repertoire.fitted(self.strides) if self.strides else Repertoire.typical()
        size = size_from(self.strides) if self.height is None else size_of(self.height)
        return Profile.stepping(repertoire, mass, STEPPING, size=size, strength=self.strength)
