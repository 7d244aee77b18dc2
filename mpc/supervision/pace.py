"""The first stage: turning a host's time stamps into a model's ticks."""

import math
from dataclasses import dataclass, replace

import casadi as ca

from dynamics_models.compiled import Expression, is_finite
from dynamics_models.machine import Machine
from dynamics_models.records import select
from mpc.observation import as_number

STALL = 3.5  # periods
_LONGEST = 10.0  # s that one gap can count for
_AVERAGING = 0.2  # weight of the newest interval in the usual one
_SOONEST, _CATCH_UP = 0.3, 0.6  # periods after a tick before which the next cannot come, and is not planned


@dataclass(frozen=True)
class Pace:
    """A clock that only runs forward. Times are in s.

    Attributes:
        now: Since the first call.
        interval: Since the last call; 0 if the stamp did not advance.
        elapsed: Between the last two ticks.
        usual: The mean interval.
        due: Whether this call is a tick.
        stamp: The last one accepted.
        rejected: The last one that was not; NaN after an accepted one.
        stuck: Calls since the stamp last advanced.
        assumed: Time that has been counted during those.
    """

    usual: Expression
    elapsed: Expression
    now: Expression = 0.0
    interval: Expression = 0.0
    due: Expression = 0.0
    stamp: Expression = math.nan
    rejected: Expression = math.nan
    stuck: Expression = 0.0
    assumed: Expression = 0.0
    last_tick: Expression = 0.0
    next_tick: Expression = 0.0

    @classmethod
    def first(cls, period: float) -> Pace:
        """Before any call."""
        return cls(period, period)


def paced(period: float, state: Pace, stamp: Expression) -> Pace:
    """Take the stamp of a call."""
    later = _clocked(period, state, stamp)
    now = state.now + later.interval
    due = (now + ca.fmin(later.usual, period) / 2 >= state.next_tick) * (now - state.last_tick >= _SOONEST * period)
    waiting = replace(later, now=now, due=due)
    next_tick = ca.fmax(state.next_tick + period, now + _CATCH_UP * period)
    ticking = replace(waiting, elapsed=now - state.last_tick, last_tick=now, next_tick=next_tick)
    first = replace(state, stamp=stamp, due=1, next_tick=period)
    return select(state.next_tick == 0, first, select(due, ticking, waiting))


def _clocked(period: float, state: Pace, stamp: Expression) -> Pace:
    """With the interval. A stamp that repeats or steps back holds time still, until that would be a stall."""
    forward = (stamp > state.stamp) * is_finite(stamp - state.stamp)
    resumed = (stamp > state.rejected) * (stamp - state.rejected < _LONGEST)  # the host's clock has a new origin
    interval = ca.if_else(forward, ca.fmax(stamp - state.stamp - state.assumed, 0), stamp - state.rejected)
    interval = ca.fmin(interval, _LONGEST)
    usual = state.usual + _AVERAGING * (ca.fmin(interval / (state.stuck + 1), STALL * period) - state.usual)
    accepted = replace(state, interval=interval, usual=usual, stamp=stamp, rejected=math.nan, stuck=0, assumed=0)
    guess = ((state.stuck + 1) * state.usual >= STALL * period) * ca.fmin(state.usual, period)
    refused = replace(state, interval=guess, rejected=stamp, stuck=state.stuck + 1, assumed=state.assumed + guess)
    return select(ca.logic_or(forward, resumed), accepted, refused)


@dataclass
class _Alone:
    pace: Pace
    stamp: Expression = 0.0


class Pacer:
    """The same stage on its own, for a wrapper."""

    def __init__(self, period: float) -> None:
        self._machine = Machine(_Alone(Pace.first(period)), {"pace": _pace}, period)

    @property
    def state(self) -> Pace:
        """After the latest call."""
        return self._machine.state.pace

    def advance(self, stamp: object) -> bool:
        """Take the stamp of a call, in s, and say whether a tick is due."""
        self._machine.state.stamp = as_number(stamp)
        self._machine.run["pace"]()
        return bool(self.state.due)


def _pace(period: float, alone: _Alone) -> _Alone:
    return replace(alone, pace=paced(period, alone.pace, alone.stamp))
