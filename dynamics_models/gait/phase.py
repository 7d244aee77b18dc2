"""A causal, continuous estimate of gait phase, which follows the wearer's progress.

An extended Kalman filter matches whichever of the two loads and the shank's motion it has to the expected stride. It
never looks at the ankle's angle, which the controller commands. That angle can only hold the phase back.
"""

from dataclasses import dataclass, field, replace

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.gait.events import LONGEST_STRIDE, SHORTEST_STRIDE
from dynamics_models.kalman import Gaussian, Reading
from dynamics_models.signals import FEET


@dataclass(frozen=True)
class Trust:
    """How far a sensor may depart from the expected stride. It is generous, since a departure lasts many samples.

    Attributes:
        stance: With `swing`, a standard deviation in the sensor's unit.
        timing: Cycles by which the same departure moves a flank.
        tolerance: The error beyond which the wearer is doing something else.
    """

    stance: float
    swing: float
    timing: float
    tolerance: float


@dataclass(frozen=True)
class Leash:
    """How far the phase may run ahead of an angle that shows the wearer rolling over the foot.

    Attributes:
        share: Of the expected motion that is asked for.
        slack: By which the angle may fall short of that before the phase stands still, rad.
        until: The phase at which it lets go.
    """

    share: float
    slack: float
    until: float


@dataclass(frozen=True)
class Tuning:
    """The noises were searched on the two training walks and on generated people."""

    load: Trust = Trust(0.11, 0.14, 0.007, 0.35)  # body weights
    other_load: Trust = Trust(0.13, 0.09, 0.007, 0.35)
    shank: Trust = Trust(0.1, 0.06, 0.028, 0.45)  # rad
    shank_velocity: Trust = Trust(1.3, 1.2, 0.011, 3.0)  # rad/s
    hump: float = 2.0  # body weights a cycle, below which a load's slope is not trusted: its humps change with speed
    strike: float = 0.006  # cycles by which a heel strike may be misplaced
    host: float = 0.001  # the same for a phase from the host
    phase_drift: float = 0.021  # cycles, in a second
    cadence_drift: float = 0.025  # strides/s, in a second
    lean_drift: float = 0.03  # rad, in a second
    cadence_memory: float = 8.0  # s in which the cadence returns to the usual one
    habit: float = 0.7  # share of a stride's period that goes into the usual one
    lesson: float = 0.1  # share of a stride's departure from the expected one that is learned, at least
    by_shank: Leash = Leash(0.85, 0.055, 0.48)
    by_ankle: Leash = Leash(0.9, 0.063, 0.45)
    in_the_air: Leash = Leash(0.15, 0.12, 0.38)  # by the ankle, where only an IMU shows that there is a step at all


_SAMPLING = 0.01  # s apart for which the spreads are stated
_OUTLIER = 2.5  # standard deviations beyond which a reading counts for less
_FASTEST = 4.0  # times its cadence at which the phase may catch up
_STALLED = 0.2  # times its cadence below which it has stopped
_HALTING = 0.1  # the freedom below which a wearer with no IMU is taken to have stopped
_PATIENCE = 0.12  # s of mismatch, or of no progress, that end walking
_FIRST_SPREADS = 0.012, 0.05, 0.05  # of phase, cadence and lean
_BORNE = 0.5  # body weights of expected load that cannot be mistaken for none
_ROLLING = 0.12  # the phase from which the wearer must roll over the foot, unless on stairs


@dataclass
class Match:
    """What the expected stride says of one signal at the predicted phase: its value, and its derivatives by phase."""

    value: Expression = 0.0
    slope: Expression = 0.0


MATCHED = (*FEET, "shank_angle", "ankle_angle")


@dataclass(frozen=True)
class Progress:
    """The filter's unknowns.

    Attributes:
        phase: Cycles since heel strike, from 0 to 1.
        cadence: Strides per second.
        lean: The shank's angle less the expected one, rad.
    """

    phase: Expression = 0.0
    cadence: Expression = 1.0
    lean: Expression = 0.0


