"""What a sensor reads with no load: a constant, or a waveform that goes with the motion."""

import numpy as np
from scipy.spatial import KDTree

from dynamics_models.data.readers.series import Series
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

_NEGLIGIBLE = 0.03  # of the signal's RMS, by which a constant tare may wander
_ALIKE = 0.03  # of the motion's range, RMS, within which two stretches of motion are the same
_UNMATCHED = 0.02  # share of a recording that may be left without a tare, as a gap
_GRAIN = 0.001  # of the motion's range; the tare is averaged over stretches that are this close
_FINE = 1e-3  # s between the moments of a tare that are compared
# Seconds around a moment at which the motion is compared. The one-sided ones serve near a recording's ends.
_CENTRED = np.linspace(-0.1, 0.1, 5)
_WINDOWS = (_CENTRED, 1.0), (_CENTRED - 0.1, 2.0), (_CENTRED + 0.1, 2.0)  # with a handicap on each one's distance


def constant(tare: Series, signal: Series, name: str) -> float:
    """The tare's mean. Raises if it moves by more than noise does, and by enough to matter."""
    values = tare.values[np.isfinite(tare.values)]
    swing = values - values.mean()
    lasting = swing[1:] @ swing[:-1] / len(swing)  # the part of the variance that is not white noise
    is_waveform = lasting > max(0.2, 2.5 / np.sqrt(len(swing))) * swing.var()
    if is_waveform and lasting > _NEGLIGIBLE**2 * np.nanmean((signal.values - values.mean()) ** 2):
        raise InputError(
            f"{tare.source}: the tare for {name} is no constant, but a waveform of {np.sqrt(lasting):.3g} RMS. If it "
            'goes with the motion, give `tare_by = "ankle_angle"` or `tare_by = "time"` in the map'
        )
    return float(values.mean())


def by_time(tare: Series, signal: Series) -> Array:
    """The tare at each of the signal's rows, with both counted from their first."""
    time, values = _known(tare)
    since, own = signal.time - np.nanmin(signal.time), time - np.nanmin(tare.time)
    slack = 0.5 * np.median(np.diff(own))
    covered = (since > own[0] - slack) & (since < own[-1] + slack)
    if (~covered).mean() > _UNMATCHED:
        raise InputError(
            f"{tare.source}: the tare lasts {own[-1]:.2f} s and {signal.source} {np.nanmax(since):.2f} s; for a motion "
            'that repeats, give `tare_by = "ankle_angle"`'
        )
    return np.where(covered, np.interp(since, own, values), np.nan)


def require_in_step(motion: Series, tare_motion: Series) -> None:
    """Raise unless a recording and its tare make the same motion at the same times."""
    apart = np.sqrt(np.nanmean((by_time(tare_motion, motion) - motion.values) ** 2))
    if apart > max(_ALIKE * np.ptp(_known(motion)[1]), np.radians(0.5)):
        raise InputError(
            f"{tare_motion.source}: its ankle_angle is {np.degrees(apart):.1f}° RMS from that of {motion.source} at "
            'the same times; give `tare_by = "ankle_angle"`'
        )


def by_motion(tare: Series, signal: Series, motion: Series, tare_motion: Series, name: str) -> Array:
    """The tare at each of the signal's rows, from the moments at which it made the same motion.

    A short stretch of the motion is compared, so that speed and acceleration count as well as position.
    """
    (time, angle), (own_time, own_angle), (tare_time, values) = map(_known, (motion, tare_motion, tare))
    if not (span := np.ptp(own_angle)):
        raise InputError(f"{tare.source}: {name} does not move, so the tare cannot go with it")
    moments = np.linspace(tare_time[0], tare_time[-1], min(round(np.ptp(tare_time) / _FINE) + 1, 20 * len(values)))
    zeros = np.interp(moments, tare_time, values)
    result, nearest = np.full(len(signal.time), np.nan), np.full(len(signal.time), np.inf)
    for lags, handicap in _WINDOWS:
        offered, whole = _stretches(moments, lags, own_time, own_angle / span)
        wanted, rows = _stretches(signal.time, lags, time, angle / span)
        if not len(whole):
            continue
        cells, cell_of = np.unique(np.round(offered / _GRAIN), axis=0, return_inverse=True)
        means = np.bincount(cell_of.ravel(), zeros[whole]) / np.bincount(cell_of.ravel())
        distance, cell = KDTree(cells * _GRAIN).query(wanted, distance_upper_bound=_ALIKE * np.sqrt(len(lags)))
        better = handicap * (distance + _GRAIN) < nearest[rows]
        result[rows[better]] = means[cell[better]]
        nearest[rows[better]] = handicap * (distance[better] + _GRAIN)
    # The recording's ends have fewer windows to match by. They are given up where they match worse than the rest.
    inside = _stretches(signal.time, 2 * _CENTRED, time, angle)[1]
    if len(inside):
        result[nearest > _WINDOWS[-1][1] * nearest[inside].max()] = np.nan
    if len(unmatched := inside[np.isnan(result[inside])]) > _UNMATCHED * len(result):
        raise InputError(
            f"{tare.source}: the tare does not cover the {name} of {signal.source}, first at "
            f"{signal.time[unmatched[0]]:.2f} s; record it over the same range and speeds"
        )
    return result


def _known(series: Series) -> tuple[Array, Array]:
    good = np.isfinite(series.time) & np.isfinite(series.values)
    if good.sum() < 2 or (np.diff(series.time[good]) < 0).any():
        raise InputError(f"{series.source}: a tare that goes with the motion needs values whose time runs forward")
    return series.time[good], series.values[good]


def _stretches(moments: Array, lags: Array, time: Array, values: Array) -> tuple[Array, Array]:
    """The values around each moment whose window lies within the recording, and which moments those are."""
    whole = np.flatnonzero((moments + lags[0] >= time[0] - 1e-9) & (moments + lags[-1] <= time[-1] + 1e-9))
    return np.interp(moments[whole, None] + lags, time, values), whole
