"""Heel strikes and strides of a finished recording."""

import numpy as np

from dynamics_models.signals import Array

CONTACT = 0.1  # body weights; phase 0 is the moment when the load rises through this
LOADED = 0.6  # body weights that a contact must reach to be a step rather than a scuff
SWING_FORCE = 50.0  # N; scores call anything below this swing
FLAT = 0.18, 0.36  # phases between which the foot lies flat
SHORTEST_STRIDE, LONGEST_STRIDE = 0.6, 2.6  # s


def heel_strikes(load: Array) -> Array:
    """Fractional row numbers at which a step begins, from vertical force in body weights."""
    contact = load > CONTACT
    rises = np.flatnonzero(contact[1:] & ~contact[:-1])
    if len(rises) == 0:
        return np.empty(0)
    rises = rises[np.maximum.reduceat(load, rises + 1) > LOADED]
    return rises + (CONTACT - load[rises]) / (load[rises + 1] - load[rises])


def strides(load: Array, rate: float) -> Array:
    """First and last fractional row of each whole stride, shape (strides, 2). Pauses are left out."""
    strikes = heel_strikes(load)
    spans = np.column_stack([strikes[:-1], strikes[1:]])
    periods = np.diff(strikes) / rate
    return spans[(periods > SHORTEST_STRIDE) & (periods < LONGEST_STRIDE)]


def recorded_strides(load: Array, rate: float) -> Array:
    """Like `strides`. A record too short to hold any may end as its last step begins, before that is fully loaded."""
    if len(spans := strides(load, rate)) or not (load[-1:] > CONTACT).any():
        return spans
    return strides(np.append(load, 1.0), rate)


def true_phase(load: Array, rate: float) -> Array:
    """Phase from 0 to 1 at each row, known in hindsight; NaN outside whole strides."""
    phase = np.full(len(load), np.nan)
    for start, stop in strides(load, rate):
        rows = np.arange(int(np.ceil(start)), int(np.ceil(stop)))
        phase[rows] = (rows - start) / (stop - start)
    return phase


def cycles(values: Array, spans: Array, points: int) -> Array:
    """`values` over each stride in `spans`, resampled to shape (strides, points)."""
    rows = spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * np.arange(points) / points
    return np.interp(rows, np.arange(len(values)), values)
