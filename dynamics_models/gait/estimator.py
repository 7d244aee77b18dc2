"""The gait estimator's stages: from whichever sensors a leg has to phase, speed, slope and activity.

`noticed` finds the events. At the end of a stride `reviewed` judges it. `advanced` then moves the phase on.
`following` runs them, with the table look-ups that lie between them.
"""

from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip, is_finite
from dynamics_models.gait.activity import ACTIVITY_CODES, Activity
from dynamics_models.gait.events import LONGEST_STRIDE
from dynamics_models.gait.marks import MARKS
from dynamics_models.gait.phase import MATCHED, Cues, Match, Tracker, Tuning, begun, near_zero, tracked
from dynamics_models.gait.profile import ANCHORS, weights_of
from dynamics_models.gait.steps import LONG_AGO, Steps, Swings, stepped, swung
from dynamics_models.gait.terrain import Seen, Terrain, is_stride, judged, judged_by_time
from dynamics_models.gait.typical import STAIRS
from dynamics_models.kalman import Reading
from dynamics_models.records import select
from dynamics_models.signals import FEET, GAIT_SIGNALS, GRAVITY, IMU

_BLIND = 0.6  # s without a sensor that gives the phase, which end walking
_ON_TIME = 0.12  # cycles from the expected heel strike within which a contact is one, rather than a scuff
_TOGETHER = 0.25  # s within which a swing's end and its heel strike follow each other
_HOST_MEMORY = 0.06  # s over which the pace of the host's phase is averaged
_HOST_CADENCE = 0.15, 0.3  # strides/s of it below which the wearer has stopped, and above which they walk
_GAP = 0.06  # s without a signal that spoil a stride for learning
_RATTLE = 0.012  # rad by which a tick's motion by the shank's velocity may differ from that by its angle
_STRIDES = len(ANCHORS) + len(STAIRS)


@dataclass
class Heard:
    """One signal, with forces in body weights.

    Attributes:
        reading: Its value is the last finite one, which came `change` after the one before.
        missing: Seconds for which it has been.
        unbroken: Seconds since it was last missing for long.
    """

    reading: Reading = field(default_factory=Reading)
    change: Expression = 0.0
    missing: Expression = LONG_AGO
    unbroken: Expression = 0.0


@dataclass
class Lap:
    """The stride that began with the last heel strike, or without one with the last swing's end.

    Attributes:
        since: Seconds since it began.
        closed: Whether the one before ended in this tick. It lasted `period`, and began at the phase `start`.
        lessons: By `MATCHED` signal, the share of its departure from the expected stride to learn.
        taught: How many strides have.
    """

    since: Expression = LONG_AGO
    closed: Expression = 0.0
    period: Expression = LONG_AGO
    start: Expression = 0.0
    lessons: dict[str, Expression] = field(default_factory=lambda: dict.fromkeys(MATCHED, 0.0))
    taught: Expression = 0.0


@dataclass
class Report:
    """A `Gait`, with its activity as in `ACTIVITY_CODES`."""

    phase: Expression = 0.0
    speed: Expression = 0.0
    slope: Expression = 0.0
    activity: Expression = 0.0


