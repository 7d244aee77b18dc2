"""A rung of the ladder that plans: one model with one optimizer."""

import math

from dynamics_models import AnalyticalModel, InputError, Model, Preview
from mpc.guarded import GuardedController
from mpc.optimizers import Optimizer
from mpc.problem import TrackingProblem
from mpc.safety.ladder import Failure, Rung
from mpc.safety.watchdogs import ForecastWatchdog

_SEARCH_SHARE = 0.6  # of the deadline, after which an optimizer starts no further iteration
_LATE_HOLD = 0.02  # s; one hiccup of the operating system should cost the wearer next to nothing
_SETTLE = 0.05, 0.15  # s beyond its window that the analytical model, and any other, waits after a fault


class Planner(Rung):
    """Plans within `deadline` seconds: of the step's start if it is `first` in line, and otherwise of its own."""

    def __init__(
        self,
        controller: GuardedController,
        problem: TrackingProblem,
        model: Model,
        optimizer: Optimizer,
        deadline: float,
        first: bool,
    ) -> None:
        settle = model.info.window * controller.period + _SETTLE[not isinstance(model, AnalyticalModel)]
        super().__init__([*model.info.signals, *controller.reference.signals], settle)
        self._controller, self._problem, self._first = controller, problem, first
        self._deadline = deadline
        self._forecast, self._solve = model.bind(controller.history), optimizer.start(problem)
        self._watchdog = ForecastWatchdog(model, controller.horizon)
        self._angle = controller.history["ankle_angle"]
        self._stop_at = math.inf
        self._warm_up()

    def _warm_up(self) -> None:
        """Pay for first calls now. A model that fails on this blank history may still work on real ones."""
        limiter = self._controller.limiter
        self._problem.update(
            self._controller.preview, limiter.limits, 0.0, limiter.low, limiter.high, limiter.rate, 1.0
        )
        try:
            forecast = self._forecast()
            forecast.linearize(self._solve(forecast, lambda: True)[0])
        except InputError:
            raise
        except Exception:
            return

    def _time_is_up(self) -> bool:
        return self._controller.clock() >= self._stop_at

    def act(self, preview: Preview, applied: float, continuing: bool) -> float:
        controller, problem = self._controller, self._problem
        limiter, ladder = controller.limiter, controller.ladder
        started = controller.started if self._first else controller.clock()
        self._stop_at = started + _SEARCH_SHARE * self._deadline
        if not continuing:
            self._watchdog.reset()
            if ladder.serving is None:
                problem.previous = None
        rate = limiter.rate if limiter.rate < ladder.slew else ladder.slew
        problem.update(preview, limiter.limits, limiter.current, limiter.low, limiter.high, rate, controller.gain)
        forecast = self._forecast()
        plan, outputs = self._solve(controller.path.before(forecast), self._time_is_up)
        current = plan.item(0)
        if not (math.isfinite(current) and outputs.dot(outputs) < 1e9):
            raise Failure("the plan or its forecast is not finite, or is absurd")
        if self._watchdog.persistently_wrong(forecast, plan, applied, self._angle.item(-1)):
            raise Failure("the model's forecasts of the ankle angle are persistently wrong")
        if (taken := controller.clock() - started) > self._deadline:
            reason = f"the deadline of {self._deadline * 1000:.3g} ms was missed ({taken * 1000:.3g} ms)"
            raise Failure(reason, _LATE_HOLD)
        problem.previous = self.plan = plan
        self.outputs = outputs
        return current
