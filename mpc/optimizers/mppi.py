"""Model predictive path integral control."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.errors import require_positive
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

    def refit(self, plans: Array, costs: Array) -> tuple[Array, None]:
        ordered = costs.copy()
        ordered.partition(7)
        weights = np.exp(np.maximum(costs * (-1 / (self.temperature * min(ordered.item(7), 1e30) + 1e-9)), -50.0))
        return weights.dot(plans) / weights.sum(), None
