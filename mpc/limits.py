"""Bounds on the current and the ankle angle."""

import math
import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from dynamics_models import Device
from dynamics_models.errors import InputError, require_between, require_positive

_STOP_MARGIN = 0.06  # rad between the default soft limits and the hard stops
RANGES = {
    "max_current": (0.0, 500.0),
    "max_current_rate": (sys.float_info.min, sys.float_info.max),
    "min_current": (-500.0, 0.0),
    "min_angle": (-1.5, -0.001),
    "max_angle": (0.001, 1.5),
}
OPTIONAL = "min_current", "min_angle", "max_angle"


@dataclass(frozen=True)
class Limits:
    """What a controller may ask for. The motor's own range always applies as well.

    Attributes:
        max_current: A; hard.
        max_current_rate: A/s; hard.
        min_current: A, zero or less; hard. None means `-max_current`.
        min_angle: rad; soft. None means a little short of the hard stop.
        max_angle: The same in dorsiflexion.
    """

    max_current: float = 14.0
    max_current_rate: float = 1000.0
    min_current: float | None = None
    min_angle: float | None = None
    max_angle: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.max_current, Real) and RANGES["max_current"][1] < self.max_current < math.inf:
            raise InputError(f"max_current is {self.max_current:g}; it must be in A, not mA")
        require_positive(max_current_rate=self.max_current_rate)
        for name, value in vars(self).items():
            if value is not None or name not in OPTIONAL:
                require_between(*RANGES[name], **{name: value})

    def currents(self, device: Device) -> tuple[float, float]:
        """The lowest and highest current allowed on this device, A."""
        low, high = current_range(device, math.nan if self.min_current is None else self.min_current, self.max_current)
        return float(low), float(high)

    def angles(self, device: Device) -> tuple[float, float]:
        """The soft limits on this device, rad."""
        low, high = angle_range(device, self.min_angle or math.nan, self.max_angle or math.nan)
        return float(low), float(high)


def current_range(device: Device, low: Any, high: Any) -> tuple[Any, Any]:
    """`Limits.currents` in a form that can be traced, with NaN for None."""
    motor = device.motor
    return np.maximum(np.where(low <= 0, low, -high), motor.min_current), np.minimum(high, motor.max_current)


def angle_range(device: Device, low: Any, high: Any) -> tuple[Any, Any]:
    """`Limits.angles`, likewise."""
    stops = device.stops
    usual = min(stops.low + _STOP_MARGIN, stops.low / 2), max(stops.high - _STOP_MARGIN, stops.high / 2)
    return np.where(low < 0, low, usual[0]), np.where(high > 0, high, usual[1])