@dataclass
class Roll:
    """How one angle has got on in this stance, rad.

    Attributes:
        shortfall: By which it lags what its leash asks for.
        lead: By which it is ahead of the expected motion. To rock back by that much is no stop.
    """

    shortfall: Expression = 0.0
    lead: Expression = 0.0


@dataclass
class Tracker:
    """The filter's state.

    Attributes:
        walking: Whether the phase means anything.
        usual_cadence: Of the last few strides, 1/s.
        mismatch: Seconds for which the sensors have not fitted, or the wearer has not got on.
        freedom: The share of its pace at which the leashes let the phase go on.
        halted: From 0 to 1 as the last of that goes, with no IMU. The target then eases. Since that lets the ankle move
            on, the ankle can no longer free the phase.
    """

    belief: Gaussian[Progress] = field(
        default_factory=lambda: Gaussian.independent(Progress(), Progress(*_FIRST_SPREADS))
    )
    walking: Expression = 0.0
    usual_cadence: Expression = 1 / 1.17
    mismatch: Expression = 0.0
    rolls: dict[str, Roll] = field(default_factory=lambda: {"shank": Roll(), "ankle": Roll()})
    freedom: Expression = 1.0
    halted: Expression = 0.0

    def ahead(self, seconds: Expression) -> Expression:
        """The phase to expect then; it may pass 1."""
        return self.belief.mean.phase + self.belief.mean.cadence * self.freedom * seconds


@dataclass(frozen=True)
class Cues:
    """One tick's evidence.

    Attributes:
        readings: By signal, with forces in body weights.
        matches: For the `MATCHED` signals.
        bend: The second derivative of the expected shank angle by phase.
        strike: Seconds since a heel strike, in the tick that shows one.
        contact: Whether the foot is on the ground, by the load cell or the foot switch.
        ankle_moved: In this tick, rad.
    """

    readings: dict[str, Reading]
    matches: dict[str, Match]
    bend: Expression
    strike: Reading
    contact: Reading
    ankle_moved: Expression
    on_stairs: Expression
    elapsed: Expression
    tuning: Tuning


def near_zero(phase: Expression) -> Expression:
    """The same phase, from -0.5 to 0.5."""
    return phase - ca.floor(phase + 0.5)


def begun(state: Tracker, phase: Expression, cadence: Expression) -> Tracker:
    """As walking begins."""
    first = Tracker()
    return replace(
        first,
        belief=replace(first.belief, mean=Progress(phase - ca.floor(phase), cadence)),
        walking=1,
        usual_cadence=cadence,
    )


def tracked(state: Tracker, cues: Cues) -> Tracker:
    """Move on by a tick of walking."""
    t, elapsed, readings = cues.tuning, cues.elapsed, cues.readings
    before, predicted, host = state.belief.mean.phase, state.ahead(elapsed), readings["gait_phase"]
    settling = elapsed / (elapsed + t.cadence_memory)
    belief = state.belief.predicted(
        lambda x: Progress(
            x.phase + x.cadence * state.freedom * elapsed,
            x.cadence + settling * (state.usual_cadence - x.cadence),
            x.lean,
        ),
        Progress(*(drift**2 * elapsed for drift in (t.phase_drift, t.cadence_drift, t.lean_drift))),
    )
    belief, unfit = _matched(belief, cues, predicted)
    strike = Reading(cues.strike.value * belief.mean.cadence, cues.strike.believed)
    for told, spread in (strike, t.strike), (host, t.host):
        reading = Reading(predicted + near_zero(told.value - predicted), told.believed)
        belief, _ = belief.corrected(lambda x: x.phase, reading, spread**2, Progress(1, 1, 1), 1e3)

    cadence = clip(belief.mean.cadence, 1 / LONGEST_STRIDE, 1 / SHORTEST_STRIDE)
    advance = clip(belief.mean.phase - before, 0, _FASTEST * cadence * state.freedom * elapsed)
    rolls, freedom = _leashed(state, cues, advance)
    expected = cues.matches["grf_prosthesis"].value
    unfit = ca.logic_or(unfit, cues.contact.believed * (1 - cues.contact.value) * (expected > _BORNE))
    unfit = ca.logic_or(unfit, advance < _STALLED * cadence * elapsed) * (1 - host.believed)
    mismatch = ca.fmax(state.mismatch + ca.fmin(elapsed, 3 * _SAMPLING) * ca.if_else(unfit, 1, -0.5), 0)
    return Tracker(
        belief=replace(belief, mean=Progress(before + advance - ca.floor(before + advance), cadence, belief.mean.lean)),
        walking=mismatch <= _PATIENCE,
        usual_cadence=state.usual_cadence,
        mismatch=mismatch,
        rolls=rolls,
        freedom=freedom,
        halted=(1 - readings["shank_velocity"].believed) * ca.fmax(1 - freedom / _HALTING, 0),
    )


