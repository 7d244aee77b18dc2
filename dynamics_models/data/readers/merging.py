"""Putting signals with their own times on one steady grid, and cutting it at long gaps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dynamics_models.data.readers.column_map import ColumnMap
from dynamics_models.data.readers.series import Series
from dynamics_models.data.resampling import resampled
from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

MAX_ROWS = 20_000_000
SEGMENT = "segment"  # the column that numbers the pieces of a split trial
_STEADY = 0.1  # of a period, by which stamps may stray and still count as steady


def in_order(name: str, series: Series) -> Series:
    """The series without blank or repeated stamps. Raises if time runs backward."""
    time, values, source = series.time, series.values, series.source
    if not (stamped := np.isfinite(time)).all():
        time, values = time[stamped], values[stamped]
    steps = np.diff(time)
    if np.isfinite(values).sum() < 2:
        raise InputError(f"{source}: {name} has fewer than two values")
    if (steps < 0).any():
        row = int(np.argmax(steps < 0))
        raise InputError(
            f"{source}: time runs backward, from {time[row]:g} to {time[row + 1]:g} s, at data row {row + 2}"
        )
    if (repeats := steps == 0).any():
        if np.count_nonzero(repeats & (np.abs(np.diff(values)) > 0)) > 0.02 * len(steps):
            raise InputError(
                f"{source}: many rows share a time stamp; save time with more digits, or give the file's `rate`"
            )
        time, values = time[np.append(True, ~repeats)], values[np.append(True, ~repeats)]
    return replace(series, time=time, values=values)


def on_one_clock(signals: Mapping[str, Series]) -> dict[str, Series]:
    """With the signals whose files state when they began counted from the earliest of those moments."""
    earliest = min((series.epoch for series in signals.values() if series.epoch is not None), default=0.0)
    return {
        name: series
        if series.epoch is None
        else replace(series, time=series.time + round(series.epoch - earliest, 6), epoch=earliest)
        for name, series in signals.items()
    }


def _native_rate(series: Series) -> tuple[float, bool]:
    """The rate in Hz, and whether the stamps are steady."""
    time = series.time
    period = (time[-1] - time[0]) / (len(time) - 1)
    steady = bool(np.abs(time - np.linspace(time[0], time[-1], len(time))).max() <= _STEADY * period)
    if not steady:
        steps = np.diff(time)
        usual = np.quantile(steps, 0.5, method="lower")
        period = steps[(steps >= 0.6 * usual) & (steps <= 1.4 * usual)].mean()
    if (rate := 1 / period) < 5:
        raise InputError(f"{series.source}: its rows are {period:g} s apart; if time is in ms or frames, give its unit")
    slack = 2 * _STEADY / len(time) if steady else 0.01
    return float(round(rate) if abs(round(rate) / rate - 1) < slack else rate), steady


def merge(signals: Mapping[str, Series], mapping: ColumnMap, name: str) -> list[Trial]:
    """The stretches during which every signal is known, at one rate."""
    rates = {key: _native_rate(series) for key, series in signals.items()}
    rate = mapping.rate or min(native for native, _ in rates.values())
    spans = [series.time[np.isfinite(series.values)][[0, -1]] for series in signals.values()]
    start, stop = max(span[0] for span in spans), min(span[1] for span in spans)
    if stop <= start:
        raise InputError(f"{name}: the signals do not overlap in time; if the clocks differ, give `align` in the map")
    if (stop - start) * rate > MAX_ROWS:
        raise InputError(f"{name}: {stop - start:g} s at {rate:g} Hz is more than the limit of {MAX_ROWS:,} rows")
    if not all(steady for _, steady in rates.values()):
        start = np.ceil(start * rate - 1e-6) / rate
    grid = start + np.arange(int((stop - start) * rate + 2 * _STEADY) + 1) / rate

    columns, known = {}, np.ones(len(grid), bool)
    for key, series in signals.items():
        (native, steady), good = rates[key], np.isfinite(series.values)
        time = series.time[0] + np.arange(len(good)) / native if steady else series.time
        time, values = time[good], series.values[good]
        nudge = 0.01 / native  # rounding must not move a grid point off its own sample
        if (
            steady
            and native == rate
            and good.all()
            and abs((first := (start - time[0]) * rate) - round(first)) < _STEADY
        ):
            columns[key] = values[round(first) : round(first) + len(grid)]
        else:
            columns[key] = resampled(key, grid, time, values)
        if key == "motor_current" and (mapping.current == "measured" or not steady or native != rate):
            columns[key] = _mean_over_ticks(time, values, grid, rate, mapping.current == "measured")
        for gap in np.flatnonzero(np.diff(time) > max(mapping.max_gap, 1.6 / native) + nudge):
            known[np.searchsorted(grid, time[gap] + nudge) : np.searchsorted(grid, time[gap + 1] - nudge)] = False
    if (segment := columns.pop(SEGMENT, None)) is not None:
        known &= np.abs(segment - np.round(segment)) < 1e-3
    origin = start if start > 1e6 else 0.0  # a wall clock's digits would not survive a CSV file
    edges = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
    pieces = [
        Trial({key: x[a:b] for key, x in columns.items()}, rate, name, float(grid[a] - origin))
        for a, b in edges
        if b - a > 1
    ]
    if not pieces:
        raise InputError(f"{name}: there is no stretch in which every signal is known")
    return pieces


def _mean_over_ticks(time: Array, values: Array, grid: Array, rate: float, measured: bool) -> Array:
    """A command holds until the next sample; a measurement tells of the interval before it."""
    time = np.append(time, time[-1] + 2 / rate)
    held = np.append(values[1:], values[-1]) if measured else values
    charge = np.append(0, np.cumsum(held * np.diff(time)))
    return (np.interp(grid + 1 / rate, time, charge) - np.interp(grid, time, charge)) * rate
