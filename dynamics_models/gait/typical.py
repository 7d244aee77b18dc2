"""The built-in strides, from their landmarks: for the average person, or in an individual's style."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from dynamics_models.errors import require_between
from dynamics_models.filters import smooth_cycle
from dynamics_models.gait import landmarks
from dynamics_models.gait.activity import Activity
from dynamics_models.gait.events import CONTACT
from dynamics_models.gait.landmarks import STEEPEST
from dynamics_models.gait.stride import PHASES, POINTS, Stride
from dynamics_models.signals import GRAVITY, Array

Curves = dict[str, Array]  # ankle `angle`, `hip` and `shank` (rad), `lever` (m) and `load` (body weights) at PHASES
Landmarks = Mapping[str, Sequence[tuple[float, float]]]

SLOWEST, FASTEST = 0.4, 1.8  # m/s
STAIRS = {Activity.STAIRS_UP: (landmarks.STAIRS_UP, 1.5), Activity.STAIRS_DOWN: (landmarks.STAIRS_DOWN, 1.3)}  # and s
_BLUR = {"angle": 0.022, "lever": 0.015, "load": 0.014, "hip": 0.04, "shank": 0.018, "torque": 0.015}  # cycles
_OFFSET = {"angle": 0.02, "hip": 0.12}  # rad by which a person's whole curve may differ
_HASTE = 0.025  # cycles by which push-off comes earlier for each m/s
_LEVER_GROWTH = 0.22, 0.06  # the power of speed by which the lever grows, below and above 1 m/s
_SHUFFLE = 0.9, 0.28  # m/s below which the shank swings less; and by what share at the slowest
_LIGHT = 0.25  # body weights below which a lever is not worked out from the torque
_LEVERS = -0.06, 0.2  # m, from heel to toe


def typical_curves(speed: float, person: int | None = None) -> Curves:
    """Level walking at `speed` m/s.

    Args:
        person: Seed of an individual's style; None for the average.
    """
    rng = np.random.default_rng(person)
    individual = float(person is not None)
    warp = PHASES + (individual * rng.normal(0, 0.01) + _HASTE * (speed - 1)) * np.sin(np.pi * PHASES) ** 2
    curves = {}
    for name, rows in landmarks.LEVEL.items():
        phase, value, trend, spread = np.transpose(rows)
        personal = spread * np.clip(rng.normal(size=len(rows)), -2, 2)
        personal += _OFFSET.get(name, 0.0) * np.clip(rng.normal(), -2, 2)
        value = value + trend * (speed - 1) + individual * personal
        curves[name] = smooth_cycle(np.interp(warp, phase, value, period=1), _BLUR[name])
    curves["lever"] *= speed ** _LEVER_GROWTH[int(speed > 1)]
    curves["shank"] *= 1 - _SHUFFLE[1] * max((_SHUFFLE[0] - speed) / (_SHUFFLE[0] - SLOWEST), 0) ** 1.5
    return _from_contact(curves)


def ramp_changes(level: Curves, uphill: bool) -> Curves:
    """What the steepest ramp adds to these curves."""
    changes = _drawn(landmarks.UPHILL if uphill else landmarks.DOWNHILL)
    changes["load"] *= np.minimum(level["load"] / _LIGHT, 1)
    torque = torque_of(level) + changes.pop("torque")
    lever = _lever(torque, level["load"] + changes["load"])
    return changes | {"lever": (lever - level["lever"]) * np.minimum(level["load"] / _LIGHT, 1)}


def other_curves(rows: Landmarks, person: int | None = None) -> Curves:
    """Those of stairs or marching. An individual departs from them by half of what they do in level walking."""
    curves = _drawn(rows)
    curves["lever"] = _lever(curves.pop("torque"), curves["load"])
    own, average = typical_curves(1.0, person), typical_curves(1.0)
    personal = {name: curves[name] + (own[name] - average[name]) / 2 for name in curves if name != "load"}
    return _from_contact(curves | personal)


def torque_of(curves: Curves) -> Array:
    """At the ankle, Nm/kg."""
    return -GRAVITY * curves["load"] * curves["lever"]


def typical_period(speed: Array | float) -> Array:
    """Stride period, s, at a speed in m/s."""
    return np.asarray(1.17 * np.power(speed, -0.45))


@lru_cache(maxsize=64)
def typical_stride(speed: float = 1.0, slope: float = 0.0) -> Stride:
    """The average person's stride at `speed` m/s, on a `slope` in rad."""
    require_between(SLOWEST, FASTEST, speed=speed)
    require_between(-STEEPEST, STEEPEST, slope=slope)
    curves = typical_curves(speed)
    changes = ramp_changes(curves, slope > 0)
    curves = {name: curve + abs(slope) / STEEPEST * changes[name] for name, curve in curves.items()}
    return _stride(curves, float(typical_period(speed)), speed, slope, Activity.WALKING)


@lru_cache
def typical_stairs(activity: Activity) -> Stride:
    """The average person's stride on stairs."""
    rows, period = STAIRS[activity]
    return _stride(other_curves(rows), period, None, 0.0, activity)


def _stride(curves: Curves, period: float, speed: float | None, slope: float, activity: Activity) -> Stride:
    load = curves["load"]
    arrays = torque_of(curves), curves["angle"], load, np.roll(load, POINTS // 2)
    for array in (*arrays, curves["shank"]):
        array.flags.writeable = False  # they are shared
    return Stride(*arrays, period, curves["shank"], speed, slope, activity)


def _drawn(rows: Landmarks) -> Curves:
    return {
        name: smooth_cycle(np.interp(PHASES, *np.transpose(marks), period=1), _BLUR[name])  # type: ignore[call-overload]
        for name, marks in rows.items()
    }


def _lever(torque: Array, load: Array) -> Array:
    return np.clip(-torque / GRAVITY / np.maximum(load, _LIGHT), *_LEVERS)


def _from_contact(curves: Curves) -> Curves:
    """The same, with no negative load, and with phase 0 where the load rises through `CONTACT`."""
    start = np.interp(CONTACT, np.roll(curves["load"], 10)[:20], np.arange(-10, 10) / POINTS)
    curves = curves | {"load": np.maximum(curves["load"], 0)}
    return {name: np.interp(PHASES + start, PHASES, curve, period=1) for name, curve in curves.items()}
