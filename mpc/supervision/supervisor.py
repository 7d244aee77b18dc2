"""The one mechanism that turns residuals into faults, and faults into barred rungs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import casadi as ca

from dynamics_models.compiled import Expression, clip, is_finite
from dynamics_models.signals import IMU
from mpc.supervision.checks import CHECKS, Check, Response, sample_checks

_LOAD_CELL = "grf_prosthesis"
_STAND_INS = {"imu cannot stand in": IMU, "phase cannot stand in": ("gait_phase",)}  # by check, its signals
_FORGIVING = 0.25  # pace at which time below a threshold is taken off
_BETWEEN = 0.1  # s of quiet that part two bouts of a sensor's trouble
_LONG_AGO = 1e9  # s
_PASSIVE_SETTLE = 0.05  # s of sound sensors before the passive foot returns


class Level(IntEnum):
    """The rungs above the ramp to zero, highest first."""

    FIRST = 0
    SECOND = 1
    LAST_PLAN = 2
    PASSIVE = 3


@dataclass(frozen=True)
class Needs:
    """What a rung depends on.

    Attributes:
        signals: The sensors that it cannot do without.
        settle: Seconds of sound input that it needs before it may serve again.
    """

    signals: tuple[str, ...]
    settle: float


@dataclass
class Alarm:
    """The state of one check. Times are in s.

    Attributes:
        count: Time above the threshold, toward the debounce.
        quiet: Since it last tripped.
    """

    count: Expression = 0.0
    quiet: Expression = _LONG_AGO
    hold: Expression = 0.0


Alarms = dict[str, Alarm]


@dataclass(frozen=True)
class Supervisor:
    """The table for one controller, which screens these signals and whose one or two rungs have these needs."""

    signals: tuple[str, ...]
    rungs: tuple[Needs, ...]

    @cached_property
    def checks(self) -> dict[str, Check]:
        """By name."""
        return {name: check for signal in self.signals for name, check in sample_checks(signal).items()} | CHECKS

    def first(self) -> Alarms:
        """Before the first tick. A sensor that has never been heard cannot be bridged."""
        unheard = {name for name in self.checks if name.endswith("unusable")} | {"blind"}
        return {name: Alarm(count=check.debounce * (name in unheard)) for name, check in self.checks.items()}

    def supervised(self, alarms: Alarms, residuals: Mapping[str, Expression], elapsed: Expression) -> Alarms:
        """Take this tick's residuals for some of the checks."""
        return {
            name: _debounced(self.checks[name], alarm, residuals[name], elapsed) if name in residuals else alarm
            for name, alarm in alarms.items()
        }

    def distrusted(self, alarms: Alarms) -> dict[str, Expression]:
        """For each signal, whether it is left out although its latest reading may look sound."""
        out = {name: tripped(alarms[f"{name} unusable"]) for name in self.signals}
        both = out["ankle_angle"] * out["motor_velocity"]  # then a doubtful sensor is better than none
        out |= {name: out[name] * (1 - both) for name in ("ankle_angle", "motor_velocity")}
        for name in "unloaded torque", "torque disagrees", "imu at odds":
            out[CHECKS[name].signal] = ca.fmax(out[CHECKS[name].signal], tripped(alarms[name]))
        return out

    def barred(self, alarms: Alarms, weighs: Expression) -> list[Expression]:
        """For each `Level`, whether it may not serve. `weighs` is whether the preview stands in for the load cell."""
        bars: list[list[Expression]] = [[0] for _ in Level]
        for name, alarm in alarms.items():
            for level, settle in self._settling(self.checks[name]).items():
                bars[level].append(tripped(alarm, settle) * self._matters(name, weighs))
        return [_any(each) for each in bars]

    def unweighed(
        self, alarms: Alarms, weighs: Expression, heard: Mapping[str, Expression], clean: Mapping[str, Expression]
    ) -> dict[str, Expression]:
        """The residuals of the checks on what stands in for the load cell, given `Screen`'s two fields."""
        needed = (1 - weighs) * _any(tripped(alarms[name]) for name in self.checks if self._excused(name))
        return {
            name: needed * _any(heard[each] for each in signals) * (1 - is_finite(sum(clean[each] for each in signals)))
            for name, signals in _STAND_INS.items()
        }

    def impaired(self, alarms: Alarms, heard: Mapping[str, Expression]) -> dict[str, Expression]:
        """By check, whether it has tripped on a load cell or an IMU that the leg has had.

        The one stands in for the other, so no rung may be barred; but the gait is then less well known.
        """
        fitted = dict.fromkeys(IMU, _any(heard[name] for name in IMU))  # a leg that has given either should give both
        fitted |= {name: heard[name] for name in {_LOAD_CELL} & set(self.rungs[-1].signals)}
        return {
            name: fitted[check.signal] * tripped(alarms[name], self.rungs[-1].settle)
            for name, check in self.checks.items()
            if check.signal in fitted and check.response is Response.SENSOR and name not in _STAND_INS
        }

    def active(self, alarms: Alarms, weighs: Expression, heard: Mapping[str, Expression]) -> Expression:
        """For each check, whether it is a reason for the status. A stand-in's failure is not put on an absent cell."""
        active = self.impaired(alarms, heard)
        for name, alarm in alarms.items():
            settling = self._settling(self.checks[name]).values()
            barring = tripped(alarm, max(settling)) * self._matters(name, weighs) if settling else 0
            active[name] = ca.fmax(active.get(name, 0), barring)
        active[f"{_LOAD_CELL} unusable"] *= ca.logic_or(
            heard[_LOAD_CELL], 1 - _any(active[name] for name in _STAND_INS)
        )
        return ca.vertcat(*(active[name] for name in alarms))

    def _matters(self, name: str, weighs: Expression) -> Expression:
        return 1 - weighs if self._excused(name) else 1

    def _excused(self, name: str) -> bool:
        """Whether a stand-in makes up for this check. Not for an offset: that load cell is still being read."""
        return self.checks[name].signal == _LOAD_CELL and name not in ("offset", *_STAND_INS)

    def _settling(self, check: Check) -> dict[Level, float]:
        """The levels that a check bars, with the seconds that each then waits."""
        waits = {Level(index): rung.settle for index, rung in enumerate(self.rungs)}
        waits |= {Level.LAST_PLAN: self.rungs[-1].settle, Level.PASSIVE: _PASSIVE_SETTLE}
        needs = {Level(index): rung.signals for index, rung in enumerate(self.rungs)}
        needs[Level.LAST_PLAN] = self.rungs[-1].signals
        levels = {
            Response.SENSOR: [level for level, signals in needs.items() if check.signal in signals],
            Response.FIRST: [Level.FIRST],
            Response.SECOND: [Level.SECOND],
            Response.PASSIVE: list(needs),
            Response.OFF: list(waits),
        }[check.response]
        return {level: waits[level] * check.settles for level in levels if level in waits}


def _any(flags: Iterable[Expression]) -> Expression:
    return ca.mmax(ca.vertcat(*flags))


def tripped(alarm: Alarm, settle: float = 0.0) -> Expression:
    """Whether a check is tripped, or was within the last `settle` seconds."""
    return alarm.quiet <= alarm.hold + max(settle - 1e-9, 0.0)


def _debounced(check: Check, alarm: Alarm, residual: Expression, elapsed: Expression) -> Alarm:
    exceeded = check.exceeded(residual)
    count = alarm.count + elapsed * ca.if_else(exceeded, 1, -_FORGIVING)
    trips = exceeded * (count >= check.debounce)
    hold = check.hold
    if check.relapse:
        longer = ca.fmin(check.escalation * alarm.hold, check.longest)
        anew = ca.if_else(alarm.quiet < alarm.hold + check.relapse, longer, check.hold)
        hold = ca.if_else(trips * (alarm.quiet + elapsed > alarm.hold + _BETWEEN * check.settles), anew, alarm.hold)
    return Alarm(clip(count, 0, check.debounce), ca.if_else(trips, 0, alarm.quiet + elapsed), hold)
