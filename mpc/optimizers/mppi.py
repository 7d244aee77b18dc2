"""Model predictive path integral control."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.errors import require_positive
from dynamics_models.native.flow import ranked
from dynamics_models.signals import Array
from mpc.optimizers.sampling import Sampling


@dataclass(frozen=True)
class MPPI(Sampling):
    """Average the sampled plans, weighted by exp(-cost / temperature).

    Attributes:
        temperature: As a share of the gap between the best cost and the eighth best, so it needs no unit.
    """

    temperature: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(temperature=self.temperature)

    @property
    def traceable(self) -> bool:
        return type(self) is MPPI and self.cost is None

    def refit(self, plans: Array, costs: Array) -> tuple[Array, None]:
        heat = self.temperature * np.minimum(ranked(costs, 7), 1e30) + 1e-9
        weights = np.exp(np.maximum(costs * (-1 / heat), -50.0))
        return weights @ plans / weights.sum(), None
