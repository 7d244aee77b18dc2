"""The analytical model: transmission, cam, friction, rotor, a yielding wearer and a torque observer."""

import math
from collections.abc import Callable
from functools import lru_cache

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, function, in_place
from dynamics_models.device.motion import accelerations, coordinates, delivered_torque, mean_current
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import OUTLOOK, History
from dynamics_models.models.model import BufferedModel, ModelInfo
from dynamics_models.models.physics import Physics, residual_terms, slopes
from dynamics_models.signals import Array

_SUBSTEP = 0.0035  # s at most; one Euler step a tick through the friction term ruins the Jacobian


class AnalyticalModel(BufferedModel):
    """Integrates the equations of motion over the horizon."""

    def __init__(self, physics: Physics, info: ModelInfo | None = None) -> None:
        super().__init__(info or ModelInfo("analytical", physics.signals), physics)

    def bind(self, history: History) -> Callable[[], Forecast]:
        return PhysicsForecast(self.physics, history).refresh


class PhysicsForecast(Forecast):
    """The analytical model's forecast from one history."""

    def __init__(self, physics: Physics, history: History) -> None:
        horizon = history.horizon
        self._begin = begin_function(physics, history.channels, len(history.window), history.span, horizon)
        self._rollout, linearize = rollout_functions(physics, horizon)
        self.start = np.zeros(self._begin.nnz_out(0))
        self._prepare = in_place(self._begin, [history.features], [self.start])
        self._currents, self._matrix = np.zeros(horizon), np.zeros((horizon + 1, 2 * horizon))
        self._linearize = in_place(linearize, [self.start, self._currents], [self._matrix])
        self._batches: dict[int, tuple[Callable[[], None], Array, Array]] = {}

    def refresh(self) -> Forecast:
        """Read the history again."""
        self._prepare()
        return self

    def rollout(self, currents: Array) -> Array:
        size = len(currents)
        if size not in self._batches:
            inputs, outputs = np.zeros(currents.shape), np.zeros((size, 2 * len(self._currents)))
            batched = self._rollout.map("batch", "serial", size, [0], [])
            self._batches[size] = in_place(batched, [self.start, inputs], [outputs]), inputs, outputs
        batch, inputs, outputs = self._batches[size]
        inputs[:] = currents
        batch()
        return outputs.copy()

    def jacobian(self, currents: Array) -> Array:
        return self.linearize(currents)[:-1].T.copy()

    def linearize(self, currents: Array) -> Array:
        self._currents[:] = currents
        self._linearize()
        return self._matrix.copy()


@lru_cache(maxsize=32)
def begin_function(physics: Physics, channels: tuple[str, ...], rows: int, span: int, horizon: int) -> ca.Function:
    """From a history's features to the state now and the wearer's expected behaviour at each tick."""
    window, outlook = ca.SX.sym("window", len(channels), rows), ca.SX.sym("outlook", len(OUTLOOK), span + 1)
    past = {name: ca.horzsplit(window[index, :])[::-1] for index, name in enumerate(channels)}
    torques, angles, loads = (ca.horzsplit(outlook[index, :]) for index in range(len(OUTLOOK)))
    velocities = slopes(angles, 1 / physics.rate)
    wearer = []
    for j in range(horizon + 1):
        terms = residual_terms(past["residual"], past["shift"], past["load_error"], loads[0], loads[j])
        wearer += [torques[j] + physics.residual_ahead(j, terms), angles[j], velocities[j], loads[j]]

    device, angle, velocity = physics.device, past["ankle_angle"][0], past["velocity"][0]
    if "motor_velocity" not in physics.signals:  # a difference of angles is half a tick old
        torque = _wearer_torque(physics, ca.vertcat(*wearer[:4]), angle, velocity)
        unbalanced = delivered_torque(device, angle, velocity, 0, past["motor_current"][0]) - torque
        velocity += unbalanced / (device.rotor_inertia(angle) + device.foot_inertia) / physics.rate / 2
    state = [angle, velocity]
    if device.series_stiffness is not None:
        torque = _wearer_torque(physics, ca.vertcat(*wearer[:4]), angle, velocity)
        state = [angle, angle + (torque - device.passive_torque(angle)) / device.series_stiffness, velocity, velocity]
    features = ca.vertcat(ca.vec(window), ca.vec(outlook))
    return function([features], [ca.vertcat(*state, past["motor_current"][0], *wearer)])


