"""`check_model`: does a model keep the contract that controllers and optimizers rely on?"""

from collections.abc import Callable
from functools import partial

import numpy as np

from dynamics_models.errors import InputError, require_type
from dynamics_models.gait import Follower, typical_stride
from dynamics_models.gait.preview import ANGLE, TORQUE
from dynamics_models.gait.profile import Profile
from dynamics_models.models.forecast import Forecast
from dynamics_models.models.history import History
from dynamics_models.models.model import Model
from dynamics_models.signals import GRAVITY, Array


def check_model(model: Model, horizon: int | None = None) -> None:
    """Raise an `InputError` that names the first promise that the model breaks, in mid-stance of a typical stride."""
    require_type(Model, model=model)
    horizon = horizon or model.default_horizon
    history, other = _mid_stance(model, horizon, 0.3), _mid_stance(model, horizon, 0.8)
    before, plans = history.features.copy(), np.random.default_rng(0).uniform(1.0, 3.0, (3, horizon))
    given, forecast = plans.copy(), model.bind(history)()
    outputs = np.array(forecast.rollout(plans))
    _require(
        outputs.shape == (3, 2 * horizon), f"rollout must return shape (batch, {2 * horizon}), not {outputs.shape}"
    )
    _require(np.isfinite(outputs).all(), "rollout must return finite numbers")
    _require(np.abs(outputs[:, horizon:]).max() < 2, "rollout must return the torques (Nm) and then the angles (rad)")
    _require(np.array_equal(given, plans) and np.array_equal(before, history.features), "it must not change its inputs")

    close = partial(np.allclose, rtol=1e-3, atol=1e-3)
    _require(close(forecast.rollout(plans[:1]), outputs[:1]), "a plan's outputs must not depend on its batch")
    step = 0.25 * np.eye(horizon)
    slope = (np.array(forecast.rollout(plans[0] + step)) - forecast.rollout(plans[0] - step)) / 0.5
    size = np.repeat(np.abs(slope).reshape(horizon, 2, -1).max(axis=(0, 2)), horizon) + 1e-12
    earlier = np.tile(np.tri(horizon, k=-1), 2)
    _require(np.all(np.abs(slope) * earlier <= 1e-3 * size), "a later current must not move an earlier output")
    _require(slope[:, : min(horizon, 3)].sum() > 0, "under load, more current must give more dorsiflexing torque")
    jacobian = forecast.jacobian(plans[0])
    agrees = jacobian.shape == slope.T.shape and np.all(np.abs(jacobian.T - slope) <= 0.15 * size)
    _require(agrees, "jacobian must be the derivative of rollout, of shape (2 horizon, horizon)")
    linear = np.append(plans[0], 1) @ forecast.linearize(plans[0])
    _require(close(linear, outputs[0]), "linearize must reproduce rollout at its own point")
    exact = close(np.append(plans[1], 1) @ forecast.linearize(plans[0]), outputs[1])
    _require(exact or not forecast.affine, "a forecast that says it is affine must be")
    model.bind(other)().rollout(plans)
    _require(close(model.bind(history)().rollout(plans), outputs), "it must keep no state between forecasts")
    _require_new_arrays(model.bind(history), plans)


def _require_new_arrays(refresh: Callable[[], Forecast], plans: Array) -> None:
    """A method that hands out a buffer of its own hands out the same memory again, in this tick or the next."""
    for method, first, second in ("rollout", plans, plans + 1), ("jacobian", *plans[:2]), ("linearize", *plans[:2]):
        forecast = refresh()
        kept = getattr(forecast, method)(first)
        later = getattr(forecast, method)(second), getattr(refresh(), method)(first)
        shared = any(np.shares_memory(kept, each) for each in later)
        _require(not shared, f"{method} must return a new array, which no later call overwrites")


def _require(kept: bool | np.bool_, promise: str) -> None:
    if not kept:
        raise InputError(f"the model breaks the contract: {promise}")


def _mid_stance(model: Model, horizon: int, phase: float) -> History:
    """A history of walking that ends at this phase."""
    history, stride, physics = model.new_history(horizon), typical_stride(), model.physics
    period, weight = 1 / model.rate, physics.mass * GRAVITY
    previewer = Follower(Profile.of(stride, physics.mass), period, history.span)
    usual = {name: (low + high) / 2 for name, (low, high) in model.info.ranges.items()}
    for tick in range(round((3 + phase) * stride.period * model.rate)):
        index = int(tick * period / stride.period % 1 * len(stride.load))
        forces = {"grf_prosthesis": stride.load[index] * weight, "grf_intact": stride.intact_load[index] * weight}
        preview = previewer.update(forces, period)
        table = preview.table
        speed = (table[1, ANGLE] - table[0, ANGLE]) * model.rate * physics.device.ratio(table[0, ANGLE])
        known = (
            usual | forces | {"ankle_angle": table[0, ANGLE], "ankle_torque": table[0, TORQUE], "motor_velocity": speed}
        )
        history.push([known.get(name, 0.0) for name in model.info.signals], 0.0, preview, period, False, forces)
    return history
