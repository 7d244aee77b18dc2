"""Sampling followed by gradient refinement."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dynamics_models import Forecast
from dynamics_models.native.flow import when
from dynamics_models.signals import Array
from mpc.optimizers.mppi import MPPI
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.optimizers.quadratic import QuadraticProgram
from mpc.optimizers.sampling import Sampling
from mpc.optimizers.sqp import SQP
from mpc.problem import TrackingProblem


@dataclass(frozen=True)
class Refined(Optimizer):
    """Sample to find a good region, then polish. The polish is kept only if the whole cost, the user's too, falls."""

    search: Sampling = field(default_factory=MPPI)
    polish: SQP = field(default_factory=SQP)

    @property
    def traceable(self) -> bool:
        return type(self) is Refined and self.search.traceable and self.polish.traceable

    def start(self, problem: TrackingProblem) -> Solver:
        search = self.search.start(problem)
        program = QuadraticProgram(problem)

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            plan, outputs = search(forecast, time_is_up)
            for _ in when(np.logical_not(time_is_up())):
                fine, its_outputs = self.polish.descend(program, forecast, plan, time_is_up)
                costs = self.search.total_cost(problem, forecast, np.concatenate([plan[None], fine[None]]))
                for _ in when(costs[1] <= costs[0]):
                    plan[:] = fine
                    outputs[:] = its_outputs
            return plan, outputs

        return solve
