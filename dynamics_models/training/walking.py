"""Strides and swing in a log, found in hindsight from a load cell that may not have been zeroed."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion

from dynamics_models.data.trial import Trial
from dynamics_models.gait.events import true_phase
from dynamics_models.signals import Array

_PERCENTILES = 2, 98  # of the force, that stand for no load and full load
_LEAST_STEP = 150.0  # N between those two
_UNLOADED = 0.06  # of full load, below which the foot is in the air
_LEAST_SWING = 0.2  # of a stride; a weight shift unloads the foot for less
_MARGIN = 0.05  # s left out at both ends of swing


def phase_of(trial: Trial) -> Array:
    """The gait phase from 0 to 1 at each row; NaN outside whole strides."""
    return true_phase(_load(trial), trial.rate)


def in_swing(trial: Trial) -> NDArray[np.bool_]:
    """The rows at which the foot is surely in the air. There are none unless the trial shows walking."""
    walking = np.isfinite(phase_of(trial))
    unloaded = walking & (_load(trial) < _UNLOADED)
    if unloaded.sum() < _LEAST_SWING * walking.sum():
        return np.zeros(len(trial), bool)
    return binary_erosion(unloaded, iterations=max(round(_MARGIN * trial.rate), 1))


def _load(trial: Trial) -> Array:
    """The force from 0 in swing to 1 at its peaks; 1 throughout if there is none or it hardly changes."""
    if "grf_prosthesis" not in trial:
        return np.ones(len(trial))
    low, high = np.percentile(trial["grf_prosthesis"], _PERCENTILES)
    return (trial["grf_prosthesis"] - low) / (high - low) if high - low > _LEAST_STEP else np.ones(len(trial))
