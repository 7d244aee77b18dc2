"""The `preview` stage: following a wearer through a profile."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dynamics_models.compiled import Expression
from dynamics_models.gait.activity import Activity, Gait
from dynamics_models.gait.cycle import KNOT_PHASES, KNOTS, values_and_slopes_at, values_at
from dynamics_models.gait.estimator import GaitEstimator, advanced, noticed, reviewed
from dynamics_models.gait.events import LONGEST_STRIDE
from dynamics_models.gait.marks import marks_of, overreach_of, while_flat
from dynamics_models.gait.phase import MATCHED
from dynamics_models.gait.preview import ANGLE, LOAD, TORQUE, USUAL, Preview
from dynamics_models.gait.profile import CURVES, Profile, bump_at
from dynamics_models.gait.showing import Showing, shown
from dynamics_models.machine import staged
from dynamics_models.native.flow import pick, repeat, variable, when, wrapped
from dynamics_models.native.program import Program
from dynamics_models.records import array_of, view
from dynamics_models.signals import GAIT_SIGNALS, Array

_SHANK, _ANKLE = (MATCHED.index(name) for name in ("shank_angle", "ankle_angle"))
_MODELLED = [CURVES.index(name) for name in ("load", "intact_load", "shank", "angle")]  # the curve of each `MATCHED`
_TRAIL_STEP, _MOST_STEPS = 0.02, 4  # s between the samples that are kept of the last stride; how many a tick may add
# The share of what each has taught that is expected. With all of it the phase would keep to the clock, and push-off
# would come late for a wearer who leaves the ground earlier than the reference does.
_HEEDED = 0.4, 0.4, 0.7, 1.0
_BEFORE_PUSH_OFF = round(0.42 * KNOTS)
_BEND = 0.01  # cycles either way, over which the shank's second derivative is taken


@dataclass
class Live:
    """The part of the state that the stages work on."""

    showing: Showing
    gait: GaitEstimator = field(default_factory=GaitEstimator)


@dataclass
class Following:
    """The whole state.

    Attributes:
        profile: The newest one. `offered` is whether it has yet to take over.
        targets: The splines of the preview's columns, for the present speed, slope and activity.
        expected: Those of the `MATCHED` signals, with the `lessons` that this wearer's strides have taught.
        trail: Those signals over the last stride, newest first. That sample is `trail_age` seconds old.
    """

    profile: Profile
    live: Live
    offered: Expression = 1.0
    trail_age: Expression = 0.0
    targets: Array = field(default_factory=lambda: np.zeros((KNOTS, 4)))
    expected: Array = field(default_factory=lambda: np.zeros((KNOTS, len(MATCHED))))
    lessons: Array = field(default_factory=lambda: np.zeros((KNOTS, len(MATCHED))))
    trail: Array = field(default_factory=lambda: np.zeros((math.ceil(LONGEST_STRIDE / _TRAIL_STEP) + 2, len(MATCHED))))

    @classmethod
    def first(cls, profile: Profile, period: float, horizon: int) -> Following:
        """Before the first tick."""
        return cls(profile, Live(Showing.first(profile.manner, period, horizon)))


def following(state: Following, first: Following) -> Callable[[], None]:
    """The call that takes in a live state's `gait.raw` and `gait.elapsed`, and writes its preview and its report."""
    gait: Any = state.live.gait
    showing: Any = state.live.showing
    notice, review, advance = (staged(gait, first.live.gait, stage) for stage in (noticed, reviewed, advanced))
    show = staged(state.live, first.live, _shown, len(showing.coming))
    ticks, around = np.arange(len(showing.coming), dtype=float), np.array([0.0, -_BEND, _BEND])
    matches = gait.matches.flat.reshape(len(MATCHED), 2)

    def follow() -> None:
        takes_over = np.minimum(
            state.offered, np.maximum(showing.ready, state.profile.manner.given + showing.manner.given)
        )
        for _ in when(takes_over):
            _take_over(state)
        notice()
        _trail(state)
        eventful = np.maximum(gait.judging, gait.lap.closed)
        for _ in when(eventful):
            _look_back(state)
            review()
            _learn(state)
        for _ in when(np.maximum(eventful, takes_over)):
            _blend(state)
        values, slopes = values_and_slopes_at(state.expected, gait.predicted + around)
        matches[:, 0] = values[0]
        matches[:, 1] = slopes[0]
        gait.bend = (slopes[2, _SHANK] - slopes[1, _SHANK]) / (2 * _BEND)
        advance()
        progress = gait.tracker.belief.mean
        showing.coming[:] = values_at(
            state.targets, progress.phase + progress.cadence * gait.tracker.freedom * showing.period * ticks
        )
        show()

    return follow


def _shown(rows: int, live: Live) -> Live:
    return replace(live, showing=shown(live.showing, live.gait))


def _take_over(state: Any) -> None:
    manner, gait = state.profile.manner, state.live.gait
    state.live.showing.manner.flat[:] = manner.flat
    gait.known[:] = state.profile.repertoire.marks
    gait.mass = manner.mass
    gait.size = manner.size
    state.live.showing.changed = 1.0
    state.offered = 0.0


