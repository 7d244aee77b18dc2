"""The shank's angle and velocity from `opensourceleg`'s `LordMicrostrainIMU`."""

import math
from collections.abc import Callable
from typing import Any

AXES = {"x": ("roll", "vel_x"), "y": ("pitch", "vel_y")}
_STALE = 0.025  # s for which the last packet may stand in for a new one


class Shank:
    """It sets the driver to give its newest packet at once. By default that waits up to 0.5 s, and gives the oldest.

    Args:
        axis: The IMU's axis that is parallel to the ankle's.
        sign: -1 if its angle falls as the foot swings forward.
        zero: Its angle with the shank upright, rad.
    """

    def __init__(self, imu: Any, axis: str, sign: int, zero: float, clock: Callable[[], float]) -> None:
        imu.set_update_timeout(0)
        imu.set_max_packets(0)  # all that have come
        self._imu = imu
        self._names = AXES[axis]
        self._sign = sign
        self._zero = zero
        self._clock = clock
        self._heard_at = -math.inf

    def read(self) -> tuple[float, float]:
        """In rad and rad/s. Raises if no packet has come lately."""
        try:
            self._imu.update()
            self._heard_at = self._clock()
        except IndexError:  # the driver's answer to there being no packet
            if self._clock() - self._heard_at > _STALE:
                raise TimeoutError("it sends no packets") from None
        angle, velocity = (getattr(self._imu, name) for name in self._names)
        return self._sign * math.remainder(angle - self._zero, math.tau), self._sign * velocity
