"""The few numbers by which a stride of the shank is recognised. None of them depends on the ankle's swing."""

import numpy as np

from dynamics_models.gait.cycle import KNOT_PHASES, KNOTS
from dynamics_models.gait.stride import PHASES, Stride
from dynamics_models.signals import Array

# The shank's angle at the end of its swing and at its start, with the foot flat, and late in stance.
MARKS = "high", "low", "flat", "late"
_FLAT, _LATE = slice(21, 40), 48  # knots after the end of the last swing


def marks_of(shank: Array) -> list[Array]:
    """From its angle at each knot of a cycle that begins and ends with a swing's end, that last sample included."""
    return [shank[KNOTS], shank[KNOTS // 2 :].min(), while_flat(shank), shank[_LATE]]


def while_flat(angle: Array) -> Array:
    """The mean of an angle over the part of such a cycle in which the foot lies flat."""
    return angle[_FLAT].sum() / (_FLAT.stop - _FLAT.start)


def swing_end(shank: Array) -> float:
    """The phase, near 0, at which a stride's shank is furthest forward."""
    near = (PHASES + 0.5) % 1 - 0.5
    return float(near[np.argmax(np.where(np.abs(near) < 0.15, shank, -np.inf))])


def marks_of_stride(stride: Stride) -> list[float]:
    """Its `MARKS`, and then the phase of its swing's end."""
    assert stride.shank is not None
    end = swing_end(stride.shank)
    return [*map(float, marks_of(np.interp(np.append(KNOT_PHASES, 1) + end, PHASES, stride.shank, period=1))), end]
