"""The last stage of every command: magnitude, rate and winding temperature."""

import math

from dynamics_models import Device
from mpc.limits import Limits

_COPPER = 0.0039  # rise in resistance per K
_THERMAL_STEP = 0.1  # s between updates of the temperatures


class Limiter:
    """Turns any wish into a current within the limits.

    Attributes:
        current: The last current given out, A.
        low: The lowest current to plan for, A, after derating.
        high: The highest.
        winding_temperature: As modelled, °C. It starts at ambient.
    """

    def __init__(self, limits: Limits, device: Device, period: float) -> None:
        self._device, self._period = device, period
        self.current = self._heat = self._time = 0.0
        self.winding_temperature = self._housing = device.thermal.ambient
        self._derating = 1.0
        self.set_limits(limits)

    def set_limits(self, limits: Limits) -> None:
        """Use new limits from now on. Where they exclude the present current, magnitude wins over rate."""
        self._low, self._high = limits.currents(self._device)
        self.limits, self.rate = limits, float(limits.max_current_rate)
        self.low, self.high = self._low * self._derating, self._high * self._derating
        self.current = min(max(self.current, self._low), self._high)

    def limit(self, wanted: float, interval: float) -> float:
        """The allowed current nearest to `wanted`, `interval` seconds after the last. NaN counts as zero."""
        if not self.low <= wanted <= self.high:
            wanted = self.low if wanted < self.low else self.high if wanted > self.high else 0.0
        last = self.current
        step = self.rate * (interval if interval < self._period else self._period)  # a stall earns no jump
        self.current = last + step if wanted > last + step else last - step if wanted < last - step else wanted
        return self.current

    def heat(self, current: float, interval: float) -> None:
        """Account for `current` (A) having flowed for `interval` seconds."""
        self._heat += current * current * interval
        self._time += interval
        if self._time < _THERMAL_STEP:
            return
        thermal, time = self._device.thermal, self._time
        resistance = self._device.motor.resistance * (1 + _COPPER * (self.winding_temperature - thermal.ambient))
        power = resistance * self._heat / time
        rise = self.winding_temperature - self._housing
        rise -= (power * thermal.winding_resistance - rise) * math.expm1(-time / thermal.winding_time)
        settled = thermal.ambient + power * thermal.housing_resistance
        self._housing -= (settled - self._housing) * math.expm1(-time / thermal.housing_time)
        self.winding_temperature = min(self._housing + rise, 2 * thermal.limit)
        headroom = (thermal.limit - self.winding_temperature) / (thermal.limit - thermal.derate_from)
        self._derating = min(max(headroom, 0.0), 1.0)
        self.low, self.high = self._low * self._derating, self._high * self._derating
        self._heat = self._time = 0.0
