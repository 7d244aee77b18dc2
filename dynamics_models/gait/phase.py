"""A causal, continuous estimate of gait phase, and of whether the wearer is walking at all.

An extended Kalman filter matches the two ground forces to a mean stride. Walking begins at a heel strike that follows
a stance and a swing of plausible length, and ends when the forces stop looking like the mean stride.
"""

from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.estimation.kalman import Reading
from dynamics_models.gait.events import CONTACT, LOADED, LONGEST_STRIDE, SHORTEST_STRIDE
from dynamics_models.gait.stride import POINTS, Stride
from dynamics_models.records import select
from dynamics_models.signals import FEET, Array

_FORCE_SPREAD = 0.18  # body weights; wide, because one step's departure from the mean lasts many samples
_TIMING_SPREAD = 0.012  # cycles by which the same departure moves a flank
_PHASE_DRIFT = 3.0e-4  # cycles² per s
_CADENCE_DRIFT = 1.2e-4  # (cycles/s)² per s
_SAMPLING, _MOST_SAMPLES = 0.01, 3.0  # s apart for which the spreads are stated; how many one reading can count for
_MISMATCH = 0.3  # body weights from the mean stride that count against walking
_PATIENCE = 0.12  # s of mismatch that end walking
_BLIND = 0.6  # s without the prosthesis's force that end walking
_SCALE, _SCALE_RATE = (0.7, 1.4), 0.3  # bounds on the forces' scale; 1/s
_SWING, _LONGEST_STANCE = (0.2, 0.9), 1.8  # s
_FIRST_PHASE_SPREAD = 0.01  # cycles
_FIRST_CADENCE_SPREAD = 0.04, 0.08  # strides/s, after a whole stance and after a part of one


@dataclass
class Match:
    """What the mean stride says of one force at one phase.

    Attributes:
        load: Body weights.
        slope: Per cycle.
        weight: Of a measurement.
        tolerance: The largest normal error, body weights.
    """

    load: Expression = 0.0
    slope: Expression = 0.0
    weight: Expression = 0.0
    tolerance: Expression = 0.0


@dataclass
class Steps:
    """The prosthesis's contacts. Times are in s.

    Attributes:
        stepped: Whether this contact, or the last, has borne the wearer.
        whole_stance: Whether it was seen from its start.
        other_lifted: Whether the other foot left the ground during it.
        blind: Since the force was last measured.
    """

    contact: Expression = 0.0
    stepped: Expression = 0.0
    whole_stance: Expression = 0.0
    other_lifted: Expression = 0.0
    stance: Expression = 0.0
    swing: Expression = 0.0
    blind: Expression = 0.0


@dataclass
class Tracker:
    """The filter's state.

    Attributes:
        cadence: Strides per second.
        usual_cadence: With `swing_share`, the mean stride's.
        phase: Cycles since heel strike, from 0 to 1.
        walking: Whether `phase` means anything.
        covariance: Of phase and cadence, with their variances.
        scale: Measured over expected force: a carried load, or a mass that is a little off.
        mismatch: Seconds for which the forces have not fitted.
    """

    cadence: Expression
    usual_cadence: Expression
    swing_share: Expression
    phase: Expression = 0.0
    walking: Expression = 0.0
    phase_variance: Expression = 0.0
    covariance: Expression = 0.0
    cadence_variance: Expression = 0.0
    scale: Expression = 1.0
    mismatch: Expression = 0.0
    steps: Steps = field(default_factory=Steps)

    @classmethod
    def first(cls, stride: Stride) -> "Tracker":
        """Before the first step."""
        return cls(1 / stride.period, 1 / stride.period, float(np.mean(stride.load < CONTACT)))


def match_table(stride: Stride) -> Array:
    """A row for each of the stride's phases: a `Match` for each of the `FEET`."""
    columns = []
    for load in stride.load, stride.intact_load:
        slope = (np.roll(load, -2) - np.roll(load, 2)) * POINTS / 4
        slope *= slope**2 / (slope**2 + 2.0**2)  # the humps change with speed; trust the flanks
        weight = 1 / (_FORCE_SPREAD**2 + (slope * _TIMING_SPREAD) ** 2)
        columns += [load, slope, weight, _MISMATCH + 0.01 * np.abs(slope)]
    return np.column_stack(columns)


