"""The model predictive controller."""

import time
from collections.abc import Callable, Sequence

from dynamics_models import Adaptation, AnalyticalModel, AuthorityError, Model
from dynamics_models.errors import choose, require_positive, require_type
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.optimizers import OPTIMIZERS, SQP, Optimizer
from mpc.planner import Planner
from mpc.posing import Posed, posed
from mpc.problem import TrackingProblem, Weights
from mpc.references.reference import Reference
from mpc.rung import Rung
from mpc.supervision.supervisor import Needs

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
            the model's logs showed. The estimator starts from it, and finds up to 45 ms more.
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
        self._deadline = 0.8 / model.rate if deadline is None else deadline
        require_positive(deadline=self._deadline)
        super().__init__(
            model,
            reference,
            horizon=model.default_horizon if horizon is None else horizon,
            limits=limits,
            adaptation=adaptation,
            actuation_delay=actuation_delay,
            clock=clock,
        )

    _law = staticmethod(posed)

    def _first_law(self) -> Posed:
        return Posed.first(self.weights.on(self.device), self.horizon, self.period)

    def _planners(self) -> list[tuple[Model, Optimizer]]:
        chosen = self.model, self.optimizer
        if type(self.model) is AnalyticalModel and type(self.optimizer) is SQP:
            return [chosen]
        return [chosen, (AnalyticalModel(self.model.physics), SQP())]

    def _needs(self) -> tuple[Needs, ...]:
        return tuple(
            Needs(
                (*model.info.signals, *self.reference.signals),
                model.info.window * self.period + _SETTLE[not isinstance(model, AnalyticalModel)],
            )
            for model, _ in self._planners()
        )

    def _rungs(self) -> Sequence[Rung]:
        return [Planner(*pair, self._design.shape, self.weights, self._deadline) for pair in self._planners()]

    def _bind(self) -> None:
        super()._bind()
        self.problem = TrackingProblem(self._state, self.device, self.period, self.weights)
