"""The last stage of every command: magnitude, rate, winding temperature, and the ramp to zero."""

import math
from dataclasses import dataclass, replace

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression, clip
from dynamics_models.machine import Machine
from mpc.limits import Limits
from mpc.observation import as_number

_COPPER = 0.0039  # rise in resistance per K
_COLDEST = 0.0  # °C; a reading must be above it, since drivers answer 0 when they have none
_HOTTEST = 280.0  # °C; a reading must be below it, as one in kelvin is not


def ramped(start: Expression, elapsed: Expression, duration: Expression) -> Expression:
    """The current (A) `elapsed` seconds along a straight line that falls from `start` to zero in `duration`."""
    left = 1 - elapsed / duration
    return start * left * (left > 1e-9) + 0.0


@dataclass
class Allowed:
    """`Limits` on one device: currents in A, their rate in A/s, and the soft limits in rad."""

    low: Expression = 0.0
    high: Expression = 0.0
    rate: Expression = 0.0
    low_angle: Expression = 0.0
    high_angle: Expression = 0.0

    @classmethod
    def of(cls, limits: Limits, device: Device) -> Allowed:
        """As numbers."""
        return cls(*limits.currents(device), limits.max_current_rate, *limits.angles(device))


@dataclass
class Winding:
    """The winding's heat, as a quick rise above a slow housing. Temperatures are in °C.

    Attributes:
        case: The last reading of the motor's case. It only counts upward, as its sensor may sit far from the winding.
        derating: The share of the current limits that the temperature allows.
    """

    temperature: Expression
    housing: Expression
    rise: Expression = 0.0
    case: Expression = 0.0
    derating: Expression = 1.0

    @classmethod
    def cold(cls, device: Device) -> Winding:
        """At ambient."""
        return cls(device.thermal.ambient, device.thermal.ambient, case=device.thermal.ambient)


def heated(
    device: Device,
    state: Winding,
    current: Expression,
    interval: Expression,
    reading: Expression,
    case_reading: Expression = math.nan,
) -> Winding:
    """After `current` (A) has flowed for `interval` seconds. An implausible reading, such as NaN, is ignored."""
    thermal = device.thermal
    motor = device.motor
    stated_at = thermal.ambient if motor.resistance_temperature is None else motor.resistance_temperature
    power = current**2 * motor.resistance * (1 + _COPPER * (state.temperature - stated_at))
    rise = _settling(state.rise, power * thermal.winding_resistance, interval / thermal.winding_time)
    settled = thermal.ambient + power * thermal.housing_resistance
    housing = _settling(state.housing, settled, interval / thermal.housing_time)
    case = ca.if_else(_plausible(case_reading), case_reading, state.case)
    # Heat of unknown origin goes to the housing, which keeps it longest.
    housing = ca.if_else(_plausible(reading), reading - rise, housing)
    case = ca.if_else(_plausible(reading), -_HOTTEST, case)
    temperature = ca.fmin(ca.fmax(housing, case) + rise, 2 * thermal.limit)
    headroom = (thermal.limit - temperature) / (thermal.limit - thermal.derate_from)
    return Winding(temperature, housing, rise, case, clip(headroom, 0, 1))


def limited(
    period: float, allowed: Allowed, derating: Expression, last: Expression, wanted: Expression, interval: Expression
) -> Expression:
    """The allowed current nearest to `wanted`, `interval` seconds after `last`. NaN counts as zero.

    Where new limits exclude the last current, magnitude wins over rate. A stall earns no jump.
    """
    wanted = clip(ca.if_else(wanted <= math.inf, wanted, 0), derating * allowed.low, derating * allowed.high)
    last = clip(last, allowed.low, allowed.high)
    step = allowed.rate * ca.fmin(interval, period)
    return clip(wanted, last - step, last + step)


def _settling(value: Expression, goal: Expression, time_constants: Expression) -> Expression:
    return value - (goal - value) * ca.expm1(-time_constants)


def _plausible(reading: Expression) -> Expression:
    return (reading > _COLDEST) * (reading < _HOTTEST)


@dataclass
class _Alone:
    allowed: Allowed
    winding: Winding
    current: Expression = 0.0
    given: Expression = 0.0
    interval: Expression = 0.0
    reading: Expression = math.nan
    case_reading: Expression = math.nan


class Limiter:
    """The same stage on its own, for a wrapper, a hardware adapter or a simulation."""

    def __init__(self, limits: Limits, device: Device, period: float) -> None:
        self._device = device
        self._machine = Machine(
            _Alone(Allowed(), Winding.cold(device)), {"limit": _limit, "heat": _heat}, device, period
        )
        self.set_limits(limits)

    @property
    def current(self) -> float:
        """The last one given out, A."""
        return self._machine.state.current

    @current.setter
    def current(self, current: float) -> None:
        self._machine.state.current = current

    @property
    def winding_temperature(self) -> float:
        """As last measured, and modelled from there, °C."""
        return self._machine.state.winding.temperature

    def set_limits(self, limits: Limits) -> None:
        """Use new limits from now on."""
        self._machine.state.allowed = Allowed.of(limits, self._device)
        self.angles = limits.angles(self._device)
        self.limits = limits

    def limit(self, wanted: float, interval: float) -> float:
        """The allowed current nearest to `wanted`, `interval` seconds after the last."""
        state = self._machine.state
        state.given = wanted
        state.interval = interval
        self._machine.run["limit"]()
        return state.current

    def heat(self, current: float, interval: float, reading: object = None, case_reading: object = None) -> None:
        """Account for `current` (A) over `interval` seconds, and for any reading of the winding or case, °C."""
        state = self._machine.state
        state.given = current
        state.interval = interval
        state.reading = as_number(reading)
        state.case_reading = as_number(case_reading)
        self._machine.run["heat"]()


def _limit(device: Device, period: float, s: _Alone) -> _Alone:
    return replace(s, current=limited(period, s.allowed, s.winding.derating, s.current, s.given, s.interval))


def _heat(device: Device, period: float, s: _Alone) -> _Alone:
    return replace(s, winding=heated(device, s.winding, s.given, s.interval, s.reading, s.case_reading))
