"""A virtual spring and damper."""

from dataclasses import dataclass

from dynamics_models import Preview
from dynamics_models.errors import require_between, require_non_negative
from dynamics_models.signals import GRAVITY, require_mass
from mpc.observation import Observation
from mpc.references.reference import Previewer, Reference


@dataclass(frozen=True)
class ImpedanceReference(Reference):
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

    def start(self, period: float, horizon: int) -> Previewer:
        def preview(observation: Observation, elapsed: float) -> Preview:
            force = observation.grf_prosthesis
            load = 1.0 if self.mass is None or force is None else max(force, 0.0) / (self.mass * GRAVITY)
            return Preview.of(horizon, 0.0, self.equilibrium, load, stiffness=self.stiffness, damping=self.damping)

        return preview
