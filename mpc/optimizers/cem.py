"""The cross-entropy method."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.errors import require_count
from dynamics_models.native.flow import ranked
from dynamics_models.signals import Array
from mpc.optimizers.sampling import Sampling


@dataclass(frozen=True)
class CEM(Sampling):
    """Move to the mean of the best plans, and narrow the search to their spread.

    Attributes:
        elites: How many of the best plans count.
    """

    rounds: int = 3
    elites: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(2, self.samples // 2, elites=self.elites)

    @property
    def traceable(self) -> bool:
        return type(self) is CEM and self.cost is None

    def refit(self, plans: Array, costs: Array) -> tuple[Array, Array]:
        elite = (costs <= ranked(costs, self.elites - 1)) & (costs < np.inf)  # a user's cost may forbid nearly all
        weights = elite / elite.sum()
        mean = weights @ plans
        return mean, np.sqrt(weights @ np.square(plans - mean))
