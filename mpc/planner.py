"""A rung of the ladder that plans: one model with one optimizer."""

import math
from collections.abc import Callable

from dynamics_models import History, InputError, Model
from dynamics_models.models.adapting import bind_adapted
from dynamics_models.models.forecast import MappedForecast
from mpc.optimizers import Optimizer
from mpc.problem import TrackingProblem
from mpc.rung import Failure, Late, Rung
from mpc.tick import Answers

_SEARCH_SHARE = 0.6  # of the deadline, after which an optimizer starts no further iteration
_ABSURD = 1e9  # a forecast's sum of squares


class Planner(Rung):
    """Plans within `deadline` seconds on `clock`."""

    def __init__(
        self,
        model: Model,
        optimizer: Optimizer,
        history: History,
        problem: TrackingProblem,
        answers: Answers,
        deadline: float,
        clock: Callable[[], float],
    ) -> None:
        self._problem = problem
        self._answers = answers
        self._commands = history.commands
        self._deadline = deadline
        self._clock = clock
        self._forecast = bind_adapted(model, history)
        self._solve = optimizer.start(problem)
        self._stop_at = math.inf
        self._warm_up()

    def _warm_up(self) -> None:
        """Pay for first calls now. A model that fails on a blank history may still work on real ones."""
        try:
            forecast = self._forecast()
            forecast.linearize(self._solve(forecast, lambda: True)[0])
        except InputError:
            raise
        except Exception:
            return

    def _time_is_up(self) -> bool:
        return self._clock() >= self._stop_at

    def act(self, started: float) -> None:
        self._stop_at = started + _SEARCH_SHARE * self._deadline
        self._problem.update()
        plan, outputs = self._solve(MappedForecast(self._forecast(), self._commands), self._time_is_up)
        if not plan.dot(plan) + outputs.dot(outputs) < _ABSURD:
            raise Failure("the plan or its forecast is not finite, or is absurd")
        if (taken := self._clock() - started) > self._deadline:
            raise Late(f" ({taken * 1000:.3g} ms of {self._deadline * 1000:.3g})")
        self._answers.plan[:] = self.plan = plan
        self._answers.forecast[:] = self.outputs = outputs
