"""The analytical model: transmission, cam, friction, rotor and a yielding wearer, from the estimator's state."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, function, in_place
from dynamics_models.device.motion import mean_current
from dynamics_models.device.stepping import Motion, Yielding, stepped, substeps
from dynamics_models.estimation.outlook import expectations
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import Features, History, Shape, channels
from dynamics_models.models.model import BufferedModel, ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.models.residual import residual_ahead, residual_terms
from dynamics_models.records import flattened, symbols, unflattened
from dynamics_models.signals import Array

_NO_ONE = Yielding(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class AnalyticalModel(BufferedModel):
    """Integrates the equations of motion over the horizon."""

    def __init__(self, physics: Physics, info: ModelInfo | None = None) -> None:
        super().__init__(info or ModelInfo("analytical", physics.signals, adaptive=True), physics)

    def bind(self, history: History) -> Callable[[], Forecast]:
        return PhysicsForecast(self.physics, history).refresh


class PhysicsForecast(Forecast):
    """The analytical model's forecast from one history, or from other `features` of its shape."""

    def __init__(self, physics: Physics, history: History, features: Array | None = None) -> None:
        horizon = history.horizon
        begin, self._rollout, linearize = forecast_functions(replace(history.shape, physics=physics))
        self._start = np.zeros(begin.nnz_out(0))
        self._prepare = in_place(begin, [history.features if features is None else features], [self._start])
        self._currents, self._matrix = np.zeros(horizon), np.zeros((horizon + 1, 2 * horizon))
        self._linearize = in_place(linearize, [self._start, self._currents], [self._matrix])
        self._batches: dict[int, tuple[Callable[[], None], Array, Array]] = {}

    def refresh(self) -> "PhysicsForecast":
        """Read the history again."""
        self._prepare()
        return self

    def rollout(self, currents: Array) -> Array:
        size = len(currents)
        if size not in self._batches:
            inputs, outputs = np.zeros(currents.shape), np.zeros((size, 2 * len(self._currents)))
            batched = self._rollout.map("batch", "serial", size, [0], [])
            self._batches[size] = in_place(batched, [self._start, inputs], [outputs]), inputs, outputs
        batch, inputs, outputs = self._batches[size]
        inputs[:] = currents
        batch()
        return outputs.copy()

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T.copy()

    def linearize(self, currents: Array | float) -> Array:
        self._currents[:] = currents
        self._linearize()
        return self._matrix.copy()


def without_stops(physics: Physics) -> Physics:
    """For linearising about a held current, which can run a light ankle into a stop that no plan would touch."""
    device = physics.device
    return replace(physics, device=replace(device, stops=replace(device.stops, stiffness=1e-9)))


@dataclass(frozen=True)
class _Start:
    """All of a forecast that does not depend on the coming currents."""

    motion: Motion
    current: Expression
    ratio: Expression
    inertia: Expression
    wearer: dict[int, Yielding]


def forecast_functions(shape: Shape) -> tuple[ca.Function, ca.Function, ca.Function]:
    """From a history's features to a start; and from a start and currents to the outputs, and their linearisation."""
    return _begin_function(shape), *_rollout_functions(replace(shape.physics, predictor=()), shape.horizon)


@lru_cache(maxsize=32)
def _begin_function(shape: Shape) -> ca.Function:
    features = symbols(Features.blank(shape))
    present, expected = features.present, expectations(features.outlook, shape.period)
    wearer = {
        tick: expected[tick].yielding(present.wearer, residual_ahead(shape.physics, tick, terms))
        for tick, terms in enumerate(residual_terms(shape, features))
    }
    current = features.window[-1, channels(shape.signals).index("motor_current")]
    ratio = shape.physics.device.ratio(present.motion.rotor)
    return function([flattened(features)], [flattened(_Start(present.motion, current, ratio, present.inertia, wearer))])


@lru_cache(maxsize=32)
def _rollout_functions(physics: Physics, horizon: int) -> tuple[ca.Function, ca.Function]:
    start = symbols(_Start(Motion(), 0.0, 0.0, 0.0, dict.fromkeys(range(horizon + 1), _NO_ONE)))
    currents, tick = ca.SX.sym("currents", horizon), _tick_function(physics)
    state, previous = flattened(start.motion), start.current
    size = state.numel()
    sensitivity, before = ca.SX(size, horizon), ca.SX(1, horizon)
    outputs, rows = [], []
    for j in range(horizon):
        # Chaining each tick's own small Jacobian costs far less than differentiating the whole rollout.
        wearer = (flattened(start.wearer[index]) for index in (j, j + 1))
        result, slope = tick(state, previous, currents[j], start.ratio, start.inertia, *wearer)
        unit = ca.SX(1, horizon)
        unit[j] = 1
        chained = ca.mtimes(slope, ca.vertcat(sensitivity, before, unit))
        state, sensitivity, previous, before = result[:size], chained[:size, :], currents[j], unit
        outputs.append(ca.vertsplit(result[size:]))
        rows.append(ca.vertsplit(chained[size:, :]))
    values, jacobian = (ca.vertcat(*(pair[kind] for kind in (0, 1) for pair in pairs)) for pairs in (outputs, rows))
    matrix = ca.horzcat(jacobian, values - ca.mtimes(jacobian, currents))
    inputs = [flattened(start), currents]
    return function(inputs, [values]), function(inputs, [matrix])


def _tick_function(physics: Physics) -> ca.Function:
    """One tick: the next motion, torque and angle, and their derivative by the motion and the last two currents."""
    device, period = physics.device, 1 / physics.rate
    state = flattened(symbols(Motion()))
    motion, first, last = unflattened(Motion(), state), symbols(_NO_ONE), symbols(_NO_ONE)
    if device.series_stiffness is None:
        motion = replace(motion, foot=motion.rotor, foot_speed=motion.rotor_speed)
    previous, command, ratio, inertia = (ca.SX.sym(name) for name in ("previous", "command", "ratio", "inertia"))
    held = [mean_current(device, command, previous, period)] * substeps(period)
    after = stepped(device, ratio, inertia, motion, held, (first, last), period)[-1]
    result = ca.vertcat(flattened(after), last.under(after), after.foot)
    slope = ca.jacobian(result, ca.vertcat(state, previous, command))
    inputs = [state, previous, command, ratio, inertia, flattened(first), flattened(last)]
    return ca.Function("tick", inputs, [result, slope], {"cse": True})
