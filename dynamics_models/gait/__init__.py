"""Gait events, mean strides and the live phase estimate."""

from dynamics_models.gait.events import heel_strikes, true_phase
from dynamics_models.gait.following import StrideFollower
from dynamics_models.gait.preview import Preview
from dynamics_models.gait.previewer import StagePreviewer
from dynamics_models.gait.record import prepare_record
from dynamics_models.gait.stride import Stride
from dynamics_models.gait.typical import typical_stride

__all__ = [
    "Preview",
    "StagePreviewer",
    "Stride",
    "StrideFollower",
    "heel_strikes",
    "prepare_record",
    "true_phase",
    "typical_stride",
]
