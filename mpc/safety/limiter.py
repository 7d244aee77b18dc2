"""The last stage of every command: magnitude, rate, winding temperature, and the ramp to zero."""

import math
from dataclasses import dataclass

from dynamics_models import Device
from mpc.limits import Limits
from mpc.safety.pacer import as_number

_COPPER = 0.0039  # rise in resistance per K
_THERMAL_STEP = 0.1  # s between updates of the temperatures
_COLDEST = 0.0  # °C; a reading must be above it, since drivers answer 0 when they have none
_HOTTEST = 280.0  # °C; a reading must be below it, as one in kelvin is not


@dataclass(frozen=True)
class Ramp:
    """A straight line from a current to zero.

    Attributes:
        start: A.
        duration: s.
    """

    start: float
    duration: float

    def at(self, elapsed: float) -> float:
        """The current, A, `elapsed` seconds along it."""
        left = 1 - elapsed / self.duration
        return self.start * left if left > 1e-9 else 0.0


class Winding:
    """The winding's temperature, as a quick rise above a slow housing. It starts at ambient.

    Attributes:
        temperature: °C.
        derating: The share of the current limits that it allows.
    """

    def __init__(self, device: Device) -> None:
        self._thermal = thermal = device.thermal
        stated_at = device.motor.resistance_temperature
        self._stated_at = thermal.ambient if stated_at is None else stated_at
        self._resistance = device.motor.resistance
        self._rise = 0.0
        self._housing = thermal.ambient
        self._case = -math.inf
        self._update()

    def heat(self, mean_square: float, duration: float) -> None:
        """Account for a current of this mean square (A²) having flowed for `duration` seconds."""
        thermal = self._thermal
        power = mean_square * self._resistance * (1 + _COPPER * (self.temperature - self._stated_at))
        self._rise -= (power * thermal.winding_resistance - self._rise) * math.expm1(-duration / thermal.winding_time)
        settled = thermal.ambient + power * thermal.housing_resistance
        self._housing -= (settled - self._housing) * math.expm1(-duration / thermal.housing_time)
        self._update()

    def measure(self, temperature: float) -> None:
        """Take the winding's temperature, °C. Heat of unknown origin goes to the housing, which keeps it longest."""
        self._housing = temperature - self._rise
        self._case = -math.inf
        self._update()

    def measure_case(self, temperature: float) -> None:
        """Take the case's temperature, °C. It only counts upward, since its sensor may sit far from the winding."""
        self._case = temperature
        self._update()

    def _update(self) -> None:
        thermal = self._thermal
        self.temperature = min(max(self._housing, self._case) + self._rise, 2 * thermal.limit)
        headroom = (thermal.limit - self.temperature) / (thermal.limit - thermal.derate_from)
        self.derating = min(max(headroom, 0.0), 1.0)


class Limiter:
    """Turns any wish into a current within the limits.

    Attributes:
        current: The last current given out, A.
        low: The lowest current to plan for, A, after derating.
        high: The highest.
    """

    def __init__(self, limits: Limits, device: Device, period: float) -> None:
        self._device, self._period = device, period
        self.current = self._heat = self._time = 0.0
        self._winding = Winding(device)
        self.set_limits(limits)

    @property
    def winding_temperature(self) -> float:
        """As last measured, and modelled from there, °C."""
        return self._winding.temperature

    def set_limits(self, limits: Limits) -> None:
        """Use new limits from now on. Where they exclude the present current, magnitude wins over rate."""
        self._low, self._high = limits.currents(self._device)
        self.limits, self.rate = limits, float(limits.max_current_rate)
        self._derate()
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
        if self._time >= _THERMAL_STEP:
            self._winding.heat(self._heat / self._time, self._time)
            self._heat = self._time = 0.0
            self._derate()

    def measure(self, reading: object) -> None:
        """Take a reading of the winding's temperature, °C. A missing or implausible one is ignored."""
        if reading is not None and _COLDEST < (temperature := as_number(reading)) < _HOTTEST:
            self._winding.measure(temperature)
            self._derate()

    def measure_case(self, reading: object) -> None:
        """Like `measure`, for the motor's case."""
        if reading is not None and _COLDEST < (temperature := as_number(reading)) < _HOTTEST:
            self._winding.measure_case(temperature)
            self._derate()

    def _derate(self) -> None:
        self.low = self._low * self._winding.derating
        self.high = self._high * self._winding.derating