def tracked(state: Tracker, matches: dict[str, Match], loads: dict[str, Reading], elapsed: Expression) -> Tracker:
    """Advance by `elapsed` seconds and take in the forces, in body weights, with their matches at the phase then."""
    state = select(state.walking, _filtered(state, matches, loads, elapsed), state)
    own, other = (loads[name] for name in FEET)
    blind = state.steps.blind + elapsed
    sighted = blind <= _BLIND
    steps = replace(state.steps, blind=blind, whole_stance=0, stepped=state.steps.stepped * sighted)
    unseen = replace(state, walking=state.walking * sighted, steps=steps)
    return select(own.believed, _watched(state, own.value, other, elapsed), unseen)


def _filtered(state: Tracker, matches: dict[str, Match], loads: dict[str, Reading], elapsed: Expression) -> Tracker:
    variance = state.phase_variance + elapsed * (2 * state.covariance + elapsed * state.cadence_variance + _PHASE_DRIFT)
    covariance = state.covariance + elapsed * state.cadence_variance
    samples = ca.fmin(elapsed / _SAMPLING, _MOST_SAMPLES)
    scale = state.scale
    information = pull = unfit = 0
    for name in FEET:
        match, load = matches[name], loads[name]
        error = load.believed * (load.value / scale - match.load)
        information += samples * load.believed * match.slope**2 * match.weight
        pull += samples * match.slope * match.weight * error
        scale += _SCALE_RATE * elapsed * error * match.load
        unfit = ca.logic_or(unfit, ca.fabs(error) >= match.tolerance)
    shrink = 1 / (1 + variance * information)
    advance = ca.fmax(state.cadence * elapsed + variance * shrink * pull, 0)  # phase never runs backward
    cadence = state.cadence + covariance * shrink * pull
    mismatch = state.mismatch + _SAMPLING * samples * ca.if_else(unfit, 1, -0.5 * (state.mismatch > 0))
    return replace(
        state,
        phase=state.phase + advance - ca.floor(state.phase + advance),
        cadence=ca.if_else((SHORTEST_STRIDE * cadence < 1) * (LONGEST_STRIDE * cadence > 1), cadence, state.cadence),
        walking=1 - unfit * ca.logic_or(mismatch > _PATIENCE, elapsed > _BLIND),
        phase_variance=variance * shrink,
        covariance=covariance * shrink,
        cadence_variance=state.cadence_variance + elapsed * _CADENCE_DRIFT - covariance**2 * information * shrink,
        scale=clip(scale, *_SCALE),
        mismatch=mismatch,
    )


def _watched(state: Tracker, load: Expression, other: Reading, elapsed: Expression) -> Tracker:
    """Follow the steps, and begin walking at a heel strike that ends a plausible one."""
    steps = replace(state.steps, blind=0)
    bearing, stays = load > LOADED, load >= 0.6 * CONTACT
    alone = ca.logic_or(1 - other.believed, other.value < 2 * CONTACT)
    in_stance = replace(
        steps,
        contact=stays,
        stepped=ca.logic_or(steps.stepped, bearing),
        other_lifted=ca.logic_or(steps.other_lifted, bearing * alone),
        stance=steps.stance + elapsed,
        swing=stays * steps.swing,
    )
    landed = Steps(contact=1, whole_stance=steps.swing > _SWING[0], swing=steps.swing)
    strikes = (1 - steps.contact) * (load > CONTACT)
    later = select(steps.contact, in_stance, select(strikes, landed, replace(steps, swing=steps.swing + elapsed)))

    plausible = (steps.swing > _SWING[0]) * (steps.swing < _SWING[1]) * (steps.stance < _LONGEST_STANCE)
    begins = strikes * (1 - state.walking) * steps.stepped * steps.other_lifted * plausible
    guessed = (state.swing_share / steps.swing + state.usual_cadence) / 2
    begun = replace(
        state,
        phase=0,
        cadence=ca.if_else(steps.whole_stance, 1 / (steps.stance + steps.swing), guessed),
        walking=1,
        phase_variance=_FIRST_PHASE_SPREAD**2,
        covariance=0,
        cadence_variance=ca.if_else(steps.whole_stance, *_FIRST_CADENCE_SPREAD) ** 2,
        mismatch=0,
    )
    return replace(select(begins, begun, state), steps=later)