def _matched(belief: Gaussian[Progress], cues: Cues, predicted: Expression) -> tuple[Gaussian[Progress], Expression]:
    """The belief after each sensor's reading, and whether any of them is unlike the stride."""
    t, matches, cadence = cues.tuning, cues.matches, belief.mean.cadence
    stance, shank = clip(2 * matches["grf_prosthesis"].value, 0, 1), matches["shank_angle"]
    # For each sensor: its trust, its expected value, its slope by phase, and what else it shows.
    sensors = {
        name: (trust, match.value, match.slope**3 / (match.slope**2 + t.hump**2), lambda x: 0)
        for name, trust, match in zip(FEET, (t.load, t.other_load), (matches[name] for name in FEET))
    }
    sensors["shank_angle"] = t.shank, shank.value, shank.slope, lambda x: x.lean
    sensors["shank_velocity"] = t.shank_velocity, 0, cues.bend * cadence, lambda x: x.cadence * shank.slope
    unfit = 0
    for name, (trust, value, slope, rest) in sensors.items():
        reading = cues.readings[name]
        spread = trust.swing + stance * (trust.stance - trust.swing)
        noise = (spread**2 + (slope * trust.timing) ** 2) * _SAMPLING / ca.fmin(cues.elapsed, 3 * _SAMPLING)
        error = ca.fabs(reading.value - value - rest(belief.mean))
        unfit = ca.logic_or(unfit, reading.believed * (error > trust.tolerance + 0.015 * ca.fabs(slope)))
        belief, _ = belief.corrected(
            lambda x, value=value, slope=slope, rest=rest: value + slope * (x.phase - predicted) + rest(x),  # type: ignore[misc]
            reading,
            noise,
            Progress(1, 1, 1),
            _OUTLIER,
        )
    return belief, unfit


def _leashed(state: Tracker, cues: Cues, advance: Expression) -> tuple[dict[str, Roll], Expression]:
    """The tracker's `rolls` and `freedom`, after the phase has gone on by `advance`."""
    t, readings, matches = cues.tuning, cues.readings, cues.matches
    imu = readings["shank_velocity"].believed
    phase = state.belief.mean.phase
    rolling = (phase > _ROLLING) * (1 - cues.on_stairs) * (1 - readings["gait_phase"].believed)
    ankle = Leash(*(ca.if_else(imu, a, b) for a, b in zip(vars(t.in_the_air).values(), vars(t.by_ankle).values())))
    angles = {
        "shank": (t.by_shank, imu, -matches["shank_angle"].slope, -readings["shank_velocity"].value * cues.elapsed),
        "ankle": (
            ankle,
            readings["ankle_angle"].believed * (1 - imu * cues.contact.believed),
            matches["ankle_angle"].slope,
            cues.ankle_moved,
        ),
    }
    rolls, freedom = {}, 1
    for name, (leash, used, slope, moved) in angles.items():
        old, held = state.rolls[name], used * rolling * (phase < leash.until)
        shortfall = old.shortfall + ca.fmin(leash.share * slope, slope) * advance - moved - clip(-moved, 0, old.lead)
        lead = (phase < leash.until) * ca.fmax(old.lead + moved - slope * advance, 0)
        rolls[name] = Roll(held * clip(shortfall, old.shortfall * (state.halted > 0), 1.5 * leash.slack), lead)
        freedom = ca.fmin(freedom, clip(2 * (1 - rolls[name].shortfall / leash.slack), 0, 1))
    return rolls, freedom
