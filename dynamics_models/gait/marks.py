"""The few numbers by which a stride of the shank is recognised. None of them depends on the ankle's swing."""

import numpy as np

from dynamics_models.gait.cycle import KNOT_PHASES, KNOTS
from dynamics_models.gait.stride import PHASES
from dynamics_models.signals import Array

# The shank's angle at the end of its swing and at its start, with the foot flat, and late in stance.
MARKS = "high", "low", "flat", "late"
_FLAT, _LATE = slice(21, 40), 48  # knots after the end of the last swing
_STOPPED = 0.02  # of the swing's fastest velocity


def marks_of(shank: Array) -> list[Array]:
    """From its angle at each knot of a cycle that begins and ends with a swing's end, that last sample included."""
    return [shank[KNOTS], shank[KNOTS // 2 :].min(), while_flat(shank), shank[_LATE]]


def while_flat(angle: Array) -> Array:
    """The mean of an angle over the part of such a cycle in which the foot lies flat."""
    return angle[_FLAT].sum() / (_FLAT.stop - _FLAT.start)


def swing_end(shank: Array) -> float:
    """The phase, near 0, at which a stride's shank has all but stopped swinging forward."""
    rise = np.roll(shank, -1) - shank
    fastest = int(np.argmax(rise))
    end = PHASES[fastest] + PHASES[np.argmax(np.roll(rise, -fastest) < _STOPPED * rise[fastest])]
    return float((end + 0.5) % 1 - 0.5)


def overreach_of(shank: Array) -> Array:
    """In such a cycle, how much further forward the shank was since the foot came to lie flat than at the end."""
    return shank[_FLAT.start :].max() - shank[KNOTS]


def marks_of_cycle(shank: Array) -> list[float]:
    """The `MARKS` of a shank's angle at `PHASES`, and then the phase of its swing's end."""
    end = swing_end(shank)
    return [*map(float, marks_of(np.interp(np.append(KNOT_PHASES, 1) + end, PHASES, shank, period=1))), end]
