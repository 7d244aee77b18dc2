"""What the sampling optimizers share: drawing plans, ranking them, and the loop over rounds."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dynamics_models import Forecast
from dynamics_models.errors import require_count, require_positive
from dynamics_models.native.flow import blank, repeat, variable, when, window, wrapped
from dynamics_models.signals import Array
from mpc.optimizers.optimizer import Optimizer, Solver
from mpc.problem import TrackingProblem

# From currents (A), torques (Nm) and angles (rad), each of shape (batch, horizon), to one cost per plan.
UserCost = Callable[[Array, Array, Array], Array]

_POOL = 4096  # spare rows of noise; each round takes its samples from a new place in the pool
_STRIDE = 2531  # rows from one such place to the next
_ABSURD = 1e30  # cost


@dataclass(frozen=True)
class Sampling(Optimizer):
    """Search by trying many plans around the last one.

    Attributes:
        samples: Plans tried in each round.
        rounds: The most rounds a tick.
        spread: Size of the largest perturbations, as a share of the motor's largest current.
        cost: A further cost of the user's, vectorised over plans. It need not be smooth.
    """

    samples: int = 256
    rounds: int = 1
    spread: float = 0.4
    seed: int = 0
    cost: UserCost | None = None

    def __post_init__(self) -> None:
        require_count(16, 65536, samples=self.samples)
        require_count(1, 1000, rounds=self.rounds)
        require_count(0, 2**32 - 1, seed=self.seed)
        require_positive(spread=self.spread)

    @abstractmethod
    def refit(self, plans: Array, costs: Array) -> tuple[Array, Array | None]:
        """The next round's centre, and the spread (A) to narrow to at each tick, or None to keep it."""

    def start(self, problem: TrackingProblem) -> Solver:
        rng = np.random.default_rng(self.seed)
        horizon = problem.horizon
        samples = self.samples
        size = self.spread * problem.device.motor.largest_current
        pool = np.ascontiguousarray(_noise(rng, samples + _POOL, horizon).T * size)

        def solve(forecast: Forecast, time_is_up: Callable[[], bool]) -> tuple[Array, Array]:
            plan = variable(problem.guess())
            narrowing = variable(np.ones(horizon))
            going = variable(1.0)
            for number in repeat(self.rounds, going):
                place = wrapped((problem.ticks * self.rounds + number) * _STRIDE, _POOL)
                # One plan a column, above a row of ones: the long axis makes the better vectors.
                columns = blank((horizon + 1, samples))
                columns[:-1] = plan[:, None] + narrowing[:, None] * window(pool, place, samples)
                columns[:-1, 0] = plan
                columns[-1] = 1.0
                plans = columns[:-1].T
                unfit = _screen(problem, plans)
                if forecast.affine and self.cost is None:
                    costs = problem.affine_cost(forecast.linearize(plan), columns)
                else:
                    costs = self.total_cost(problem, forecast, plans)
                costs = np.where(unfit, np.inf, costs)
                best = costs.min()  # NaN, if there is one
                going[...] = np.abs(best) < _ABSURD
                plan[:] = np.nan
                for _ in when(going):
                    plan[:], spread = self.refit(plans, costs - best)  # a blend of feasible plans is feasible
                    if spread is not None:
                        narrowing[:] = 1.5 * spread / size + 0.02
                    if self.rounds > 1:
                        going[...] = np.logical_not(time_is_up())
            return plan, forecast.rollout(plan[None])[0]

        return solve

    def total_cost(self, problem: TrackingProblem, forecast: Forecast, plans: Array) -> Array:
        """The problem's cost of each plan, plus the user's."""
        outputs = forecast.rollout(plans)
        costs = problem.cost(plans, outputs)
        return costs if self.cost is None else costs + self.cost(plans, *np.hsplit(outputs, 2))


def _screen(problem: TrackingProblem, plans: Array) -> Array:
    """Clip the plans, and say which of them still break the rate limit.

    Dropping a few is far cheaper than repairing them. Under a tight limit most break it, and all are repaired.
    """
    plans[:] = np.minimum(np.maximum(plans, problem.floor), problem.ceiling)
    unfit = variable(np.abs(plans[:, 1:] - plans[:, :-1]).max(1, initial=0.0) > problem.step + 1e-9)
    for _ in when(2 * unfit.sum() >= len(plans)):
        problem.project(plans)
        unfit[:] = 0.0
    return unfit


def _noise(rng: np.random.Generator, rows: int, horizon: int) -> Array:
    """Perturbations of mixed size and smoothness, since ticks differ in how far the last plan is from the best."""
    noise = rng.normal(size=(rows, horizon))
    memory = rng.uniform(0.0, 0.7, rows)
    for tick in range(1, horizon):
        noise[:, tick] = memory * noise[:, tick - 1] + np.sqrt(1 - memory**2) * noise[:, tick]
    return noise * np.exp(rng.uniform(-1.5, 0.0, (rows, 1)))