@dataclass
class GaitEstimator:
    """The stages' state, with this tick's input.

    Attributes:
        raw: By signal, in its own unit; NaN for one that is missing.
        elapsed: Since the last tick, s.
        mass: With `size` and `known`, as the profile's `Manner` and its repertoire's marks have them.
        contact: The load in body weights, or else the foot switch's 0 or 1.
        had_imu: Whether either of its signals has ever come, sound or not.
        switched: Seconds since that switch changed.
        host_cadence: The pace of the host's phase, strides/s.
        judging: Whether a stride is to be judged in this tick.
        weights: Of each of the repertoire's strides in the expected one.
        predicted: The phase to look up for `matches` and `bend`.
    """

    raw: dict[str, Expression] = field(default_factory=lambda: dict.fromkeys(GAIT_SIGNALS, np.nan))
    elapsed: Expression = 0.0
    mass: Expression = 1.0
    size: Expression = 1.0
    known: Expression = field(default_factory=lambda: np.zeros((_STRIDES, len(MARKS) + 1)))
    heard: dict[str, Heard] = field(default_factory=lambda: {name: Heard() for name in GAIT_SIGNALS})
    contact: Reading = field(default_factory=Reading)
    had_imu: Expression = 0.0
    switched: Expression = LONG_AGO
    host_cadence: Expression = 0.0
    steps: Steps = field(default_factory=Steps)
    swings: Swings = field(default_factory=Swings)
    lap: Lap = field(default_factory=Lap)
    judging: Expression = 0.0
    seen: Seen = field(default_factory=Seen)
    terrain: Terrain = field(default_factory=Terrain)
    weights: Expression = field(default_factory=lambda: ca.DM(weights_of(1.0, 0.0, Activity.WALKING)).full().ravel())
    predicted: Expression = 0.0
    matches: dict[str, Match] = field(default_factory=lambda: {name: Match() for name in MATCHED})
    bend: Expression = 0.0
    tracker: Tracker = field(default_factory=Tracker)
    tuning: Tuning = field(default_factory=Tuning)
    report: Report = field(default_factory=Report)

    @property
    def sighted(self) -> Expression:
        """Whether it has an IMU, short gaps aside."""
        return self.heard[IMU[0]].missing < _BLIND

    def has(self, *signals: str) -> Expression:
        """Whether it has all of these in this tick."""
        return ca.mmin(ca.vertcat(*(self.heard[name].reading.believed for name in signals)))


def noticed(state: GaitEstimator) -> GaitEstimator:
    """Take in the readings, and find this tick's events."""
    elapsed, tracker = state.elapsed, state.tracker
    whole_imu = is_finite(sum(state.raw[name] for name in IMU))
    heard = {}
    for name, old in state.heard.items():
        value = state.raw[name] / (state.mass * GRAVITY) if name in FEET else state.raw[name]
        heard[name] = _heard(old, value, whole_imu if name in IMU else is_finite(value), elapsed)
    load, switch, host = heard["grf_prosthesis"].reading, heard["foot_contact"], heard["gait_phase"]
    switched = (switch.change == 0) * (state.switched + elapsed)
    by_switch = Reading(switch.reading.value > 0.5, switch.reading.believed * whole_imu * (switched < LONGEST_STRIDE))
    contact = select(load.believed, load, by_switch)
    steps = stepped(state.steps, contact, heard["grf_intact"].reading, elapsed)
    swings = swung(state.swings, heard["shank_velocity"].reading, elapsed)

    # A stride is counted from the surest event that the sensors give.
    on_time = ca.logic_or(1 - tracker.walking, ca.fabs(near_zero(tracker.ahead(elapsed))) < _ON_TIME)
    wrapped = host.change < -0.5
    others = ca.if_else(host.reading.believed, wrapped, swings.ended)
    closed = ca.if_else(contact.believed, steps.struck * on_time, others)
    # A switch closes before the load reaches `CONTACT`, which about makes up for its being read late.
    late = ca.if_else(contact.believed, load.believed * steps.late, (1 - host.reading.believed) * swings.since)
    period = ca.if_else(closed, state.lap.since + elapsed - late, state.lap.period)
    lap = replace(
        state.lap,
        since=ca.if_else(closed, late, state.lap.since + elapsed),
        closed=closed,
        period=period,
        start=(1 - contact.believed) * (1 - host.reading.believed),
    )
    pace = near_zero(host.change) / elapsed
    return replace(
        state,
        heard=heard,
        contact=contact,
        had_imu=ca.mmax(ca.vertcat(state.had_imu, *(is_finite(state.raw[name]) for name in IMU))),
        switched=switched,
        host_cadence=state.host_cadence + (pace - state.host_cadence) * elapsed / (elapsed + _HOST_MEMORY),
        steps=steps,
        swings=swings,
        lap=lap,
        judging=ca.if_else(heard[IMU[0]].missing < _BLIND, swings.ended, closed),
        predicted=tracker.ahead(elapsed),
    )