def _trail(state: Following) -> None:
    """Add the samples that have fallen due, evenly spaced whatever the ticks are."""
    gait = state.live.gait
    state.trail_age = np.minimum(state.trail_age + gait.elapsed, _MOST_STEPS * _TRAIL_STEP)
    due = variable(state.trail_age >= _TRAIL_STEP)
    for _ in repeat(_MOST_STEPS, due):
        state.trail_age -= _TRAIL_STEP
        state.trail[1:] = state.trail[:-1]
        for column, name in enumerate(MATCHED):
            heard = gait.heard[name]
            state.trail[0, column] = heard.reading.value - heard.change * state.trail_age / gait.elapsed
        due[...] = state.trail_age >= _TRAIL_STEP


def _recalled(state: Following, ages: Array) -> Array:
    """The trail's signals, so many seconds ago."""
    place = np.maximum(ages - state.trail_age, 0.0) / _TRAIL_STEP
    below = np.floor(place)
    newer, older = pick(state.trail, below + np.array([[0.0], [1.0]]))
    return newer + (place - below)[:, None] * (older - newer)


def _look_back(state: Following) -> None:
    """Measure the stride that ends with this swing."""
    gait = state.live.gait
    period = np.where(gait.swings.period < LONGEST_STRIDE, gait.swings.period, LONGEST_STRIDE / 2)
    stride = _recalled(state, gait.swings.since + period * (1 - np.append(KNOT_PHASES, 1)))
    for index, mark in enumerate(marks_of(stride[:, _SHANK])):
        gait.seen.marks[index] = mark
    gait.seen.overreach = overreach_of(stride[:, _SHANK])
    gait.seen.foot = while_flat(stride[:, _SHANK] + stride[:, _ANKLE])


def _learn(state: Any) -> None:
    """Move the expected stride toward the one just walked, whose phase is now known."""
    gait = state.live.gait
    lap = gait.lap
    stride = _recalled(state, lap.since + lap.period * (1 - wrapped(KNOT_PHASES - lap.start, 1.0)))
    stride[:, _SHANK] = stride[:, _SHANK] - gait.terrain.mounting
    model = _modelled(state)
    for column, curve in enumerate(_MODELLED):
        lesson = state.lessons[:, column]
        lesson[:] = lesson + lap.lessons[MATCHED[column]] * (stride[:, column] - model[:, curve] - lesson)


def _modelled(state: Following) -> Array:
    """The knots of the `CURVES`, for the present speed, slope and activity."""
    return (state.live.gait.weights @ state.profile.repertoire.knots).reshape(KNOTS, len(CURVES))


def _blend(state: Following) -> None:
    """Work out the splines to follow. A profile that is still waiting does not reach the targets."""
    showing, model = state.live.showing, _modelled(state)
    manner, walking = showing.manner, state.live.gait.terrain.activity[Activity.WALKING]
    for column, curve in enumerate(_MODELLED):
        lesson = state.lessons[:, column]
        lean = lesson.sum() / KNOTS if column == _SHANK else 0.0  # all that holds on stairs too
        state.expected[:, column] = model[:, curve] + lean + _HEEDED[column] * walking * (lesson - lean)
    showing.sag = np.maximum(-state.lessons[_BEFORE_PUSH_OFF, _ANKLE], 0.0)
    for _ in when(1 - state.offered):
        torque, angle, load = (model[:, CURVES.index(name)] for name in ("torque", "angle", "load"))
        wanted = np.where(walking * manner.bump.peak > 0, bump_at(manner.bump, KNOT_PHASES), torque)
        state.targets[:, TORQUE] = wanted * manner.strength * manner.mass
        state.targets[:, ANGLE] = angle
        state.targets[:, LOAD] = load
        state.targets[:, USUAL] = torque * manner.mass
        showing.changed = np.maximum(showing.changed, 1 - manner.given)


class Follower:
    """One run of the stage, outside any controller. It can be copied and pickled."""

    def __init__(self, profile: Profile, period: float, horizon: int) -> None:
        first = Following.first(profile, period, horizon)
        self.__setstate__((first, array_of(first)))

    def __getstate__(self) -> tuple[Following, Array]:
        return self._saved

    def __setstate__(self, saved: tuple[Following, Array]) -> None:
        self._saved = first, array = saved
        self.state = view(first, array)
        self._gait: Any = self.state.live.gait
        self._run = Program(array, lambda flat: following(view(first, flat), first), (Follower, len(array))).run

    @property
    def gait(self) -> Gait:
        """As of the last update."""
        phase, speed, slope, activity = self._gait.report.flat.tolist()
        return Gait(phase, speed, slope, _ACTIVITIES[int(activity)])

    def update(self, signals: Mapping[str, float | None], elapsed: float) -> Preview:
        """Take in those of the `GAIT_SIGNALS` that there are, `elapsed` seconds after the last ones."""
        self._gait.raw.flat[:] = tuple(map(signals.get, GAIT_SIGNALS))  # None becomes NaN
        self._gait.elapsed = elapsed
        self._run()
        return Preview.copy_of(self.state.live.showing.preview)


_ACTIVITIES = tuple(Activity)
