"""A ground force that its file leaves blank while the foot is in the air."""

from dataclasses import replace

import numpy as np

from dynamics_models.data.readers.series import Series
from dynamics_models.signals import LONGEST_SWING

_SHORTEST_SWING = 0.1  # s; a shorter blank is a lost reading
_SURELY_SWING = 0.25  # s before a heel strike and after a toe-off
_EDGE = 0.6  # of the peak force, below which the readings beside a swing lie
_UNLOADED = 0.05  # of the peak force
_MOST_UNLOADED = 0.2  # share of the readings; with more, the file records its swings


def zero_in_swing(force: Series) -> Series:
    """The force with zeros for the blanks that are swings.

    Blanks amid stance stay, as do all blanks in a file that records its swings. So does the middle of a blank too long
    for one swing, during which the foot stood where nothing measured it.
    """
    blank, size = np.isnan(force.values), np.abs(force.values)
    if not blank.any():
        return force
    peak = np.nanquantile(size, 0.95)
    if (size[~blank] <= _UNLOADED * peak).mean() > _MOST_UNLOADED:
        return force
    values = force.values.copy()
    for start, stop in np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2):
        edges = [row for row in (start - 1, stop) if 0 <= row < len(size)]
        time = force.time[start:stop]
        length = time[-1] - time[0]
        if size[edges].max() > _EDGE * peak or (length < _SHORTEST_SWING and len(edges) == 2):
            continue
        near = np.abs(time[:, None] - force.time[edges]).min(axis=1) <= _SURELY_SWING
        values[start:stop][near | (length <= LONGEST_SWING)] = 0.0
    return replace(force, values=values)
