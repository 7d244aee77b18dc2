"""A walk strung together from mean strides. It is smoother and more regular than any real one."""

from collections.abc import Sequence

import numpy as np

from dynamics_models import InputError, Stride, Trial
from dynamics_models.errors import require_type
from dynamics_models.gait.activity import ACTIVITY_CODES
from dynamics_models.gait.stride import PHASES
from dynamics_models.signals import DEFAULT_MASS, GRAVITY, Array, require_mass
from simulation.walks.generator import RATE
from simulation.walks.walk import Walk

_TURNOVER = 0.7, 0.95  # phases between which one stride gives way to the next


def string_strides(strides: Sequence[Stride], mass: float = DEFAULT_MASS, name: str = "strung strides") -> Walk:
    """These strides one after the other, each turning into the next during its swing, for a wearer of `mass` kg.

    Its `true_speed` is 0 in a stride whose speed is not known. It has a shank only if every stride has.
    """
    require_mass(mass)
    if len(strides) < 2:
        raise InputError("a walk takes at least two strides")
    for stride in strides:
        require_type(Stride, strides=stride)
    ends = np.cumsum([0.0, *(stride.period for stride in strides)])
    number, phase = np.divmod(np.interp(np.arange(0, ends[-1] - 1e-9, 1 / RATE), ends, np.arange(len(ends))), 1)
    this = number.astype(int)
    following = np.minimum(this + 1, len(strides) - 1)
    turned = np.sin(np.pi / 2 * np.interp(phase, _TURNOVER, (0, 1))) ** 2
    below, between = np.divmod(phase * len(PHASES), 1)
    points = below.astype(int), (below.astype(int) + 1) % len(PHASES)

    def curve(part: str) -> Array:
        table = np.array([getattr(stride, part) for stride in strides])
        old, new = (
            (1 - between) * table[row, points[0]] + between * table[row, points[1]] for row in (this, following)
        )
        return old + turned * (new - old)

    signals = {
        "ankle_angle": curve("angle"),
        "ankle_torque": mass * curve("torque"),
        "grf_prosthesis": mass * GRAVITY * np.maximum(curve("load"), 0),
        "grf_intact": mass * GRAVITY * np.maximum(curve("intact_load"), 0),
        "true_speed": np.array([stride.speed or 0.0 for stride in strides])[this],
        "true_slope": np.array([stride.slope for stride in strides])[this],
        "true_activity": np.array([float(ACTIVITY_CODES[stride.activity]) for stride in strides])[this],
    }
    if all(stride.shank is not None for stride in strides):
        signals["shank_angle"] = curve("shank")
    return Walk(Trial(signals, RATE, name), mass)
