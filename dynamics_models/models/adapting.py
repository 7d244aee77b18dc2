"""Bringing the estimated wearer to a model that was made for a fixed one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dynamics_models.models.analytical import AnalyticalModel, PhysicsForecast, without_stops
from dynamics_models.models.forecast import AffineForecast, Forecast, SumForecast
from dynamics_models.models.history import PRESENT, History
from dynamics_models.models.model import Model

_SHARE = 0.8  # of the difference; a network has already learned some of what the estimator adds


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
    physics = without_stops(model.physics)
    fixed = PhysicsForecast(physics, history)
    adapted = PhysicsForecast(replace(physics, predictor=()), history)

    def forecast() -> Forecast:
        features = np.concatenate([history.features[:-PRESENT], history.memory.adapted.flat])  # type: ignore[attr-defined]
        difference = adapted.refresh(features).linearize(currents[-1]) - fixed.refresh().linearize(currents[-1])
        return SumForecast(own(), AffineForecast(share * difference))

    return forecast
