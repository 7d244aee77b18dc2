"""Bringing the estimated wearer to a model that was made for a fixed one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dynamics_models.models.analytical import AnalyticalModel, PhysicsForecast, without_stops
from dynamics_models.models.forecast import AffineForecast, Forecast, SumForecast
from dynamics_models.models.history import PRESENT, History
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.model import Model

_SHARE = 0.8  # of the difference; a network has already learned some of what the estimator adds
_TRUST = 0.5  # in a network of version 1, which learned from a rougher observer; the physics gives the rest


def bind_adapted(model: Model, history: History) -> Callable[[], Forecast]:
    """`model.bind`, for a forecast that follows the estimated wearer whether or not the model does.

    To a model that does not, it adds most of the physics' forecast for that wearer less the physics' own. What it
    knows beyond its physics is kept, and it does not ring on someone stiffer than it was made for.
    """
    own = model.bind(history)
    if history.shape.adaptive:
        return own
    currents = history["motor_current"]
    share = 1.0 if type(model) is AnalyticalModel else _SHARE
    trust = _TRUST if type(model) is LearnedModel else 1.0
    physics = without_stops(model.physics)
    fixed = PhysicsForecast(physics, history)
    adapted = PhysicsForecast(replace(physics, predictor=()), history)

    def forecast() -> Forecast:
        features = np.concatenate([history.features[:-PRESENT], history.memory.adapted.flat])  # type: ignore[attr-defined]
        estimated = adapted.refresh(features).linearize(currents[-1])
        difference = estimated - fixed.refresh().linearize(currents[-1])
        return SumForecast(trust, own(), AffineForecast(trust * share * difference + (1 - trust) * estimated))

    return forecast
