"""The signals in one file's tables, each on its own clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dynamics_models.data.readers import tare
from dynamics_models.data.readers.column_map import Clock, ColumnMap, Entry
from dynamics_models.data.readers.conversion import SIGNALS, converted, require_plausible
from dynamics_models.data.readers.finding import find, is_from, not_found, usual_entry, usual_names
from dynamics_models.data.readers.formats import read_tables
from dynamics_models.data.readers.series import Series
from dynamics_models.data.readers.table import Column, Table, plain_name
from dynamics_models.data.readers.units import lookup
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

_ALWAYS_ALONG = "knee_angle"  # no signal, but a gait record's shank angle can be found from it


def series_in(tables: Sequence[Table], mapping: ColumnMap) -> dict[str, Series]:
    """The signals that one file holds. With no map, the other complete, numeric columns of their table come along."""
    found: dict[str, Series] = {}
    clocks: dict[Table, tuple[Array, float | None]] = {}
    for name in dict.fromkeys([*SIGNALS, *mapping.columns, mapping.align]):
        entry = _entry(tables, name, mapping)
        if name in ("time", "") or not (match := find(tables, entry, name)):
            continue
        table, columns = match
        if name not in mapping.columns and not pd.notna(columns[0].cells).any():  # a sensor that was not fitted
            table.unread = f"{columns[0].title} is blank"
            continue
        if table not in clocks:
            clocks[table] = _time(table, mapping, _clock(table, mapping) or Clock())
        time, epoch = clocks[table]
        series = Series(time, converted(table, columns, entry, name, mapping), table.source, epoch)
        found[name] = _tared(series, tables, name, mapping) if entry.tare else series
        require_plausible(found[name].values, name, f"{table.source}: {columns[0].title!r}")
    if len(clocks) == 1:
        ((table, (time, epoch)),) = clocks.items()
        for column in table.columns:
            name = plain_name(column.title if _is_shared(column, table) else column.name)
            if name and name not in found and (name == _ALWAYS_ALONG or not mapping.columns) and _comes_along(column):
                found[name] = Series(time, converted(table, [column], Entry(name), name, mapping), table.source, epoch)
    return found


def _is_shared(column: Column, table: Table) -> bool:
    """Whether it takes the headings above a column's own to tell what it is."""
    return bool(column.owners) and (
        column.is_called(_ALWAYS_ALONG) or sum(other.name == column.name for other in table.columns) > 1
    )


def _comes_along(column: Column) -> bool:
    is_signal = any(column.is_called(name) for signal in SIGNALS for name in usual_names(signal))
    is_per_kg = (lookup(column.unit) or ("", 1.0, False))[2]
    if is_signal or is_per_kg or column.refusal or column.cells.dtype.kind not in "fiub":
        return False
    return bool(np.isfinite(column.numbers("")).all())


def _entry(tables: Sequence[Table], signal: str, mapping: ColumnMap) -> Entry:
    return mapping.columns.get(signal) or usual_entry(tables, signal or "time")


def _clock(table: Table, mapping: ColumnMap) -> Clock | None:
    return next((clock for part, clock in mapping.files.items() if is_from(table, part)), None)


def _time(table: Table, mapping: ColumnMap, clock: Clock) -> tuple[Array, float | None]:
    """Each row's time in s, and the POSIX time from which that counts, if it is known."""
    if table.time is not None:
        return table.time, table.epoch
    entry = clock.time or _entry([table], "time", mapping)
    if not clock.rate and (match := find([table], entry, "time")):
        return match[1][0].stamps(table.source) or (converted(*match, entry, "time", mapping), None)
    if not (rate := clock.rate or mapping.source_rate):
        doubt = f" ({table.unread})" * bool(table.unread)
        raise InputError(f"{table.source}: no column time{doubt}; name one in a map, or give `source_rate` there")
    if table.empty_line:
        raise InputError(
            f"{table.source}: line {table.empty_line} is empty, and with no time column it may or may not be a lost "
            "sample; delete it, or write NaN in its cells"
        )
    return (np.arange(len(table.columns[0].cells)) if table.rows is None else table.rows) / rate, None


def _tared(series: Series, tables: Sequence[Table], signal: str, mapping: ColumnMap) -> Series:
    """Less what the same sensor read with no load, in a recording that is read as this one was."""
    entry = mapping.columns[signal]
    unloaded = read_tables(entry.tare)

    def pair(name: str) -> tuple[Series, Series]:
        """A signal in the recording and in the tare. The tare's time is looked for only if it is needed."""
        wanted = replace(_entry(tables, name, mapping), file="")
        matches = find(tables, _entry(tables, name, mapping), name), find(unloaded, wanted, name)
        if not (matches[0] and matches[1]):
            raise not_found(unloaded if matches[0] else tables, wanted.label)
        (table, columns), (other, others) = matches[0], matches[1]
        # A tare that does not state its units has the recording's.
        others = [replace(each, unit=each.unit or column.unit) for each, column in zip(others, columns)]
        other = replace(other, angle_unit=other.angle_unit or table.angle_unit, mass=other.mass or table.mass)
        clock = _clock(table, mapping) or Clock()
        time = _time(other, mapping, _clock(other, mapping) or clock)[0] if entry.tare_by else np.empty(0)
        return (
            Series(_time(table, mapping, clock)[0], converted(table, columns, wanted, name, mapping), table.source),
            Series(time, converted(other, others, wanted, name, mapping), other.source),
        )

    zero = pair(signal)[1]
    if np.isnan(zero.values).all():
        raise InputError(f"{zero.source}: the tare for {signal} has no values")
    if not entry.tare_by:
        return replace(series, values=series.values - tare.constant(zero, series, signal))
    if entry.tare_by != "time":
        return replace(series, values=series.values - tare.by_motion(zero, series, *pair(entry.tare_by), entry.tare_by))
    angle = replace(_entry(tables, "ankle_angle", mapping), file="")
    if signal != "ankle_angle" and find(tables, angle, "ankle_angle") and find(unloaded, angle, "ankle_angle"):
        tare.require_in_step(*pair("ankle_angle"))
    return replace(series, values=series.values - tare.by_time(zero, series))
