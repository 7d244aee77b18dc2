"""Variations on a walk, since a model trained on one minute of gait knows only that minute."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from dynamics_models.signals import GRAVITY
from simulation.walks.generator import wander
from simulation.walks.walk import Walk


def vary(walk: Walk, seed: int) -> Walk:
    """The same strides in the same order, at another pace and size, and reshaped a little."""
    rng, record = np.random.default_rng(seed), walk.record
    pace = np.exp(rng.uniform(-0.12, 0.22))
    rows = int((len(record) - 1) / pace)
    when = np.arange(rows) * pace

    def noise(size: float, seconds: float) -> np.ndarray:
        return size * wander(rng, rows, seconds * record.rate)

    when = when + noise(0.03, 0.7) * record.rate + noise(0.005, 0.12) * record.rate

    def resampled(name: str, lag: float = 0.0) -> np.ndarray:
        at = np.clip(when + lag * record.rate, 0, len(record) - 1)
        return np.asarray(CubicSpline(np.arange(len(record)), record[name])(at))

    signals = {}
    for name in record.signals:
        if name.startswith("grf"):
            signals[name] = np.maximum(resampled(name), 0) * (rng.normal(1, 0.03) + noise(0.03, 0.1))
        elif name.endswith("angle"):
            values = resampled(name, rng.normal(0, 0.01))
            size = rng.normal(1, 0.1) * (values - values.mean())
            signals[name] = values.mean() + size + rng.normal(0, 0.02) + noise(0.012, 0.15)
    lever = noise(0.006, 0.15)  # m by which the centre of pressure wanders
    torque = resampled("ankle_torque", rng.normal(0, 0.005)) * rng.normal(1, 0.08)
    signals["ankle_torque"] = torque + np.minimum(signals["grf_prosthesis"], walk.mass * GRAVITY) * lever
    return replace(walk, record=replace(record, signals=signals))
