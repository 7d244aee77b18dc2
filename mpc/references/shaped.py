"""A push-off that is set by the four numbers which human-in-the-loop studies search."""

from dataclasses import dataclass, field

from dynamics_models import Stride
from dynamics_models.errors import require_between, require_type
from dynamics_models.gait import typical_stride
from dynamics_models.gait.profile import BUMP_RANGES, Bump, Profile
from dynamics_models.signals import require_mass
from mpc.references.reference import CompiledReference


@dataclass(frozen=True)
class ShapedReference(CompiledReference):
    """In forward walking, a torque that rises to a peak and falls again, each along a cubic with level ends.

    Attributes:
        mass: The wearer's, kg.
        peak: The largest plantarflexing torque, Nm/kg, from 0.2 to 2.2.
        timing: The gait phase of that peak, from 0.35 to 0.62.
        rise: Cycles from no torque to the peak, from 0.1 to 0.6. It begins at heel strike at the earliest.
        fall: Cycles from the peak back to none, from 0.05 to 0.25.
        stride: The wearer's own, which gives the phase and the swing. By default the built-in one.
    """

    mass: float = field()
    peak: float = 1.4
    timing: float = 0.51
    rise: float = 0.45
    fall: float = 0.14
    stride: Stride = field(default_factory=typical_stride, repr=False)
    signals = ("grf_prosthesis",)

    def __post_init__(self) -> None:
        require_mass(self.mass)
        require_type(Stride, stride=self.stride)
        for name, bounds in BUMP_RANGES.items():
            require_between(*bounds, **{name: getattr(self, name)})

    def _profile(self, mass: float) -> Profile:
        return Profile.of(self.stride, mass, bump=Bump(self.peak, self.timing, self.rise, self.fall))
