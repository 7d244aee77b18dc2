"""Finding the strides whose force is not that of one whole foot, as when a foot lands on a treadmill's other belt."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dynamics_models.gait.events import CONTACT
from dynamics_models.signals import LONGEST_SWING, Array

CAUSE = "the force is not that of an ordinary step, as when a foot lands on the other belt or plate"
_LEAST_SWING = 0.15  # of a stride
_BEST = 0.2  # share of the strides that set the standard, since most of a walk may have crossed
_LOST_SWING = 0.06, 0.15  # of the stride, and of the swing's duration; slower walking loses only the first
_SINGLE_SUPPORT = 0.28, 0.42  # phases at which the other foot is in the air at any speed
_STRAY_LOAD = 0.04  # body weights on the other belt then
_UNLIKE = 0.06, 3.0  # mean distance from the median stride: in body weights, and as a multiple of the usual one
_OTHER_PACE = 0.08  # share by which the period then differs from the median one
_NAMED = 6  # strides in a note


def sound_strides(load: Array, other_load: Array | None, periods: Array) -> NDArray[np.bool_]:
    """Which strides to average, from their loads in body weights, of shape (strides, phases), and periods in s."""
    swing = (load < min(np.median(load.min(axis=1)), CONTACT) + CONTACT).mean(axis=1)
    sound = (swing >= _LEAST_SWING) & (swing * periods <= LONGEST_SWING)
    if not sound.any():
        return sound
    # The other foot on this belt shortens the swing.
    best = sound & (swing >= np.quantile(swing[sound], 1 - _BEST, method="higher"))
    share, duration = np.median(swing[best]), np.median((swing * periods)[best])
    sound &= (swing > share - _LOST_SWING[0]) | (swing * periods > (1 - _LOST_SWING[1]) * duration)
    if other_load is not None:  # this foot on the other belt loads that while its own foot swings
        first, last = (round(phase * load.shape[1]) for phase in _SINGLE_SUPPORT)
        stray = other_load[:, first:last].mean(axis=1)
        sound &= stray < np.quantile(stray[sound], _BEST, method="lower") + _STRAY_LOAD
    return sound & _alike(load, periods, sound)


def _alike(load: Array, periods: Array, sound: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The strides shaped like the median one, and those at another pace that are shaped like a neighbour."""
    distance = np.abs(load - np.median(load[sound], axis=0)).mean(axis=1)
    near_next = np.abs(np.diff(load, axis=0)).mean(axis=1) <= _UNLIKE[0]
    paced_apart = np.abs(periods / np.median(periods[sound]) - 1) > _OTHER_PACE
    kept = paced_apart & (np.append(near_next, False) | np.append(False, near_next))
    return np.asarray(kept | (distance <= max(_UNLIKE[0], _UNLIKE[1] * np.median(distance[sound]))))


def left_out_note(starts: Sequence[tuple[str, float]], sound: NDArray[np.bool_]) -> str:
    """Counts and names the strides that are not sound, from each stride's trial and the time at which it starts."""
    out = [start for start, keep in zip(starts, sound) if not keep]
    name = out[0][0]
    times = [f"{time:.1f} s" + f" of {trial}" * (trial != name) for trial, time in out[:_NAMED]]
    listed = ", ".join(times) + " and others" * (len(out) > _NAMED)
    return f"{name}: the mean stride leaves out {len(out)} of {len(sound)} strides, from {listed}; in them {CAUSE}"