@lru_cache(maxsize=32)
def rollout_functions(physics: Physics, horizon: int) -> tuple[ca.Function, ca.Function]:
    """From `begin_function`'s output and the currents to the outputs, and to their linearisation."""
    size = 2 * coordinates(physics.device)
    start, currents = ca.SX.sym("start", size + 1 + 4 * (horizon + 1)), ca.SX.sym("currents", horizon)
    wearer = ca.reshape(start[size + 1 :], 4, horizon + 1)
    tick = _tick_function(physics)
    state, previous = start[:size], start[size]
    sensitivity, before = ca.SX(size, horizon), ca.SX(1, horizon)
    outputs, rows = [], []
    for j in range(horizon):
        # Chaining each tick's own small Jacobian costs far less than differentiating the whole rollout.
        result, slope = tick(state, previous, currents[j], wearer[:, j], wearer[:, j + 1])
        unit = ca.SX(1, horizon)
        unit[j] = 1
        chained = ca.mtimes(slope, ca.vertcat(sensitivity, before, unit))
        state, sensitivity, previous, before = result[:size], chained[:size, :], currents[j], unit
        outputs.append((result[size], result[0]))
        rows.append((chained[size, :], chained[0, :]))
    values, jacobian = (ca.vertcat(*(pair[kind] for kind in (0, 1) for pair in pairs)) for pairs in (outputs, rows))
    matrix = ca.horzcat(jacobian, values - ca.mtimes(jacobian, currents))
    return function([start, currents], [values]), function([start, currents], [matrix])


def _tick_function(physics: Physics) -> ca.Function:
    """One tick: the next state and torque, and their derivative by the state and the last two currents."""
    device, count = physics.device, coordinates(physics.device)
    angles, velocities = ca.SX.sym("angles", count), ca.SX.sym("velocities", count)
    current, wearer = ca.SX.sym("current"), ca.SX.sym("wearer", 4)
    substeps = math.ceil(1 / physics.rate / _SUBSTEP)
    step = 1 / physics.rate / substeps
    torque = _wearer_torque(physics, wearer, angles[0], velocities[0])
    acceleration = accelerations(device, angles, velocities, current, torque)
    # Linearly implicit in the speed, so that friction and a light foot stay stable.
    change = step * acceleration / (1 - 0.55 * step * ca.diag(ca.jacobian(acceleration, velocities)))
    kick = ca.Function("kick", [angles, velocities, current, wearer], [change])

    previous, command = ca.SX.sym("previous"), ca.SX.sym("command")
    first, last = ca.SX.sym("first", 4), ca.SX.sym("last", 4)
    held = mean_current(device, command, previous, 1 / physics.rate)
    q, v = angles, velocities
    for index in range(substeps):
        q = q + step / 2 * v
        v = v + kick(q, v, held, first + (last - first) * (index + 0.5) / substeps)
        q = q + step / 2 * v
    state = ca.vertcat(angles, velocities)
    result = ca.vertcat(q, v, _wearer_torque(physics, last, q[0], v[0]))
    slope = ca.jacobian(result, ca.vertcat(state, previous, command))
    return function([state, previous, command, first, last], [result, slope])


def _wearer_torque(physics: Physics, wearer: Expression, angle: Expression, velocity: Expression) -> Expression:
    return wearer[0] + physics.wearer.reaction(wearer[3], angle - wearer[1], velocity - wearer[2])
