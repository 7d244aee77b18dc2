"""Bounds on the current and the ankle angle."""

from dataclasses import dataclass

from dynamics_models import Device
from dynamics_models.errors import InputError, require_between, require_non_negative, require_positive

_STOP_MARGIN = 0.06  # rad between the default soft limits and the hard stops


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
        require_non_negative(max_current=self.max_current)
        if self.max_current > 500:
            raise InputError(f"max_current is {self.max_current:g}; it must be in A, not mA")
        require_positive(max_current_rate=self.max_current_rate)
        if self.min_current is not None:
            require_between(-500.0, 0.0, min_current=self.min_current)
        if self.min_angle is not None:
            require_between(-1.5, -0.001, min_angle=self.min_angle)
        if self.max_angle is not None:
            require_between(0.001, 1.5, max_angle=self.max_angle)

    def currents(self, device: Device) -> tuple[float, float]:
        """The lowest and highest current allowed on this device, A."""
        low = -self.max_current if self.min_current is None else self.min_current
        return float(max(low, device.motor.min_current)), float(min(self.max_current, device.motor.max_current))

    def angles(self, device: Device) -> tuple[float, float]:
        """The soft limits on this device, rad."""
        low, high = device.stops.low, device.stops.high
        return self.min_angle or min(low + _STOP_MARGIN, low / 2), self.max_angle or max(high - _STOP_MARGIN, high / 2)
