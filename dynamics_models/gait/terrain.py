"""What the last stride says of the activity, the slope and the speed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.gait import landmarks
from dynamics_models.gait.activity import STEPPING, Activity
from dynamics_models.gait.events import LONGEST_STRIDE, SHORTEST_STRIDE
from dynamics_models.gait.marks import MARKS, marks_of_cycle
from dynamics_models.gait.profile import ANCHORS, Repertoire, walking_weights
from dynamics_models.gait.speed import stair_speed, usual_swing, walking_speed
from dynamics_models.gait.typical import other_curves
from dynamics_models.records import select

# The rad by which each of the `MARKS` departs from what this wearer's level walking would suggest.
_SPREADS = {
    Activity.WALKING: (0.045, 0.09, 0.045, 0.07),
    Activity.STAIRS_UP: (0.16, 0.15, 0.1, 0.18),
    Activity.STAIRS_DOWN: (0.055, 0.15, 0.075, 0.15),
}
_MARCHING_SPREADS = 0.08, 0.2, 0.05, 0.07
_LEAN = 0.12, 0.025  # rad by which they all do besides: before the wearer has walked on the level, and after
_TREAD = 0.05  # rad by which a foot on a stair seems to slope
_BACKWARD = 0.45  # rad of `overreach` that only a step backward has
_STRANGE, _CLOSE = 25.0, 2.0  # squared standard deviations: beyond which a stride is none of these; and by which the
#                               best guess must lead to be acted on
_MOUNTING, _LEVEL = 0.08, 0.035  # rad of apparent slope that are put down to the IMU: at first, and later on
_DRIFT = 0.15  # share of such a slope that each stride still teaches
_SLOPE_STEP, _SPEED_STEP = 0.04, 0.15  # rad and m/s of change that are taken in full; less is averaged
_AVERAGING = 0.4  # share of such a change that a stride counts for


@dataclass
class Seen:
    """The last stride, in rad.

    Attributes:
        marks: The shank's.
        foot: Its angle while it lay flat.
        overreach: How much further forward the shank was in mid-stride than at the end of this swing.
    """

    marks: Expression = field(default_factory=lambda: np.zeros(len(MARKS)))
    foot: Expression = 0.0
    overreach: Expression = 0.0


@dataclass
class Terrain:
    """The verdict.

    Attributes:
        activity: 1 for one of the ways of stepping, and 0 for the others.
        forward: Whether the last stride was any of them.
        sure: Whether it was clearly that one.
        speed: m/s, with `slope` in rad.
        mounting: What the IMU adds to every angle, rad, as `level_strides` strides on level ground have shown.
        habit: The wearer's marks less the repertoire's, as the same strides have shown.
        swing_end: The phase at which a swing of that activity ends.
    """

    activity: dict[str, Expression] = field(
        default_factory=lambda: {each: float(each == STEPPING[0]) for each in STEPPING}
    )
    forward: Expression = 0.0
    sure: Expression = 0.0
    speed: Expression = 1.0
    slope: Expression = 0.0
    mounting: Expression = 0.0
    level_strides: Expression = 0.0
    habit: Expression = field(default_factory=lambda: np.zeros(len(MARKS)))
    swing_end: Expression = 0.0

    @property
    def lasting(self) -> Terrain:
        """With no verdict, but what was learned."""
        return Terrain(speed=self.speed, mounting=self.mounting, level_strides=self.level_strides, habit=self.habit)


def is_stride(period: Expression) -> Expression:
    """Whether so many seconds can be one."""
    return (period > SHORTEST_STRIDE) * (period < LONGEST_STRIDE)


def judged_by_time(state: Terrain, period: Expression, size: Expression) -> Terrain:
    """Without an IMU every stride is taken for level walking."""
    speed = _followed(state.speed, size * walking_speed(period, usual_swing(period)), _SPEED_STEP)
    speed = ca.if_else(is_stride(period), speed, state.speed)
    return replace(state.lasting, forward=1, sure=1, speed=speed)


def judged(
    state: Terrain, seen: Seen, known: Expression, period: Expression, size: Expression, weighed: Expression
) -> Terrain:
    """At the end of a swing, by the nearest of the strides whose `Repertoire.marks` are `known`.

    Args:
        period: Since the last swing's end, s. Of a first step only the swing is judged.
        weighed: Whether a load cell or a foot switch shows that steps are being taken. Otherwise a first swing could
            be a kick.
    """
    whole, marks = is_stride(period), seen.marks - state.mounting
    slope = ca.if_else(whole, seen.foot - state.mounting, state.slope)
    speed = ca.if_else(whole, size * walking_speed(period, marks[0] - marks[1], ca.fmax(slope, 0)), state.speed)
    walking = (ca.horzcat(*walking_weights(speed, slope)) @ known[: len(ANCHORS), :]).T
    rows = dict(zip(STEPPING, [walking, *(known[row, :].T for row in range(len(ANCHORS), known.shape[0]))]))
    tilted = whole * (slope / _TREAD) ** 2
    cost = partial(_cost, marks - state.habit, whole, ca.if_else(state.level_strides > 0, _LEAN[1], _LEAN[0]))
    costs = {name: cost(row[:-1], _SPREADS[name]) + (name != Activity.WALKING) * tilted for name, row in rows.items()}
    every = ca.vertcat(*costs.values(), cost(known[0, :-1].T + _marching(), _MARCHING_SPREADS) + tilted)
    least = ca.mmin(every)
    activity = {name: each == least for name, each in costs.items()}
    forward = (
        (sum(activity.values()) == 1) * (least < _STRANGE) * (seen.overreach < _BACKWARD) * (period > SHORTEST_STRIDE)
    )
    sure = (ca.sum1(every < least + _CLOSE) == 1) * ca.logic_or(whole, weighed)

    walked = whole * activity[Activity.WALKING]
    level = walked * (ca.fabs(slope) < ca.if_else(state.level_strides > 0, _LEVEL, _MOUNTING))
    level *= ca.fabs(state.mounting + slope) < 2 * _MOUNTING
    share = level * ca.fmax(1 / (state.level_strides + 1), _DRIFT)
    taught = share * slope
    speed = ca.if_else(
        walked, _followed(state.speed, speed, _SPEED_STEP), ca.if_else(whole, stair_speed(period), speed)
    )
    verdict = Terrain(
        activity=activity,
        forward=1,
        sure=sure,
        speed=speed,
        slope=activity[Activity.WALKING] * _followed(state.slope, slope - taught, _SLOPE_STEP),
        mounting=state.mounting + taught,
        level_strides=state.level_strides + level,
        habit=state.habit + share * (marks - taught - walking[:-1] - state.habit),
        swing_end=sum(activity[name] * row[-1] for name, row in rows.items()),
    )
    return select(forward, verdict, state.lasting)


def _cost(
    marks: Expression, whole: Expression, lean: Expression, known: Expression, spreads: Sequence[float]
) -> Expression:
    """Twice the negative log-likelihood, less that of a perfect walking stride, for errors that share one `lean`."""
    errors, used = marks - known, ca.vertcat(1, 1, whole, whole)
    weights = used / ca.DM(spreads) ** 2
    distance = ca.dot(weights, errors**2) - ca.dot(weights, errors) ** 2 / (ca.sum1(weights) + 1 / lean**2)
    return distance + 2 * ca.dot(used, ca.DM(np.log(np.divide(spreads, _SPREADS[Activity.WALKING]))))


def _followed(old: Expression, new: Expression, step: float) -> Expression:
    return old + (new - old) * clip(ca.fabs(new - old) / step, _AVERAGING, 1)


@cache
def _marching() -> ca.DM:
    """Its marks less those of usual walking."""
    shank = other_curves(landmarks.MARCHING)["shank"]
    return ca.DM(marks_of_cycle(shank)[:-1]) - Repertoire.typical().marks[0, :-1]
