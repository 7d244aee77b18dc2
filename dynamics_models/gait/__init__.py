"""Gait events, mean strides, and the live estimate of phase, speed, slope and activity."""

from dynamics_models.gait.activity import Activity, Gait
from dynamics_models.gait.events import heel_strikes, true_phase
from dynamics_models.gait.following import Follower
from dynamics_models.gait.preview import Preview
from dynamics_models.gait.record import prepare_record
from dynamics_models.gait.stride import Stride
from dynamics_models.gait.typical import typical_stairs, typical_stride

__all__ = [
    "Activity",
    "Follower",
    "Gait",
    "Preview",
    "Stride",
    "heel_strikes",
    "prepare_record",
    "true_phase",
    "typical_stairs",
    "typical_stride",
]
