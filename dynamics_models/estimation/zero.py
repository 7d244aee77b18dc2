"""A load cell's zero, from the level that it rests at while the foot is in the air."""

from dataclasses import dataclass

import casadi as ca

from dynamics_models.compiled import Expression
from dynamics_models.kalman import Reading

LARGEST_OFFSET = 0.3  # body weights; a higher level could be someone leaning on the other foot
_FLAT = 0.022  # body weights within which a smoothed force is at rest
_SMOOTHING = 0.01  # s
_REST = 0.06  # s at rest before a level counts
_STEP, _SURE_STEP = 0.7, 0.85  # body weights above the level that show a step; the second rules out standing
_PEAK_DECAY = 0.4  # body weights/s
_FIRST = 1.2  # s from the start in which a rest needs no step before it, since a run may begin in swing
_MEMORY = 1.5  # s of rest over which the offset is averaged


@dataclass(frozen=True)
class Zero:
    """In body weights, unless said otherwise.

    Attributes:
        offset: What the load cell reads with no load.
        evidence: Seconds of rest behind that offset.
        level: The mean of the present rest, which has lasted `resting` seconds.
        peak: Of the last step, fading.
        excess: The level, while it is that of a swing; otherwise 0.
    """

    offset: Expression = 0.0
    evidence: Expression = 0.0
    level: Expression = 0.0
    resting: Expression = 0.0
    peak: Expression = 0.0
    excess: Expression = 0.0
    smoothed: Expression = 0.0
    age: Expression = 0.0


def zeroed(state: Zero, load: Reading, elapsed: Expression) -> Zero:
    """Take in one reading, in body weights."""
    smoothed = state.smoothed + (load.value - state.smoothed) * elapsed / (_SMOOTHING + elapsed)
    flat = load.believed * (ca.fabs(smoothed - state.level) < _FLAT)
    resting = flat * (state.resting + elapsed)
    level = state.level + (smoothed - state.level) * elapsed / (ca.fmin(resting, 2 * _REST) + elapsed)
    peak = ca.fmax(state.peak - _PEAK_DECAY * elapsed, load.believed * load.value)
    rested = resting > _REST
    too_high = level < state.offset - _FLAT  # no foot pulls on the ground
    evidence = state.evidence * (1 - rested * too_high)
    in_the_air = ca.logic_or(ca.logic_or(peak - level > _STEP, state.age < _FIRST), level < state.offset)
    counts = rested * in_the_air * (level < LARGEST_OFFSET)
    evidence = ca.fmin(evidence + counts * elapsed, _MEMORY)
    offset = state.offset + counts * (level - state.offset) * elapsed / ca.fmax(evidence, elapsed)
    excess = rested * (peak - level > _SURE_STEP) * level
    return Zero(offset, evidence, level, resting, peak, excess, smoothed, state.age + elapsed)
