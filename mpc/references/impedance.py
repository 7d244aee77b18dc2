"""A virtual spring and damper."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dynamics_models import Preview
from dynamics_models.errors import require_between, require_non_negative
from dynamics_models.gait.preview import LOAD
from dynamics_models.gait.previewer import Previewing, PreviewStage
from dynamics_models.signals import GRAVITY, require_mass
from mpc.references.reference import StagedReference


@dataclass(frozen=True)
class ImpedanceReference(StagedReference):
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

    def _stage(self, period: float, horizon: int) -> PreviewStage:
        return _Spring(self, horizon)


class _Spring(PreviewStage):
    def __init__(self, reference: ImpedanceReference, horizon: int) -> None:
        preview = Preview.of(
            horizon, 0.0, reference.equilibrium, stiffness=reference.stiffness, damping=reference.damping
        )
        self.first = replace(Previewing.first({}, horizon), preview=preview)
        self._weight = math.nan if reference.mass is None else reference.mass * GRAVITY

    def bind(self, state: Previewing) -> Callable[[], None]:
        def advance() -> None:
            load = np.maximum(state.forces["grf_prosthesis"], 0.0) / self._weight
            state.preview.table[:, LOAD] = np.where(load < math.inf, load, 1.0)

        return advance
