"""Sampling followed by gradient refinement."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dynamics_models import Forecast
from dynamics_models.signals import Array
from mpc.optimizers.mppi import MPPI
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.optimizers.sampling import Sampling
from mpc.optimizers.sqp import SQP, QuadraticProgram
from mpc.problem import TrackingProblem


@dataclass(frozen=True)
class Refined(Optimizer):
    """Sample to find a good region, then polish. The polish is kept only if the whole cost, the user's too, falls."""

    search: Sampling = field(default_factory=MPPI)
    polish: SQP = field(default_factory=SQP)

    def start(self, problem: TrackingProblem) -> Solver:
        search, program = self.search.start(problem), QuadraticProgram(problem)

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            rough = search(forecast, time_is_up)
            if time_is_up():
                return rough
            fine = self.polish.descend(program, forecast, rough[0], time_is_up)
            costs = self.search.total_cost(problem, forecast, np.array([rough[0], fine[0]]))
            return fine if costs[1] <= costs[0] else rough

        return solve
