"""The supervisor's table: for each residual, its threshold, its debounce and the response."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from dynamics_models.compiled import Expression
from dynamics_models.signals import IMU
from mpc.command import Fault
from mpc.supervision.pace import STALL

BRIDGE = 0.035  # s for which the estimator and the last value stand in for a sensor
UNLOADED = 0.05  # body weights below which a foot is in the air
_VERDICT = 0.025  # s for which the motor's velocity is left out before it is named, since it is blamed on a presumption
_OTHER_FOOT_HOLD = 1.0  # s; it outlasts a swing, since a wrong force mistimes push-off and the phase can do without


class Response(Enum):
    """Which rungs a tripped check takes away."""

    SENSOR = auto()  # those that need its signal
    FIRST = auto()  # the chosen model, optimizer or law
    SECOND = auto()  # the analytical fallback
    PASSIVE = auto()  # all but the passive foot
    OFF = auto()  # all


@dataclass(frozen=True)
class Check:
    """One row of the table.

    Attributes:
        threshold: Above which the residual counts, in the residual's own unit. 0.5 is for one that is 0 or 1.
        debounce: Seconds above it that trip the check. Time below it is taken off at a quarter of the pace.
        wording: Of the reason. `{detail}` is filled in when the check trips.
        hold: Seconds for which it stays tripped afterward.
        settles: Whether a rung then also waits for its history to refill.
        relapse: Tripping again within so many seconds of clearing multiplies the hold by `escalation`, to `longest`.
        signal: The one that it is about.
    """

    fault: Fault | None
    response: Response
    threshold: float
    debounce: float
    wording: str
    hold: float = 0.0
    settles: bool = True
    relapse: float = 0.0
    escalation: float = 2.0
    longest: float = 10.0
    signal: str = ""

    def exceeded(self, residual: Expression) -> Expression:
        """Whether this residual counts. NaN does."""
        return 1 - (residual <= self.threshold)


def fault_of(signal: str) -> Fault:
    """The one that names this signal's sensor."""
    named = {fault.value: fault for fault in Fault} | dict.fromkeys(IMU, Fault.IMU)
    return named.get(signal, Fault.OTHER_SENSOR)


def _sensor(signal: str, threshold: float, debounce: float, wording: str, hold: float = 0.0) -> Check:
    return Check(fault_of(signal), Response.SENSOR, threshold, debounce, f"{signal} {wording}", hold, signal=signal)


def _stand_in(fault: Fault, wording: str) -> Check:
    """The load cell is out, and what stands in for it has failed too.

    The hold outlasts the fade to the passive foot: a rung that returned sooner would carry push-off into swing.
    """
    wording += ", and no load cell works"
    return Check(fault, Response.SENSOR, 0.5, 0.0, wording, 0.1, False, signal="grf_prosthesis")


def sample_checks(signal: str) -> dict[str, Check]:
    """The checks that every sensor has. `screen` gives their residuals."""
    # One that comes and goes, as a flipped load cell does with each swing, is soon left out for good.
    unusable = _sensor(signal, 0.5, BRIDGE, "{detail}", _OTHER_FOOT_HOLD if signal == "grf_intact" else 0.02)
    unfamiliar = f"{signal} is far outside the model's training data{{detail}}"
    return {
        f"{signal} unusable": replace(unusable, relapse=1.5, escalation=6.0, longest=2.0),
        f"{signal} frozen": _sensor(signal, 0.5, BRIDGE, "is frozen"),
        f"{signal} unfamiliar": Check(Fault.UNFAMILIAR, Response.FIRST, 0.5, BRIDGE, unfamiliar, signal=signal),
    }


def rung_checks(rung: str, response: Response) -> dict[str, Check]:
    """The checks on what one rung gives."""
    missed = "the deadline was missed{detail}"
    wrong = "the model's forecasts of the ankle angle are persistently wrong"
    return {
        f"{rung} failed": Check(Fault.SOLVE, response, 0.5, 0.0, "{detail}", 0.3, False, relapse=1.0),
        # One hiccup of the operating system costs one tick, which the last plan serves.
        f"{rung} late": Check(Fault.DEADLINE, response, 0.5, 0.0, missed, 0.004, False, relapse=0.1),
        # The forecast's miss over its tolerance.
        f"{rung} wrong": Check(Fault.FORECAST, response, 1.0, 0.25, wrong, 0.3, False, relapse=1.0),
    }


_REVERSED = (
    "the ankle accelerates against the current: the sign of the current, or of both ankle sensors, may be flipped"
)

CHECKS = {
    "starting": Check(Fault.STARTING, Response.PASSIVE, 0.5, 0.0, "the history is still filling"),
    "held": Check(Fault.HELD, Response.PASSIVE, 0.5, 0.0, "{detail}"),
    "stopped": Check(Fault.STOPPED, Response.OFF, 0.5, 0.0, "{detail}"),
    "reference": Check(Fault.REFERENCE, Response.PASSIVE, 0.5, 0.0, "the reference failed with {detail}"),
    # In periods: the mean interval between calls, and the last.
    "slow": Check(Fault.CLOCK, Response.PASSIVE, 1.6, 0.0, "the host loop is too slow for a {detail}"),
    "stall": Check(Fault.CLOCK, Response.PASSIVE, STALL, 0.0, "the loop stalled{detail}"),
    "stuck": Check(Fault.CLOCK, Response.PASSIVE, 0.5, 0.0, "the time stamps are not advancing"),
    # A reported current over the motor's largest.
    "current": Check(Fault.CURRENT, Response.PASSIVE, 2.0, BRIDGE, "{detail}"),
    # Neither ankle sensor is believed. Their own checks say why.
    "blind": Check(None, Response.OFF, 0.5, BRIDGE, ""),
    "ankle_angle disagrees": _sensor("ankle_angle", 0.5, 0.0, "disagrees with motor_velocity{detail}"),
    "motor_velocity disagrees": _sensor("motor_velocity", 0.5, _VERDICT, "disagrees with ankle_angle{detail}"),
    # rad by which the one has lately moved further than the other says. The hold outlasts a stride.
    "imu at odds": _sensor("shank_angle", 0.25, 0.0, "disagrees with shank_velocity in sign, unit or axis", 1.2),
    "imu cannot stand in": _stand_in(Fault.IMU, "the IMU is out"),
    "phase cannot stand in": _stand_in(Fault.GAIT_PHASE, "gait_phase is missing or not from 0 to 1"),
    # Nm/kg with no load, beyond what an uncertain motor explains. The hold outlasts a swing.
    "unloaded torque": _sensor("grf_prosthesis", 0.3, 0.05, "shows no load, yet the ankle carries torque", 0.7),
    # Body weights in swing. Any less is taken out as an offset.
    "offset": _sensor("grf_prosthesis", 0.3, 0.15, "has too large an offset; zero the load cell{detail}", 1.5),
    # Nm/kg between the torque sensor and the drivetrain's balance, beyond what an uncertain motor explains.
    "torque disagrees": _sensor("ankle_torque", 0.4, 0.05, "disagrees with the motor's current", 0.7),
    # How many times better a backward motor explains the answer to quick changes than any forward one.
    "reversed": Check(
        Fault.REVERSED, Response.OFF, 3.0, 0.1, _REVERSED, 0.5, relapse=10.0, escalation=1e9, longest=math.inf
    ),
    **rung_checks("first", Response.FIRST),
    **rung_checks("second", Response.SECOND),
}
