"""A rung of the ladder that plans: one model with one optimizer."""

from collections.abc import Callable

from dynamics_models import Forecast, History, InputError, Model
from dynamics_models.models.adapting import bind_adapted
from dynamics_models.models.forecast import MappedForecast
from dynamics_models.models.history import Shape
from dynamics_models.native.trace import tracing
from mpc.optimizers import Optimizer, Solver
from mpc.problem import TrackingProblem, Weights
from mpc.rung import Offer, Rung
from mpc.tick import Tick

_ABSURD = 1e9  # a forecast's sum of squares


class Planner(Rung):
    """Solves the problem that the tick has posed."""

    failure = "no plan was found, or it or its forecast is not finite or is absurd"

    def __init__(self, model: Model, optimizer: Optimizer, shape: Shape, weights: Weights, deadline: float) -> None:
        self._model = model
        self._optimizer = optimizer
        self._shape = shape
        self._weights = weights
        self.deadline = deadline

    @property
    def in_python(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("model",) * (not self._model.traceable) + ("optimizer",) * (not self._optimizer.traceable)

    def bind(self, tick: Tick, time_is_up: Callable[[], bool]) -> Callable[[], Offer]:
        shape = self._shape
        history = History(shape, tick.memory)
        forecast = bind_adapted(self._model, history)
        solve = self._optimizer.start(TrackingProblem(tick, shape.physics.device, shape.period, self._weights))
        if not tracing():
            _warm_up(forecast, solve)

        def plan() -> Offer:
            currents, outputs = solve(MappedForecast(forecast(), history.commands), time_is_up)
            return Offer(currents, outputs, currents @ currents + outputs @ outputs < _ABSURD)

        return plan


def _warm_up(refresh: Callable[[], Forecast], solve: Solver) -> None:
    """Pay for first calls now. A model that fails on a blank history may still work on real ones."""
    try:
        forecast = refresh()
        forecast.linearize(solve(forecast, lambda: True)[0])
    except InputError:
        raise
    except Exception:
        return
