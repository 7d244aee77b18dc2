"""The full nonlinear problem, solved to convergence by IPOPT through CasADi."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from dynamics_models import Forecast
from dynamics_models.errors import require_count, require_positive
from dynamics_models.signals import Array
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.problem import TrackingProblem
from mpc.rung import Failure

_ABSURD = 1e30  # cost


@dataclass(frozen=True)
class IPOPT(Optimizer):
    """An interior-point solve for any model. It is the yardstick of optimality, and slow.

    Attributes:
        tolerance: IPOPT's; float32 networks cannot meet a much tighter one.
    """

    tolerance: float = 1e-4
    iterations: int = 40

    def __post_init__(self) -> None:
        require_positive(tolerance=self.tolerance)
        require_count(1, 10_000, iterations=self.iterations)

    def start(self, problem: TrackingProblem) -> Solver:
        return _Program(problem, self).solve


class _Program:
    def __init__(self, problem: TrackingProblem, settings: IPOPT) -> None:
        self._problem = problem
        n = problem.horizon
        dense = ca.Sparsity.dense
        plan = dense(n)
        none = dense(0)
        one = dense(1)
        rates = dense(n - 1)
        self._upper = np.tril_indices(n)
        self._callbacks = {  # CasADi does not keep these alive
            "f": _Callback([plan], [one], lambda u: [self._at(u)[0]]),
            "grad_f": _Callback([plan, none], [one, plan], lambda u: self._at(u)[:2]),
            "hess_lag": _Callback([plan, none, one, rates], [ca.Sparsity.upper(n)], self._hessian),
            "iteration_callback": _Callback([plan, one, rates, plan, rates, none], [one], self._stop),
        }
        options: dict[str, object] = {name: callback for name, callback in self._callbacks.items() if name != "f"}
        options |= {"print_time": False, "no_nlp_grad": True, "calc_lam_p": False, "show_eval_warnings": False}
        options["ipopt"] = {
            "print_level": 0,
            "sb": "yes",
            "tol": settings.tolerance,
            "max_iter": settings.iterations,
            "acceptable_tol": 1e-1,
            "acceptable_iter": 3,
            "acceptable_obj_change_tol": 1e-5,
            "mu_init": 1e-2,
            "jac_d_constant": "yes",
        }
        u = ca.MX.sym("u", n)
        self._solver = ca.nlpsol(
            "ipopt",
            "ipopt",
            {"x": u, "f": self._callbacks["f"](u), "g": u[1:] - u[:-1] if n > 1 else ca.MX(0, 1)},
            options,
        )

    def solve(self, forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
        problem = self._problem
        n = self._problem.horizon
        self._forecast = forecast
        self._time_is_up = time_is_up
        guess = problem.guess()
        self._point, self._value = guess, self._expand(guess)  # a broken model raises here, outside the solver
        self._error: Exception | None = None
        result = self._solver(
            x0=guess, lbx=problem.lower[:n], ubx=problem.upper[:n], lbg=problem.lower[n:], ubg=problem.upper[n:]
        )
        if self._error is not None:
            raise self._error
        if not np.isfinite(found := result["x"].full().ravel()).all():
            raise Failure(f"IPOPT failed ({self._solver.stats()['return_status']})")
        plans = problem.project(np.array([found, guess]))  # a solve cut short may be infeasible, or no better
        outputs = forecast.rollout(plans)
        best = problem.cost(plans, outputs).argmin()
        return plans[best], outputs[best]

    def _expand(self, plan: Array) -> tuple[float, Array, Array]:
        """The cost, its gradient and its Gauss-Newton Hessian."""
        problem = self._problem
        matrix = self._forecast.linearize(plan)
        excess = problem.excess((plan @ matrix[:-1] + matrix[-1]) @ problem.soft)
        rows = problem.residuals(matrix)
        errors = np.concatenate([plan @ rows[:-1] + rows[-1], excess])
        if not errors @ errors < _ABSURD:
            raise Failure("the forecast or the reference is not finite")
        slopes = np.hstack([rows[:-1], matrix[:-1] @ problem.soft * (excess != 0)])
        return errors @ errors, 2 * slopes @ errors, 2 * slopes @ slopes.T

    def _at(self, inputs: Sequence[Array]) -> tuple[float, Array, Array]:
        if self._error is None and not np.array_equal(inputs[0], self._point):
            try:
                self._point = inputs[0].copy()
                self._value = self._expand(inputs[0].copy())
            except Exception as error:  # it cannot pass through IPOPT, so it is raised after
                self._error = error
        return self._value

    def _hessian(self, inputs: Sequence[Array]) -> list[Array]:
        return [inputs[2] * self._at(inputs)[2][self._upper]]

    def _stop(self, inputs: Sequence[Array]) -> list[bool]:
        return [self._error is not None or self._time_is_up()]


class _Callback(ca.Callback):
    """A Python function from arrays to arrays, as a CasADi function."""

    def __init__(self, inputs: list[ca.Sparsity], outputs: list[ca.Sparsity], call: Callable[..., Sequence]) -> None:
        super().__init__()
        self._inputs = inputs
        self._outputs = outputs
        self._call = call
        self.construct("callback")

    def get_n_in(self) -> int:
        return len(self._inputs)

    def get_n_out(self) -> int:
        return len(self._outputs)

    def get_sparsity_in(self, index: int) -> ca.Sparsity:
        return self._inputs[index]

    def get_sparsity_out(self, index: int) -> ca.Sparsity:
        return self._outputs[index]

    def has_eval_buffer(self) -> bool:
        return True

    def eval_buffer(self, inputs: Sequence[memoryview | None], outputs: Sequence[memoryview | None]) -> int:
        values = self._call([np.frombuffer(b"" if each is None else each) for each in inputs])
        for output, value in zip(outputs, values):
            if output is not None:
                np.frombuffer(output)[:] = value
        return 0
