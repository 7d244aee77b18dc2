"""The model predictive controller."""

import math
import time
from collections.abc import Callable, Sequence

from dynamics_models import Adaptation, AnalyticalModel, AuthorityError, InputError, Model, Preview
from dynamics_models.errors import choose, require_positive, require_type
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.optimizers import OPTIMIZERS, SQP, Optimizer
from mpc.problem import TrackingProblem, Weights
from mpc.references.reference import Reference
from mpc.safety.ladder import Failure, Rung
from mpc.safety.watchdogs import ForecastWatchdog

_SEARCH_SHARE = 0.6  # of the deadline, after which an optimizer starts no further iteration
_SETTLE = 0.05, 0.15  # s beyond its window that the analytical model, and any other, waits after a fault


class Controller(GuardedController):
    """Each tick, plans the currents that best track the reference under a model, and commands the first.

    Args:
        model: From `load_model` or `train`, or your own.
        reference: What to track.
        optimizer: A name from `OPTIMIZERS`, or an `Optimizer`.
        limits: By default 14 A and 1000 A/s, within the motor's own range.
        horizon: Ticks to plan; by default the model's, or 0.1 s if it has none.
        weights: The cost's.
        adaptation: Stride-to-stride learning.
        actuation_delay: Seconds from a command to the motor, at most half the horizon; by default as
            the model's logs showed. Up to 40 ms more is detected while running.
        deadline: Seconds that the model and optimizer may take; by default 80% of a tick.
        clock: Returns seconds; deadlines are measured on it.

    Raises:
        AuthorityError: If training found that the model's response to current cannot be trusted.
        InputError: For any other mistake in these arguments.
    """

    def __init__(
        self,
        model: Model,
        reference: Reference,
        optimizer: str | Optimizer = "sqp",
        limits: Limits | None = None,
        *,
        horizon: int | None = None,
        weights: Weights | None = None,
        adaptation: Adaptation | None = None,
        actuation_delay: float | None = None,
        deadline: float | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        require_type(Model, model=model)
        if (authority := model.info.authority) and authority.refusal:
            raise AuthorityError(f"this {model.info.name} model must not control: {authority.refusal}")
        self.optimizer = optimizer if isinstance(optimizer, Optimizer) else choose("optimizer", optimizer, OPTIMIZERS)()
        self.weights = Weights() if weights is None else weights
        require_type(Weights, weights=self.weights)
        self.deadline = 0.8 / model.rate if deadline is None else deadline
        require_positive(deadline=self.deadline)
        super().__init__(
            model,
            reference,
            horizon=model.default_horizon if horizon is None else horizon,
            limits=limits,
            adaptation=adaptation,
            actuation_delay=actuation_delay,
            clock=clock,
        )

    def _rungs(self) -> Sequence[Rung]:
        self.problem = TrackingProblem(self.history, self.device, self.period, self.weights, self.limits)
        rungs = [_Planner(self, self.model, self.optimizer, first=True)]
        if type(self.model) is not AnalyticalModel or type(self.optimizer) is not SQP:
            rungs.append(_Planner(self, AnalyticalModel(self.model.physics), SQP(), first=False))
        return rungs


class _Planner(Rung):
    """One model with one optimizer."""

    def __init__(self, controller: Controller, model: Model, optimizer: Optimizer, first: bool) -> None:
        settle = model.info.window * controller.period + _SETTLE[not isinstance(model, AnalyticalModel)]
        super().__init__([*model.info.signals, *controller.reference.signals], settle)
        self._controller, self._problem, self._first = controller, controller.problem, first
        self._forecast, self._solve = model.bind(controller.history), optimizer.start(controller.problem)
        self._watchdog = ForecastWatchdog(model, controller.horizon)
        self._angle = controller.history["ankle_angle"]
        self._stop_at = math.inf
        self._warm_up()

    def _warm_up(self) -> None:
        """Pay for first calls now. A model that fails on this blank history may still work on real ones."""
        limiter = self._controller._limiter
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
        limiter, ladder = controller._limiter, controller._ladder
        started = controller._started if self._first else controller.clock()
        self._stop_at = started + _SEARCH_SHARE * controller.deadline
        if not continuing:
            self._watchdog.reset()
            if ladder.serving is None:
                problem.previous = None
        rate = limiter.rate if limiter.rate < ladder.slew else ladder.slew
        problem.update(
            preview, limiter.limits, limiter.current, limiter.low, limiter.high, rate, controller._ringing.gain
        )
        forecast = self._forecast()
        plan, outputs = self._solve(controller._as_commanded(forecast), self._time_is_up)
        current = plan.item(0)
        if not (math.isfinite(current) and outputs.dot(outputs) < 1e9):
            raise Failure("the plan or its forecast is not finite, or is absurd")
        if self._watchdog.persistently_wrong(forecast, plan, applied, self._angle.item(-1)):
            raise Failure("the model's forecasts of the ankle angle are persistently wrong")
        if (taken := controller.clock() - started) > controller.deadline:
            raise Failure(f"the deadline of {controller.deadline * 1000:.3g} ms was missed ({taken * 1000:.3g} ms)")
        problem.previous = self.plan = plan
        self.outputs = outputs
        return current
