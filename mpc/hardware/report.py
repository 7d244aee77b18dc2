"""What a drive says about itself, and whether that agrees with what it was sent."""

from collections import deque
from dataclasses import dataclass

from dynamics_models.device import Motor
from mpc.hardware.errors import HardwareError

_LONGEST_STEP = 0.05  # s that one look can count for, so that a stall of the host is not blamed on a device
_LATEST_ANSWER = 0.06  # s from a command to its report: the longest delay of a usable leg, and the report's own
_SETTLING = 5.0  # time constants of the current loop
_NOISE = 0.04  # of the motor's largest current
_GAIN_ERROR = 0.25  # of the current expected
_LOW_SUPPLY = 0.7  # of the stated voltage, for a flat battery and the drive's own losses
_HOT_RESISTANCE = 1.4  # times the stated one
_ASTRAY_TIME = 0.1  # s of not following that are a fault
_FORGIVENESS = 0.5  # s of that which a second of following takes back
_SILENT_TIME = 0.1  # s without news that are a fault


@dataclass(frozen=True)
class DriveReport:
    """The drive's latest news, in this project's units and signs. Whatever it does not measure is None.

    Attributes:
        current: A.
        motor_velocity: Of the rotor, rad/s.
        motor_angle: Of the rotor, rad.
        case_temperature: °C.
        supply_voltage: V.
        fresh: Whether this arrived since the drive was last asked.
        fault: The drive's own complaint; empty if it has none.
    """

    current: float | None = None
    motor_velocity: float | None = None
    motor_angle: float | None = None
    case_temperature: float | None = None
    supply_voltage: float | None = None
    fresh: bool = True
    fault: str = ""


class Outage:
    """Times how long a device has failed without a break."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._duration = 0.0

    def update(self, failed: bool, now: float) -> float:
        """Take one look, at `now` s, and return the outage's length so far, s."""
        step = 0.0 if self._last is None else min(now - self._last, _LONGEST_STEP)
        self._last = now
        self._duration = self._duration + step if failed else 0.0
        return self._duration


def current_noise(motor: Motor) -> float:
    """The reported current, A, that cannot be told from zero."""
    return _NOISE * motor.largest_current


class DriveMonitor:
    """Raises when a drive complains, falls silent, or does not deliver the current that it is sent."""

    def __init__(self, motor: Motor) -> None:
        self._motor = motor
        self._window = _LATEST_ANSWER + _SETTLING * motor.current_lag
        self._recent: deque[tuple[float, float, float]] = deque()  # when, and the range that could flow until then
        self._silence = Outage()
        self._astray = 0.0

    def check(self, report: DriveReport, sent: float, now: float) -> None:
        """Take the report read at `now` (s), and the current (A) in force until then."""
        if report.fault:
            raise HardwareError(f"the leg was stopped, because the drive reports: {report.fault}")
        if self._silence.update(not report.fresh, now) > _SILENT_TIME:
            raise HardwareError("the leg was stopped, because the drive has gone silent: check its cable and power")
        step = min(now - self._recent[-1][0], _LONGEST_STEP) if self._recent else 0.0
        low, high = self._expected(report, sent, now)
        if report.current is None:
            return
        if low <= report.current <= high:
            self._astray = max(self._astray - _FORGIVENESS * step, 0.0)
        else:
            self._astray += step
        if self._astray > _ASTRAY_TIME and report.fresh:
            self._astray = 0.0
            raise HardwareError(
                f"the leg was stopped, because the drive does not follow: it reports {report.current:.3g} A for "
                f"{sent:.3g} A. Check its cable, its current gains, and whether it takes A or mA"
            )

    def _expected(self, report: DriveReport, sent: float, now: float) -> tuple[float, float]:
        """The range of currents, A, that a sound drive could report now."""
        motor = self._motor
        recent = self._recent
        supply = _LOW_SUPPLY * min(report.supply_voltage or motor.voltage, motor.voltage)
        back_emf = motor.torque_constant * (report.motor_velocity or 0.0)
        floor = (-supply - back_emf) / (_HOT_RESISTANCE * motor.resistance)
        ceiling = (supply - back_emf) / (_HOT_RESISTANCE * motor.resistance)
        recent.append((now, min(sent, ceiling), max(sent, floor)))
        while recent[0][0] < now - self._window:
            recent.popleft()
        low = min(entry[1] for entry in recent)
        high = max(entry[2] for entry in recent)
        noise = current_noise(motor)
        return low - noise - _GAIN_ERROR * abs(low), high + noise + _GAIN_ERROR * abs(high)
