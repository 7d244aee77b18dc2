"""The model predictive controller."""

import time
from collections.abc import Callable, Sequence

from dynamics_models import Adaptation, AnalyticalModel, AuthorityError, Model
from dynamics_models.errors import choose, require_positive, require_type
from mpc.guarded import GuardedController
from mpc.limits import Limits
from mpc.optimizers import OPTIMIZERS, SQP, Optimizer
from mpc.planner import Planner
from mpc.problem import TrackingProblem, Weights
from mpc.references.reference import Reference
from mpc.safety.ladder import Rung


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

    def _rungs(self) -> Sequence[Rung]:
        self.problem = TrackingProblem(self.history, self.device, self.period, self.weights, self.limits)
        rungs = [Planner(self, self.problem, self.model, self.optimizer, self._deadline, first=True)]
        if type(self.model) is not AnalyticalModel or type(self.optimizer) is not SQP:
            rungs.append(
                Planner(self, self.problem, AnalyticalModel(self.model.physics), SQP(), self._deadline, first=False)
            )
        return rungs
