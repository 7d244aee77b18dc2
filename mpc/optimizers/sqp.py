"""Gauss-Newton steps, each a small quadratic program."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dynamics_models import Forecast
from dynamics_models.errors import require_count, require_positive
from dynamics_models.native.flow import pick, repeat, variable
from dynamics_models.signals import Array
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.optimizers.quadratic import QuadraticProgram
from mpc.problem import TrackingProblem

_STEP_LENGTHS = np.array([[1.0], [0.5], [0.2], [0.0]])


@dataclass(frozen=True)
class SQP(Optimizer):
    """Linearise about the last plan and solve. One step is exact for an affine forecast.

    Attributes:
        iterations: The most steps a tick for a nonlinear forecast. With more than one, each has a line search.
        tolerance: A step that changes no current by more than this (A) is the last.
    """

    iterations: int = 1
    tolerance: float = 0.02

    def __post_init__(self) -> None:
        require_count(1, 1000, iterations=self.iterations)
        require_positive(tolerance=self.tolerance)

    @property
    def traceable(self) -> bool:
        return type(self) is SQP

    def start(self, problem: TrackingProblem) -> Solver:
        program = QuadraticProgram(problem)
        anywhere = np.zeros(problem.horizon)

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            if forecast.affine or self.iterations == 1:
                return program.solve(forecast.linearize(anywhere if forecast.affine else problem.guess()))
            return self.descend(program, forecast, problem.guess(), time_is_up)

        return solve

    def descend(
        self, program: QuadraticProgram, forecast: Forecast, plan: Array, time_is_up: Callable[[], bool]
    ) -> tuple[Array, Array]:
        """Improve a feasible plan by steps that never raise its cost."""
        plan, kept, going = variable(plan), variable(np.zeros(2 * len(plan))), variable(1.0)
        for _ in repeat(self.iterations, going):
            steps = _STEP_LENGTHS * (program.solve(forecast.linearize(plan))[0] - plan)
            outputs = forecast.rollout(plan + steps)
            best = program.problem.cost(plan + steps, outputs).argmin()
            plan += pick(steps, best)
            kept[:] = pick(outputs, best)
            going[...] = (np.abs(pick(steps, best)).max() >= self.tolerance) & np.logical_not(time_is_up())
        return plan, kept
