"""A virtual spring and damper."""

from dataclasses import dataclass

from dynamics_models.errors import require_between, require_non_negative
from dynamics_models.gait.profile import Manner, Profile, Spring
from dynamics_models.signals import require_mass
from mpc.references.reference import CompiledReference


@dataclass(frozen=True)
class ImpedanceReference(CompiledReference):
    """Asks for -stiffness (angle - equilibrium) - damping speed. An unloaded foot returns to equilibrium.

    Attributes:
        stiffness: Nm/rad.
        damping: Nm s/rad.
        equilibrium: rad.
        mass: The wearer's, kg, if `grf_prosthesis` tells the load; None for a foot that is always held.
    """

    stiffness: float
    damping: float = 0.0
    equilibrium: float = 0.0
    mass: float | None = None

    def __post_init__(self) -> None:
        require_non_negative(stiffness=self.stiffness, damping=self.damping)
        require_between(-0.6, 0.6, equilibrium=self.equilibrium)
        if self.mass is not None:
            require_mass(self.mass)

    def _profile(self, mass: float) -> Profile:
        spring = Spring(self.stiffness, self.damping, self.equilibrium, weighed=float(self.mass is not None))
        return Profile(Manner(mass, spring=spring))
