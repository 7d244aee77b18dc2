"""A model's torque error on ticks that it was not fitted to, beside what takes no model at all."""

import numpy as np

from dynamics_models.models.model import Model
from dynamics_models.signals import Array
from dynamics_models.training.samples import Samples, Ticks

MOST_TICKS = 4000  # held-out ticks at which a model is run
_PHASE_BINS = 50


def held_out_errors(samples: Samples, phase: Array, ticks: Ticks, torques: Array) -> dict[str, float]:
    """RMS torque error, Nm, of the model and of each floor, in whole strides if any.

    Args:
        phase: The true gait phase at every tick of the samples; NaN outside strides.
        ticks: Those at which the model forecast.
        torques: Its forecasts under the logged currents, shape (ticks, horizon).
    """
    horizon = torques.shape[1]
    # A trial's last stride is cut short and has no phase, which would count against the mean stride.
    phased = np.isfinite(phase[ticks]) & np.isfinite(phase[ticks + horizon])
    if phased.any():
        ticks = ticks[phased]
        torques = torques[phased]
    coming = ticks[:, None] + np.arange(1, horizon + 1)
    guesses = {
        "model": torques,
        "persistence": samples.torque[ticks, None],
        "mean stride" if phased.any() and np.isfinite(phase[samples.training]).any() else "mean": _usual(
            samples, phase
        )[coming],
    }
    return {name: float(np.sqrt(np.mean((guess - samples.torque[coming]) ** 2))) for name, guess in guesses.items()}


def scored_horizon(model: Model, samples: Samples) -> int:
    """The ticks ahead that count: those that a controller plans over by default, as far as the samples reach."""
    return min(model.default_horizon, samples.horizon)


def spread_ticks(samples: Samples, most: int = MOST_TICKS) -> Ticks:
    """At most `most` of the held-out ticks, evenly spread."""
    return samples.validation[:: 1 + len(samples.validation) // most]


def _usual(samples: Samples, phase: Array) -> Array:
    """At each tick, the mean training torque at its phase. Outside strides, the mean outside strides."""
    torque = samples.torque[samples.training]
    known = phase[samples.training]
    walking = np.isfinite(known)
    usual = np.full(len(phase), torque[~walking].mean() if (~walking).any() else torque.mean())
    if walking.any():
        bins = (known[walking] * _PHASE_BINS).astype(int)
        counts = np.bincount(bins)
        seen = np.flatnonzero(counts)
        means = np.bincount(bins, torque[walking])[seen] / counts[seen]
        inside = np.isfinite(phase)
        usual[inside] = np.interp(phase[inside], (seen + 0.5) / _PHASE_BINS, means, period=1)
    return usual
