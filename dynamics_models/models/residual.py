"""The analytical model's rule for predicting the wearer's torque that the reference does not foresee."""

import math
from collections.abc import Sequence

import casadi as ca

from dynamics_models.compiled import Expression
from dynamics_models.estimation.process import residual_after
from dynamics_models.estimation.tuning import TUNING
from dynamics_models.models.history import Features, Shape, channels
from dynamics_models.models.physics import LAGS, Physics

_FADE = 0.2  # s over which a residual is forgotten past the fitted horizon
_LOAD_LAGS = 3
_LIGHT = 0.2  # body weights added below the expected torque's lever, which means nothing with no load


def residual_terms(shape: Shape, features: Features) -> list[list[Expression]]:
    """For now and each tick of the horizon, the regressors of the residual then.

    The last is the estimator's own prediction. The wearer's part of a residual grows and vanishes with the load,
    hence the products.
    """
    past = dict(zip(channels(shape.signals), (ca.vertsplit(column)[::-1] for column in ca.horzsplit(features.window))))
    torques, _, loads = (ca.vertsplit(column) for column in ca.horzsplit(features.outlook))
    recent = [*past["residual"][:LAGS], *past["shift"][: LAGS - 1], *past["load_error"][:_LOAD_LAGS]]
    present, load_errors = features.present, past["load_error"]
    residual, rate = present.residual, TUNING.rate_trust * present.residual_rate
    rows = []
    for tick, load in enumerate(loads[: shape.horizon + 1]):
        if tick:
            residual, rate = residual_after(TUNING.forecast_sway, residual, rate, (loads[tick - 1], load), shape.period)
        lever = torques[tick] / (load + _LIGHT)
        filtered = [present.residual, present.residual_rate * shape.period, residual]
        # A load unlike the expected one acts on the expected lever, or shows that the wearer is early or late.
        filtered += [lever * error for error in load_errors[:2]] + [(torques[tick] - torques[0]) * load_errors[0]]
        gains = 1.0, load, load * loads[0], loads[0]
        rows.append([term * gain for group in (recent, filtered) for gain in gains for term in group] + [residual])
    return rows


def residual_ahead(physics: Physics, ticks: int, terms: Sequence[Expression]) -> Expression:
    """The residual torque (Nm) expected `ticks` from now. A row of the predictor may weigh only the first terms."""
    if not physics.predictor:
        return terms[-1]
    row = min(ticks, len(physics.predictor) - 1)
    fade = math.exp((row - ticks) / physics.rate / _FADE)
    return fade * sum(weight * term for weight, term in zip(physics.predictor[row], terms))
