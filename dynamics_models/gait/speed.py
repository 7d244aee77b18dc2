"""Walking speed from how often and how far the shank swings. docs/gait.md says where the constants come from."""

from dynamics_models.compiled import Expression

AVERAGE_HEIGHT = 1.7  # m
_SPEED = 1.03  # m/s at one stride and one radian of swing a second
_UPHILL = 0.4  # per rad of slope, by which the same swing goes further
_GROWTH = 0.75  # the power of height by which it does
_STAIR_STRIDE = 0.75  # m forward


def walking_speed(period: Expression, swing: Expression, uphill: Expression = 0.0) -> Expression:
    """The average adult's, m/s, from the stride's period (s), the shank's range (rad) and any upward slope (rad)."""
    return _SPEED * swing * (1 + _UPHILL * uphill) / period**1.5


def usual_swing(period: Expression) -> Expression:
    """The shank's range (rad) to assume without an IMU."""
    return 1.36 / period**0.45


def stair_speed(period: Expression) -> Expression:
    """Forward, m/s."""
    return _STAIR_STRIDE / period


def size_of(height: float) -> float:
    """The factor on the speed of a person of this height, in m."""
    return (height / AVERAGE_HEIGHT) ** _GROWTH
