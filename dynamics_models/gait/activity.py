"""What the wearer is doing."""

from dataclasses import dataclass
from enum import StrEnum


class Activity(StrEnum):
    """Anything that is not one of the three ways of stepping forward counts as standing."""

    STANDING = "standing"
    WALKING = "walking"  # on the level or on a ramp
    STAIRS_UP = "stairs-up"
    STAIRS_DOWN = "stairs-down"


ACTIVITY_CODES = {activity: code for code, activity in enumerate(Activity)}  # as states and logs hold them
ESTIMATED_GAIT = "estimated_phase", "estimated_speed", "estimated_slope", "estimated_activity"  # a log's columns
STEPPING = Activity.WALKING, Activity.STAIRS_UP, Activity.STAIRS_DOWN


@dataclass(slots=True)
class Gait:
    """The gait estimator's answer.

    Attributes:
        phase: Cycles since heel strike, from 0 to 1; 0 while standing.
        speed: Forward, m/s.
        slope: Of the ground under the last step, rad, uphill positive. It is 0 on stairs, and without an IMU.
    """

    phase: float = 0.0
    speed: float = 0.0
    slope: float = 0.0
    activity: Activity = Activity.STANDING

    @property
    def numbers(self) -> tuple[float, ...]:
        """As a log's `ESTIMATED_GAIT` columns hold it."""
        return self.phase, self.speed, self.slope, ACTIVITY_CODES[self.activity]
