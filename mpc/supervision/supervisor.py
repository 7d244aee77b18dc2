"""The one mechanism that turns residuals into faults, and faults into barred rungs."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.signals import IMU
from mpc.supervision.checks import CHECKS, Check, Response, sample_checks

_LOAD_CELL = "grf_prosthesis"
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
        return [ca.mmax(ca.vertcat(*each)) for each in bars]

    def unweighed(self, alarms: Alarms, weighs: Expression, heard: Mapping[str, Expression]) -> Expression:
        """The residual of the check of that name."""
        out = ca.mmax(ca.vertcat(*(tripped(alarms[name]) for name in self.checks if self._excused(name))))
        return out * (1 - weighs) * ca.mmax(ca.vertcat(*_stand_ins(heard).values()))

    def impaired(self, alarms: Alarms, heard: Mapping[str, Expression]) -> dict[str, Expression]:
        """By check, whether it has tripped on a load cell or an IMU that the leg has had.

        The one stands in for the other, so no rung may be barred; but the gait is then less well known.
        """
        fitted = _imu_fitted(heard) | {name: heard[name] for name in {_LOAD_CELL} & set(self.rungs[-1].signals)}
        return {
            name: fitted[check.signal] * tripped(alarms[name], self.rungs[-1].settle)
            for name, check in self.checks.items()
            if check.signal in fitted and check.response is Response.SENSOR and check.fault
        }

    def active(self, alarms: Alarms, weighs: Expression, heard: Mapping[str, Expression]) -> Expression:
        """For each check, whether it is a reason for the status.

        The load cell and its stand-ins bar a rung together. Of those, the ones that the leg has ever had are named.
        """
        active = {}
        for name, alarm in alarms.items():
            settling = self._settling(self.checks[name]).values()
            active[name] = tripped(alarm, max(settling)) * self._matters(name, weighs) if settling else 0
        missing = f"{_LOAD_CELL} unusable"
        active[missing] = ca.fmax(active[missing], active["unweighed"])
        fitted = _stand_ins(heard)
        lost = {
            name: active[missing] * fitted[check.signal] * tripped(alarms[name])
            for name, check in self.checks.items()
            if check.signal in fitted and check.response is Response.SENSOR
        }
        unexplained = active[missing] * (1 - heard[_LOAD_CELL]) * (1 - ca.mmax(ca.vertcat(*lost.values())))
        for signal in "shank_angle", "gait_phase":  # a stand-in that misses a sample, or has only just come back
            lost[f"{signal} unusable"] += unexplained * fitted[signal]
        active[missing] *= ca.logic_or(heard[_LOAD_CELL], 1 - ca.mmax(ca.vertcat(*lost.values())))
        for name, each in (*lost.items(), *self.impaired(alarms, heard).items()):
            active[name] = ca.fmax(active[name], each)
        return ca.vertcat(*active.values())

    def _matters(self, name: str, weighs: Expression) -> Expression:
        return 1 - weighs if self._excused(name) else 1

    def _excused(self, name: str) -> bool:
        """Whether a stand-in makes up for this check. Not for an offset: that load cell is still being read."""
        return self.checks[name].signal == _LOAD_CELL and name not in ("offset", "unweighed")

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


def _imu_fitted(heard: Mapping[str, Expression]) -> dict[str, Expression]:
    """A leg that has given either of the two signals should give both."""
    return dict.fromkeys(IMU, ca.fmax(*(heard[name] for name in IMU)))


def _stand_ins(heard: Mapping[str, Expression]) -> dict[str, Expression]:
    """By signal that can stand in for the load cell, whether the leg has it."""
    return _imu_fitted(heard) | {"gait_phase": heard["gait_phase"]}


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
