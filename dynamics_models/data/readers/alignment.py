"""Aligning two clocks on a signal that both recorded."""

import numpy as np
from scipy.signal import correlate, find_peaks

from dynamics_models.data.readers.series import Series
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

_RATE = 200.0  # Hz at which the signals are compared
_TEMPLATE, _STRETCH = 120.0, 30.0  # s that find the offset, and s that follow its drift
_SEARCH = 0.2  # s around the last stretch's offset


def aligned_time(base: Series, other: Series, name: str) -> tuple[float, float]:
    """The slope and offset that put `other`'s time on `base`'s clock."""
    (base_start, x), (other_start, y) = _even(base), _even(other)
    middle = max((min(len(x), len(y)) - round(_TEMPLATE * _RATE)) // 2, 0)
    cut = slice(middle, middle + round(_TEMPLATE * _RATE)) if middle else slice(None)
    cut_x, cut_y = (x[cut], y) if len(x) < len(y) else (x, y[cut])
    scores = _correlations(cut_x, cut_y, max(min(len(cut_x), len(cut_y)) // 4, round(2 * _RATE)))
    if -scores.min() > scores.max():  # a sync signal has no sign convention
        y = -y
    scores = np.abs(scores)
    peaks = find_peaks(scores, distance=0.2 * _RATE)[0]
    peaks = peaks[np.argsort(-scores[peaks])]
    where = f"{other.source} cannot be aligned with {base.source} on {name}"
    if not len(peaks) or scores[peaks[0]] < 0.8:
        raise InputError(f"{where}: the two recordings of it do not match; check that the files overlap")
    if len(peaks) > 1 and 1 - scores[peaks[1]] < 2 * (1 - scores[peaks[0]]) + 1e-3:
        raise InputError(
            f"{where}: the match is ambiguous, since one {abs(peaks[1] - peaks[0]) / _RATE:.2f} s away is nearly as "
            "good. Record a sync pulse, a stomp or the start of the walk in both"
        )
    lag = _summit(scores, peaks[0]) - len(cut_y) + 1 + (middle if len(x) < len(y) else -middle)
    slope, lag = _drift(x, y, lag, middle - lag if len(x) < len(y) else middle)
    return 1 + slope, base_start + lag / _RATE - (1 + slope) * other_start


def _even(series: Series) -> tuple[float, Array]:
    good = np.isfinite(series.values)
    time = series.time[good]
    values = np.interp(np.arange(time[0], time[-1], 1 / _RATE), time, series.values[good])
    return float(time[0]), values - values.mean()


def _correlations(x: Array, y: Array, least: int) -> Array:
    """Pearson's r over the overlap at each shift of y along x; 0 where it is under `least` samples or flat."""
    ones_x, ones_y = np.ones(len(x)), np.ones(len(y))
    count = np.round(correlate(ones_x, ones_y))
    sum_x, sum_y = correlate(x, ones_y), correlate(ones_x, y)
    spread_x, spread_y = correlate(x * x, ones_y) - sum_x**2 / count, correlate(ones_x, y * y) - sum_y**2 / count
    usable = (count >= least) & (spread_x > 1e-3 * count * x.var()) & (spread_y > 1e-3 * count * y.var())
    return np.where(
        usable, (correlate(x, y) - sum_x * sum_y / count) / np.sqrt(np.abs(spread_x * spread_y) + 1e-300), 0
    )


def _summit(scores: Array, peak: int) -> float:
    before, top, after = scores[peak - 1 : peak + 2]
    return float(peak + 0.5 * (before - after) / min(before - 2 * top + after, -1e-12))


def _drift(x: Array, y: Array, lag: float, anchor: float) -> tuple[float, float]:
    """A line through the lags of successive stretches of y, followed outward from `anchor`: slope, and lag at 0."""
    length, reach, found = round(_STRETCH * _RATE), round(_SEARCH * _RATE), []
    for starts in range(max(int(anchor), 0), len(y), length), range(int(anchor) - length, -1, -length):
        near = lag
        for start in starts:
            first = start + round(near) - reach
            part_x, part_y = x[max(first, 0) : max(first + length + 2 * reach, 0)], y[start : start + length]
            if len(part_x) == length + 2 * reach and len(part_y) == length:
                scores = _correlations(part_x, part_y, length)[length - 1 : length + 2 * reach]
                if 0 < (peak := int(scores.argmax())) < 2 * reach and scores[peak] > 0.8:
                    near = first + _summit(scores, peak) - start
                    found.append((start + length / 2, near))
    if len(found) < 3:
        return 0.0, lag
    places, lags = np.transpose(found)
    slope, intercept = np.polyfit(places, lags, 1)
    return float(slope), float(intercept)
