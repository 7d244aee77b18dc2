"""The published mean strides as `Stride`s, with what their tables lack filled in from Bovi's adults."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dynamics_models import Stride
from dynamics_models.filters import smooth_cycle
from dynamics_models.gait import Activity
from dynamics_models.gait.events import FLAT
from dynamics_models.gait.stride import PHASES, POINTS
from dynamics_models.signals import GRAVITY

ACTIVITIES = {"stair_up": Activity.STAIRS_UP, "stair_down": Activity.STAIRS_DOWN}
HEIGHTS = {"adult_mean": 1.71, "young_mean": 1.47}  # m, Bovi's two groups


def curve(rows, values):
    return smooth_cycle(np.interp(PHASES, rows["phase"], np.nan_to_num(values)), 0.01)


def closed(rows, angles):
    """An angle's curve, with any gap between its two ends closed during swing."""
    return curve(rows, angles + (angles.iloc[0] - angles.iloc[-1]) * np.interp(rows["phase"], (0.7, 1.0), (0, 1)))


def stride_of(rows, like=None):
    """One condition of one person. Without a force or a stride time, it takes those of `like`."""
    first = rows.iloc[0]
    activity, slope = ACTIVITIES.get(first["activity"], Activity.WALKING), np.radians(np.nan_to_num(first["incline"]))
    angle, torque = closed(rows, rows["ankle_angle"]), curve(rows, rows["ankle_torque_per_kg"])
    if like is None:
        load, period = np.maximum(curve(rows, rows["grf_per_kg"] / GRAVITY), 0), first["stride_time"]
        shank = closed(rows, rows["shank_angle"])
    else:
        load, period = like.load, like.period
        shank = closed(rows, rows["hip_angle"] - rows["knee_angle"])
        shank += slope - (shank + angle)[(FLAT[0] < PHASES) & (FLAT[1] > PHASES)].mean()
    speed = first["speed"] if activity == Activity.WALKING else None
    return Stride(torque, angle, load, np.roll(load, POINTS // 2), period, shank, speed, slope, activity)


def people(folder):
    """Each person's strides by condition. Scherpereel's stair climbers are paired with treadmill walkers by number."""
    found = {}
    for (person, activity, speed), rows in pd.read_csv(folder / "bovi2011.csv").groupby(
        ["person", "activity", "speed"]
    ):
        found.setdefault(person, {})[f"{speed:.2f} m/s" if activity == "level" else activity] = stride_of(rows)
    adults = found["adult_mean"]
    for (person, activity), rows in pd.read_csv(folder / "scherpereel2023.csv").groupby(["person", "activity"]):
        like = adults.get(activity, adults["1.19 m/s"])
        found.setdefault(f"person {person[-2:]}", {})[activity] = stride_of(rows, like)
    return found


def at_height(stride, person):
    """With the speed at which an adult would walk it, so that Bovi's children can stand among other people."""
    return replace(stride, speed=stride.speed and stride.speed * (1.7 / HEIGHTS.get(person, 1.7)) ** 0.75)
