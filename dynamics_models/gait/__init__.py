"""Gait events, mean strides and the live phase estimate."""

from dynamics_models.gait.events import heel_strikes, true_phase
from dynamics_models.gait.phase import PhaseTracker
from dynamics_models.gait.preview import Preview, StridePreviewer
from dynamics_models.gait.record import prepare_record
from dynamics_models.gait.stride import Stride
from dynamics_models.gait.typical import typical_stride

__all__ = [
    "PhaseTracker",
    "Preview",
    "Stride",
    "StridePreviewer",
    "heel_strikes",
    "prepare_record",
    "true_phase",
    "typical_stride",
]
