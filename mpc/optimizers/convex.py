"""The linearised problem in CVXPY, to which users add convex costs and constraints."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dynamics_models import Forecast, InputError
from dynamics_models.errors import require_extra
from dynamics_models.signals import Array
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.problem import TrackingProblem
from mpc.rung import Failure

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True)
class PlanTerms:
    """CVXPY expressions with one entry for each tick of the horizon.

    Attributes:
        current: A.
        torque: Nm.
        angle: rad.
        power: Electrical, W, convex in the current; it takes the motor's speed from the last plan.
    """

    current: cp.Expression
    torque: cp.Expression
    angle: cp.Expression
    power: cp.Expression


@dataclass(frozen=True)
class CVXPY(Optimizer):
    """Compiled once, solved each tick. A tick whose constraints cannot be met goes to the fallback.

    Attributes:
        cost: Returns a further convex cost.
        constraints: Returns further convex constraints.
        solver: CVXPY's name for one; by default OSQP for a quadratic program and Clarabel otherwise.
    """

    cost: Callable[[PlanTerms], cp.Expression] | None = None
    constraints: Callable[[PlanTerms], Sequence[cp.Constraint]] | None = None
    solver: str | None = None

    def __post_init__(self) -> None:
        require_extra("cvxpy", "cvxpy")

    def start(self, problem: TrackingProblem) -> Solver:
        import cvxpy as cp

        n = problem.horizon
        motor = problem.device.motor
        current = cp.Variable(n)
        outputs = cp.Variable(2 * n)
        slack = cp.Variable(2 * n - 1)
        model = cp.Parameter((n + 1, 2 * n))
        residuals = cp.Parameter((n + 1, 4 * n))
        speed = cp.Parameter(n)
        bounds = [cp.Parameter(2 * n - 1) for _ in range(4)]
        hard = np.vstack([np.eye(n), problem.differences]) @ current
        soft = problem.soft.T @ outputs - slack
        power = motor.resistance * cp.square(current) + motor.torque_constant * cp.multiply(speed, current)
        terms = PlanTerms(current, outputs[:n], outputs[n:], power)
        cost = cp.sum_squares(current @ residuals[:-1] + residuals[-1]) + cp.sum_squares(slack)
        constraints = [outputs == current @ model[:-1] + model[-1]]
        constraints += [bounds[0] <= hard, hard <= bounds[1], bounds[2] <= soft, soft <= bounds[3]]
        program = cp.Problem(
            cp.Minimize(cost + (self.cost(terms) if self.cost else 0)),
            [*constraints, *(self.constraints(terms) if self.constraints else ())],
        )
        if not program.is_dpp():
            raise InputError("the added cost or constraints are not convex under CVXPY's DCP and DPP rules")
        solver = self.solver or ("OSQP" if program.is_qp() else "CLARABEL")
        if solver not in cp.installed_solvers():
            raise InputError(f"unknown solver {solver!r}; choose from {', '.join(cp.installed_solvers())}")
        settings: dict[str, Any] = {"polish": False} if solver == "OSQP" else {}

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            guess = problem.guess()
            matrix = forecast.linearize(guess)
            model.value = matrix
            residuals.value = problem.residuals(matrix)
            speed.value = problem.motor_speeds(guess @ matrix[:-1] + matrix[-1])
            for parameter, values in zip(bounds, (problem.lower, problem.upper, problem.soft_low, problem.soft_high)):
                parameter.value = values
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the status says it all
                program.solve(solver, warm_start=True, **settings)
            if program.status not in ("optimal", "optimal_inaccurate"):
                raise Failure(f"CVXPY found the problem {program.status}")
            plan = problem.project(np.array([current.value]))[0]
            return plan, plan @ matrix[:-1] + matrix[-1]

        return solve
