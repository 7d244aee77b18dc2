"""The analytical model: transmission, cam, friction, rotor and a yielding wearer, from the estimator's state."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import casadi as ca

from dynamics_models.compiled import Expression, function
from dynamics_models.device.motion import mean_current
from dynamics_models.device.stepping import Motion, Yielding, stepped, substeps
from dynamics_models.estimation.outlook import expectations
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import Features, History, Shape, channels
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.manifest import Manifest
from dynamics_models.models.model import BufferedModel
from dynamics_models.models.physics import Physics
from dynamics_models.models.residual import residual_ahead, residual_terms
from dynamics_models.native.kernel import Kernel
from dynamics_models.records import flattened, symbols, unflattened
from dynamics_models.signals import Array

_NO_ONE = Yielding(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class AnalyticalModel(BufferedModel):
    """Integrates the equations of motion over the horizon."""

    def __init__(self, physics: Physics, info: ModelInfo | None = None) -> None:
        super().__init__(info or ModelInfo("analytical", physics.signals, adaptive=True), physics)

    def _stored(self) -> tuple[Manifest, dict[str, bytes]]:
        return (Manifest.of(self.info, self.physics), {}) if type(self) is AnalyticalModel else super()._stored()

    @property
    def traceable(self) -> bool:
        return type(self) is AnalyticalModel

    def bind(self, history: History) -> Callable[[], Forecast]:
        return PhysicsForecast(self.physics, history).refresh


class PhysicsForecast(Forecast):
    """The analytical model's forecast from one history."""

    def __init__(self, physics: Physics, history: History) -> None:
        self._kernels = PhysicsKernels(replace(history.shape, physics=physics))
        self._history = history

    def refresh(self, features: Array | None = None) -> PhysicsForecast:
        """Read the history again, or other `features` of its shape."""
        self._start = self._kernels.begin(self._history.features if features is None else features)
        return self

    def rollout(self, currents: Array) -> Array:
        return self._kernels.rollout(self._start, currents)

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T

    def linearize(self, currents: Array | float) -> Array:
        return self._kernels.linearize(self._start, currents).reshape(self._history.horizon + 1, -1)


class PhysicsKernels:
    """The analytical model's equations, for histories of one shape.

    Attributes:
        begin: From a history's features to a start.
        rollout: From a start and currents to the outputs.
        linearize: From the same to the outputs' linearisation, row by row.
    """

    def __init__(self, shape: Shape) -> None:
        drive = Physics(shape.physics.device, rate=shape.physics.rate), shape.horizon
        self.begin = Kernel.of(_begin_function, shape)
        self.rollout = Kernel.of(_rollout_function, *drive, False)
        self.linearize = Kernel.of(_rollout_function, *drive, True)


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


def _rollout_function(physics: Physics, horizon: int, linearised: bool) -> ca.Function:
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
    return function([flattened(start), currents], [ca.vec(matrix) if linearised else values])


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
