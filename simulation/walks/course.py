"""A course: what the wearer does, stretch by stretch."""

import math
from dataclasses import dataclass

from dynamics_models.errors import InputError, choose, require_positive
from dynamics_models.gait.landmarks import STEEPEST
from dynamics_models.gait.typical import FASTEST, SLOWEST

STEPS = "walking", "stairs-up", "stairs-down", "marching", "backward"
DOINGS = (*STEPS, "standing", "sitting")


@dataclass(frozen=True)
class Stretch:
    """One part of a course.

    Attributes:
        seconds: How long it lasts.
        doing: One of `DOINGS`. "sitting" includes sitting down and standing up, so give it 5 s or more.
        speed: Of walking forward or backward, m/s, from 0.4 to 1.8.
        slope: Of walking forward, rad, uphill positive, within ±10°.
    """

    seconds: float
    doing: str = "walking"
    speed: float = 1.0
    slope: float = 0.0

    def __post_init__(self) -> None:
        require_positive(seconds=self.seconds)
        choose("activity", self.doing, dict.fromkeys(DOINGS))
        if not SLOWEST <= self.speed <= FASTEST:
            raise InputError(f"speed must be from {SLOWEST:g} to {FASTEST:g} m/s, not {self.speed}")
        if not abs(self.slope) <= STEEPEST + 1e-9:
            raise InputError(f"slope must be within ±{STEEPEST:.3f} rad, not {self.slope}; degrees for rad?")
        if self.slope and self.doing != "walking":
            raise InputError(f"only walking has a slope, not {self.doing}")


MIXED_COURSE = (
    Stretch(8),
    Stretch(7, slope=math.radians(8)),
    Stretch(4),
    Stretch(8, "stairs-up"),
    Stretch(6, speed=1.5),
    Stretch(8, "stairs-down"),
    Stretch(8, speed=0.6),
    Stretch(7, slope=math.radians(-8)),
    Stretch(4),
    Stretch(2, "standing"),
    Stretch(6, "sitting"),
    Stretch(1, "standing"),
    Stretch(6),
)
