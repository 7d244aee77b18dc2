"""Gauss-Newton steps, each a small quadratic program solved by DAQP."""

from collections.abc import Callable
from dataclasses import dataclass

import daqp
import numpy as np

from dynamics_models import Forecast
from dynamics_models.errors import require_count, require_positive
from dynamics_models.signals import Array
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.problem import TrackingProblem
from mpc.rung import Failure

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

    def start(self, problem: TrackingProblem) -> Solver:
        program, anywhere = QuadraticProgram(problem), np.zeros(problem.horizon)

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            if forecast.affine or self.iterations == 1:
                return program.solve(forecast.linearize(anywhere if forecast.affine else problem.guess()))
            return self.descend(program, forecast, problem.guess(), time_is_up)

        return solve

    def descend(
        self, program: "QuadraticProgram", forecast: Forecast, plan: Array, time_is_up: Callable[[], bool]
    ) -> tuple[Array, Array]:
        """Improve a feasible plan by steps that never raise its cost."""
        for _ in range(self.iterations):
            step = program.solve(forecast.linearize(plan))[0] - plan
            plans = plan + _STEP_LENGTHS * step
            outputs = forecast.rollout(plans)
            best = program.problem.cost(plans, outputs).argmin()
            plan = plans[best]
            if np.abs(_STEP_LENGTHS[best] * step).max() < self.tolerance or time_is_up():
                break
        return plan, outputs[best]


class QuadraticProgram:
    """The tracking problem for outputs that are affine in the currents."""

    def __init__(self, problem: TrackingProblem) -> None:
        self.problem = problem
        horizon, slacks = problem.horizon, problem.soft.shape[1]
        self._extended = np.ones(horizon + 1)
        self._hessian, self._gradient = np.eye(horizon + slacks), np.zeros(horizon + slacks)
        self._rows = np.zeros((horizon - 1 + slacks, horizon + slacks))
        self._rows[: horizon - 1, :horizon], self._rows[horizon - 1 :, horizon:] = problem.differences, -np.eye(slacks)
        self._free = np.full(slacks, 1e30)
        self._senses = np.zeros(2 * horizon - 1, np.intc)

    def solve(self, matrix: Array) -> tuple[Array, Array]:
        """The best plan for outputs [u, 1] @ matrix, and those outputs."""
        problem, extended = self.problem, self._extended
        hessian, gradient = problem.quadratic(matrix)
        plan, _, flag, _ = daqp.solve(
            hessian, gradient, problem.differences, problem.upper, problem.lower, self._senses
        )
        if flag > 0:
            extended[:-1] = plan
            outputs = extended.dot(matrix)
            if problem.within_soft_limits(outputs):
                return plan, outputs
            plan, flag = self._solve_with_slacks(matrix, hessian, gradient)
        if flag <= 0:
            raise Failure(f"the quadratic program failed (DAQP exit flag {flag})")
        extended[:-1] = plan
        return plan, extended.dot(matrix)

    def _solve_with_slacks(self, matrix: Array, hessian: Array, gradient: Array) -> tuple[Array, int]:
        """The larger program, in which a penalised slack absorbs each excess over a soft limit."""
        problem, horizon = self.problem, self.problem.horizon
        soft = matrix @ problem.soft
        self._hessian[:horizon, :horizon], self._gradient[:horizon] = hessian, gradient
        self._rows[horizon - 1 :, :horizon] = soft[:-1].T
        upper = np.concatenate(
            [problem.upper[:horizon], self._free, problem.upper[horizon:], problem.soft_high - soft[-1]]
        )
        lower = np.concatenate(
            [problem.lower[:horizon], -self._free, problem.lower[horizon:], problem.soft_low - soft[-1]]
        )
        solution, _, flag, _ = daqp.solve(self._hessian, self._gradient, self._rows, upper, lower)
        return solution[:horizon], flag
