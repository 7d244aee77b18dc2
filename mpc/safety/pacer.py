"""Turning a host's time stamps into a model's ticks."""

import math

_STALL = 3.5  # periods
_SLOW = 1.6  # periods between calls, on average, that are too slow for a model
_LONGEST = 10.0  # s that one gap can count for


def as_number(value: object) -> float:
    """`value` as a float, or NaN if it is not a number."""
    try:
        return float(value)  # type: ignore[arg-type]
    except Exception:  # whatever a driver hands over, the loop must go on
        return math.nan


class Pacer:
    """Decides which calls are ticks, and keeps a clock of its own that only runs forward.

    Attributes:
        now: Seconds since the first call.
        interval: Seconds since the last call; 0 if the stamp did not advance.
        elapsed: Seconds between the last two ticks.
        trouble: Why the latest tick's timing is unfit for a model; empty if it is fit.
    """

    def __init__(self, period: float) -> None:
        self.now = self.interval = self._assumed = self._last_tick = self._next_tick = 0.0
        self.elapsed = self._period = self._usual = period
        self.trouble = ""
        self._stamp = self._rejected = math.nan
        self._stuck = 0
        self._started = False

    def advance(self, stamp: float) -> bool:
        """Take the stamp of a call, in s, and say whether a tick is due."""
        if type(stamp) is not float:
            stamp = as_number(stamp)
        period, interval, trouble = self._period, stamp - self._stamp, ""
        if 0 < interval < _STALL * period and not self._stuck:
            self._usual += 0.2 * (interval - self._usual)
            self._stamp = stamp
        elif not self._started:
            self._started, self._stamp, self._next_tick = True, stamp, period
            return True
        else:
            interval, trouble = self._irregular(stamp, interval)
        self.interval = interval
        self.now = now = self.now + interval
        usual = self._usual
        if now + (usual if usual < period else period) / 2 < self._next_tick or now - self._last_tick < 0.3 * period:
            return False
        self.elapsed, self._last_tick = now - self._last_tick, now
        self._next_tick += period
        if self._next_tick < now + 0.6 * period:
            self._next_tick = now + 0.6 * period
        if usual > _SLOW * period and not self._stuck:
            trouble = f"the host loop is too slow for a {1 / period:g} Hz model"
            if interval > 500 * period:
                trouble += "; time may be in ms rather than s"
        self.trouble = trouble
        return True

    def _irregular(self, stamp: float, interval: float) -> tuple[float, str]:
        period = self._period
        if not 0 < interval < math.inf:
            interval = stamp - self._rejected  # positive once the host's clock runs on from a new origin
            self._stuck += 1
            if not 0 < interval < _LONGEST:
                self._rejected = stamp
                if self._stuck * self._usual < _STALL * period:
                    return 0.0, ""
                self._assumed += min(self._usual, period)
                return min(self._usual, period), "the time stamps are not advancing"
        else:
            interval = max(interval - self._assumed, 0.0)  # that much has been counted already
        calls, self._stuck, self._assumed = self._stuck + 1, 0, 0.0
        self._stamp, self._rejected = stamp, math.nan
        interval = min(interval, _LONGEST)
        self._usual += 0.2 * (min(interval / calls, _STALL * period) - self._usual)
        return interval, f"the loop stalled for {interval * 1000:.0f} ms" if interval >= _STALL * period else ""
