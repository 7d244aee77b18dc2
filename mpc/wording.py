"""Putting tripped checks into words, with the likely cause where a value shows one."""

import math
from collections.abc import Mapping

from dynamics_models.signals import UNITS
from mpc.command import Fault
from mpc.observation import Observation
from mpc.supervision.screen import bounds_of
from mpc.tick import Design, Tick

_CAUSES = (  # ankle speed by the encoder over that by the motor
    (-1.0, "the sign of one may be flipped"),
    (math.degrees(1), "ankle_angle may be in degrees, or motor_velocity may be the joint's rather than the rotor's"),
    (math.radians(1), "motor_velocity may be in degrees/s"),
    (math.tau / 60, "motor_velocity may be in rpm"),
)
_MILLI = 500.0  # times too large that suggests a unit in thousandths


def likely_cause(ratio: float) -> str:
    """The slip that would make the encoder show `ratio` times the motor's motion; empty if none would."""
    return next((cause for factor, cause in _CAUSES if 0.6 < ratio / factor < 1.6), "")


class Wording:
    """The faults of a controller and their reason.

    Attributes:
        details: By check, what is known of it. The controller sets those that only it can know.
    """

    def __init__(self, details: dict[str, str]) -> None:
        self.details = details

    def of(self, design: Design, tick: Tick, observation: Observation) -> tuple[frozenset[Fault], str]:
        """The faults that bar a rung now, and their wording."""
        checks = design.supervisor.checks
        names = [name for name, active in zip(checks, tick.active.tolist()) if active and checks[name].fault]
        for name in names:
            if tick.alarms[name].quiet == 0:
                self.details[name] = _detail(name, design, tick, observation, self.details)
        reasons = (checks[name].wording.format(detail=self.details.get(name, "")) for name in names)
        return frozenset(filter(None, (checks[name].fault for name in names))), "; ".join(dict.fromkeys(reasons))


def _detail(name: str, design: Design, tick: Tick, observation: Observation, known: Mapping[str, str]) -> str:
    signal = design.supervisor.checks[name].signal
    period = design.shape.period
    if name.endswith("unusable"):
        return "is missing" if getattr(observation, signal, None) is None else _unusable(signal, design, tick)
    if name.endswith("unfamiliar"):
        return f" ({tick.screen.sensors[signal].value:.4g})"
    if name.endswith(" disagrees") and signal != "ankle_torque":
        agreement = tick.screen.agreement
        cause = likely_cause(agreement.cross / (agreement.square + 1e-12))
        return f"; {cause}" if cause else known.get(name, "")
    if name == "offset":
        excess = tick.memory.estimator.zeros[signal].excess * tick.memory.wearing.mass
        return f" ({excess:.0f} kg in swing)"
    if name == "stall":
        return f" ({tick.pace.interval * 1000:.0f} ms)"
    if name == "slow":
        return f"{1 / period:g} Hz model" + "; time may be in ms rather than s" * (tick.pace.interval > _MILLI * period)
    if name == "current":
        return _current(design, tick) or known.get(name, "a reported current is implausible")
    return known.get(name, "")


def _unusable(signal: str, design: Design, tick: Tick) -> str:
    sensor = tick.screen.sensors[signal]
    bounds = bounds_of(signal, design.device, tick.memory.wearing.mass)
    value = sensor.raw
    if not math.isfinite(value):
        return "is not a finite number"
    if bounds.low <= value <= bounds.high:
        return f"jumped (from {sensor.value:.4g} to {value:.4g})"
    cause = ""
    if signal.endswith("angle") and bounds.low <= math.radians(value) <= bounds.high:
        cause = "; it may be in degrees rather than rad"
    elif signal.startswith("grf") and 0 < -value <= bounds.high:
        cause = "; its sign may be flipped, upward is positive"
    elif signal == "motor_velocity" and abs(value) < 60 * bounds.high:
        cause = "; it may be in rpm or degrees/s rather than rad/s"
    return f"is implausible ({value:.4g} {UNITS.get(signal, '')}){cause}"


def _current(design: Design, tick: Tick) -> str:
    check = design.supervisor.checks["current"]
    largest = design.device.motor.largest_current
    for name, given in ("applied_current", tick.call.applied), ("sent_current", tick.call.sent):
        if given.believed and check.exceeded(abs(given.value) / largest):
            hint = "; it may be in mA rather than A" * (abs(given.value) < 1000 * check.threshold * largest)
            return f"{name} is implausible ({given.value:.4g}){hint}"
    return ""
