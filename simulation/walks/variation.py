"""Variations on a walk, since a model trained on one minute of gait knows only that minute."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d

from dynamics_models.errors import InputError, require_between
from dynamics_models.gait import heel_strikes
from dynamics_models.gait.record import TRUTHS
from dynamics_models.signals import GRAVITY
from simulation.walks.generator import wander
from simulation.walks.walk import Walk

_HALT = 0.08  # s that a dead stop takes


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
        elif name in TRUTHS:
            nearest = record[name][np.clip(np.round(when), 0, len(record) - 1).astype(int)]
            signals[name] = nearest * pace if name == "true_speed" else nearest
        elif name.endswith("angle") and name != "shank_angle":
            values = resampled(name, rng.normal(0, 0.01))
            size = rng.normal(1, 0.1) * (values - values.mean())
            signals[name] = values.mean() + size + rng.normal(0, 0.02) + noise(0.012, 0.15)
    lever = noise(0.006, 0.15)  # m by which the centre of pressure wanders
    torque = resampled("ankle_torque", rng.normal(0, 0.005)) * rng.normal(1, 0.08)
    signals["ankle_torque"] = torque + np.minimum(signals["grf_prosthesis"], walk.mass * GRAVITY) * lever
    if "shank_angle" in record:  # a loaded foot keeps its angle to the ground
        planted = np.tanh(2 * signals["grf_prosthesis"] / (walk.mass * GRAVITY))
        signals["shank_angle"] = resampled("shank_angle") - planted * (
            signals["ankle_angle"] - resampled("ankle_angle")
        )
    return replace(walk, record=replace(record, signals=signals))


def stop_dead(walk: Walk, time: float, after_strike: float) -> Walk:
    """The wearer freezes on the prosthesis, `after_strike` seconds after its first heel strike past `time` (s)."""
    require_between(0.0, 2.0, after_strike=after_strike)
    record, rows = walk.record, np.arange(len(walk.record))
    strikes = heel_strikes(record["grf_prosthesis"] / (walk.mass * GRAVITY))
    if not len(strikes := strikes[strikes >= time * record.rate]):
        raise InputError(f"{record.name} has no heel strike after {time:g} s")
    going = rows < strikes[0] + after_strike * record.rate
    when = np.cumsum(uniform_filter1d(going.astype(float), round(_HALT * record.rate), mode="nearest")) - 1
    signals = {name: np.interp(when, rows, values) for name, values in record.signals.items()}
    signals |= {name: signals[name] * going for name in ("true_speed", "true_activity") if name in record}
    return replace(walk, record=replace(record, signals=signals))
