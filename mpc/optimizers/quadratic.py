"""The tracking problem for outputs that are affine in the currents."""

import daqp
import numpy as np

from dynamics_models.native.flow import when
from dynamics_models.native.trace import tracing
from dynamics_models.signals import Array
from mpc.optimizers.pivoting import by_pivoting
from mpc.problem import TrackingProblem

_FREE = 1e30


class QuadraticProgram:
    """It has one optimum. Generated code finds it by pivoting, and Python through DAQP, which is faster there."""

    def __init__(self, problem: TrackingProblem) -> None:
        self.problem = problem
        horizon = problem.horizon
        self._hard = np.zeros((horizon + 1, 2 * horizon - 1))
        self._hard[:-1] = np.hstack([np.eye(horizon), problem.differences.T])

    def solve(self, matrix: Array) -> tuple[Array, Array]:
        """The best plan for outputs [u, 1] @ matrix, and those outputs. The soft limits come in only if they must."""
        problem = self.problem
        search = by_pivoting if tracing() else by_daqp
        gram = problem.gram(matrix)
        plan = search(gram, self._hard, problem.lower, problem.upper, 0)
        outputs = plan @ matrix[:-1] + matrix[-1]
        for _ in when(np.abs(problem.excess(outputs @ problem.soft)).sum() > 0):
            rows = np.concatenate([self._hard, matrix @ problem.soft], 1)
            low = np.concatenate([problem.lower, problem.soft_low])
            high = np.concatenate([problem.upper, problem.soft_high])
            plan[:] = search(gram, rows, low, high, len(problem.soft_low))
            outputs[:] = plan @ matrix[:-1] + matrix[-1]
        return plan, outputs


def by_daqp(gram: Array, rows: Array, low: Array, high: Array, soft: int) -> Array:
    """As `by_pivoting`. A penalised slack absorbs each excess over a soft limit."""
    n = len(gram) - 1
    hessian = gram[:-1, :-1].copy()
    gradient = gram[-1, :-1]
    general = rows[:-1, n:].T.copy()
    low = low - rows[-1]
    high = high - rows[-1]
    if not gradient.dot(gradient) < _FREE:
        return np.full(n, np.nan)
    if soft:
        hessian = np.block([[hessian, np.zeros((n, soft))], [np.zeros((soft, n)), np.eye(soft)]])
        gradient = np.append(gradient, np.zeros(soft))
        general = np.hstack([general, -np.eye(len(general), soft, soft - len(general))])
        low = np.insert(low, [n] * soft, -_FREE)
        high = np.insert(high, [n] * soft, _FREE)
    solution, _, flag, _ = daqp.solve(hessian, gradient, general, high, low)
    return solution[:n] if flag > 0 else np.full(n, np.nan)