def reviewed(state: GaitEstimator) -> GaitEstimator:
    """At either event: judge the stride if this is the moment, and decide what it may teach."""
    lap, tracker = state.lap, state.tracker
    by_shank = judged(state.terrain, state.seen, state.known, state.swings.period, state.size, state.contact.believed)
    verdict = select(state.sighted, by_shank, judged_by_time(state.terrain, lap.period, state.size))
    terrain = select(state.judging, verdict, state.terrain)

    whole = lap.closed * is_stride(lap.period) * terrain.forward
    usual = ca.if_else(whole, 1 / lap.period, tracker.usual_cadence)
    steady = ca.fabs(usual / tracker.usual_cadence - 1) < 0.2
    teaches = whole * terrain.activity[Activity.WALKING] * terrain.sure * ca.logic_or(steady, 1 - tracker.walking)
    share = teaches * ca.fmax(1 / (lap.taught + 1.6), state.tuning.lesson)
    return replace(
        state,
        terrain=terrain,
        weights=weights_of(terrain.speed, terrain.slope, terrain.activity),
        lap=replace(
            lap,
            start=lap.start * terrain.swing_end,
            lessons={name: share * (state.heard[name].unbroken > lap.period) for name in MATCHED},
            taught=lap.taught + teaches,
        ),
        tracker=replace(
            tracker, usual_cadence=tracker.usual_cadence + state.tuning.habit * (usual - tracker.usual_cadence)
        ),
    )


def advanced(state: GaitEstimator) -> GaitEstimator:
    """Move the phase on, begin or end walking, and report."""
    terrain, steps, swings, lap = state.terrain, state.steps, state.swings, state.lap
    imu, host, weighed = state.has(*IMU), state.has("gait_phase"), state.contact.believed
    readings = {name: heard.reading for name, heard in state.heard.items()}
    readings["shank_angle"] = Reading(readings["shank_angle"].value - terrain.mounting, imu)
    # A gyroscope shows a quick rattle in full, which the angle's change over a whole tick does not.
    moved = state.heard["shank_angle"].change
    speed = clip(
        readings["shank_velocity"].value, *((moved + margin) / state.elapsed for margin in (-_RATTLE, _RATTLE))
    )
    readings["shank_velocity"] = Reading(speed, imu)
    cues = Cues(
        readings=readings,
        matches=state.matches,
        bend=state.bend,
        strike=Reading(lap.since, lap.closed * weighed),
        contact=Reading(steps.contact, weighed),
        ankle_moved=state.heard["ankle_angle"].change,
        on_stairs=1 - terrain.activity[Activity.WALKING],
        elapsed=state.elapsed,
        tuning=state.tuning,
    )
    tracker = select(state.tracker.walking, tracked(state.tracker, cues), state.tracker)

    swung_forward = terrain.forward * (swings.since < _TOGETHER)
    by_steps = steps.plausible * (steps.stance < _TOGETHER) * ca.if_else(imu, swung_forward, steps.struck)
    begins = ca.if_else(weighed, by_steps, swings.ended * terrain.forward)
    begins = ca.if_else(host, state.host_cadence > _HOST_CADENCE[1], begins)
    period = ca.if_else(weighed, steps.period, swings.period)
    cadence = ca.if_else(is_stride(period), 1 / period, tracker.usual_cadence)
    first = ca.if_else(
        host, readings["gait_phase"].value, ca.if_else(weighed, steps.stance * cadence, terrain.swing_end)
    )
    tracker = select(begins * (1 - state.tracker.walking), begun(tracker, first, cadence), tracker)

    blind = ca.mmin(ca.vertcat(*(state.heard[name].missing for name in ("grf_prosthesis", IMU[0], "gait_phase"))))
    goes_on = ca.if_else(host, state.host_cadence > _HOST_CADENCE[0], ca.logic_or(1 - imu, terrain.forward))
    walking = tracker.walking * goes_on * (blind <= _BLIND) * (state.elapsed <= _BLIND)
    code = sum(share * ACTIVITY_CODES[Activity(name)] for name, share in terrain.activity.items())
    report = Report(
        walking * tracker.belief.mean.phase, walking * clip(terrain.speed, 0, 3), terrain.slope, walking * code
    )
    return replace(state, tracker=replace(tracker, walking=walking), report=report)


def _heard(old: Heard, value: Expression, believed: Expression, elapsed: Expression) -> Heard:
    value = ca.if_else(believed, value, old.reading.value)
    missing = (1 - believed) * (old.missing + elapsed)
    return Heard(
        reading=Reading(value, believed),
        change=old.reading.believed * (value - old.reading.value),
        missing=missing,
        unbroken=(missing < _GAP) * (old.unbroken + elapsed),
    )
