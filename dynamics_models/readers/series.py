"""Finding each signal in a file's tables, and converting it."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dynamics_models.errors import InputError
from dynamics_models.labels import COMPUTED_LABEL
from dynamics_models.readers.column_map import Clock, ColumnMap, Entry
from dynamics_models.readers.formats import read_tables
from dynamics_models.readers.table import Column, Table, match_key, plain_name
from dynamics_models.readers.units import lookup, to_si
from dynamics_models.signals import UNITS, Array

_ALIASES = {"time": ("t", "timestamp"), "ankle_torque": ("ankle_moment",), "motor_current": ("current",)}
_LARGEST = {"rad": (2.5, "deg"), "A": (500.0, "mA"), "Nm": (2000.0, "Nmm")}  # beyond which the unit must be another


@dataclass(frozen=True, eq=False)
class Series:
    """One signal in SI units, on its file's clock. Missing values are NaN."""

    time: Array
    values: Array
    source: str


def series_in(tables: Sequence[Table], mapping: ColumnMap) -> dict[str, Series]:
    """The signals that one file holds. With no map, its other complete, numeric columns come along."""
    entries = {name: Entry((name, *_ALIASES.get(name, ()))) for name in UNITS} | mapping.columns
    if mapping.align:
        entries.setdefault(mapping.align, Entry(mapping.align))
    time_entry, found, times = entries.pop("time"), {}, {}
    for name, entry in entries.items():
        if match := _find(tables, entry, name):
            table, column = match
            if name == "ankle_torque" and match_key(column.name).endswith(("outputtorque", "motortorque")):
                raise InputError(f"{table.source}: {column.heading} {COMPUTED_LABEL}")
            if id(table) not in times:
                times[id(table)] = _time(table, time_entry, mapping)
            found[name] = Series(times[id(table)], _convert(table, column, entry, name, mapping), table.source)
    if not mapping.columns and len(tables) == 1 and found:
        taken = [alias for name in UNITS for alias in (name, *_ALIASES.get(name, ()))]
        for column in (table := tables[0]).columns:
            name = plain_name(column.name)
            complete = column.cells.dtype.kind in "fiub" and np.isfinite(column.cells).all()
            if (
                name
                and complete
                and not any(map(column.is_called, taken))
                and not (lookup(column.unit) or (0, 0, 0))[2]
            ):
                found.setdefault(
                    name, Series(times[id(table)], _convert(table, column, Entry(name), name, mapping), table.source)
                )
    return found


def not_found(tables: Sequence[Table], wanted: str) -> InputError:
    """An error that suggests the nearest headings."""
    headings = [column.heading for table in tables for column in table.columns]
    nearest = difflib.get_close_matches(wanted, headings, 8, 0.0)
    sources = ", ".join(dict.fromkeys(table.source for table in tables)) or "the file"
    return InputError(f"{sources}: no column {wanted}; the nearest are {', '.join(nearest)}. A map can name it")


def _find(tables: Sequence[Table], entry: Entry, signal: str) -> tuple[Table, Column] | None:
    tables = [table for table in tables if entry.file.lower() in Path(table.source).name.lower()]
    if isinstance(entry.column, int):
        return (
            (tables[0], tables[0].columns[entry.column]) if tables and entry.column < len(tables[0].columns) else None
        )
    for name in [entry.column] if isinstance(entry.column, str) else entry.column:
        matches = [(table, column) for table in tables for column in table.columns if column.is_called(name)]
        if (
            len(matches) > 1
            and len(exact := [m for m in matches if m[1].heading == name]) == 1
            and isinstance(entry.column, str)
        ):
            return exact[0]
        if len(matches) > 1:
            headings = ", ".join(repr(column.heading) for _, column in matches[:4])
            raise InputError(
                f"{tables[0].source}: {signal} could be any of {headings}; name one in a map, or give its index"
            )
        if matches:
            return matches[0]
    return None


def _convert(table: Table, column: Column, entry: Entry, signal: str, mapping: ColumnMap) -> Array:
    what = f"{table.source}: {column.heading!r}"
    wanted = UNITS.get(signal, "rad" if signal.endswith("_angle") and signal in mapping.columns else None)
    stated = column.unit or (table.angle_unit if wanted == "rad" else "")
    if entry.unit and not lookup(entry.unit):
        raise InputError(f"{what}: the map's unit {entry.unit!r} is not known; give a `scale` instead")
    if entry.unit and lookup(stated) not in (None, lookup(entry.unit)):
        raise InputError(f"{what} is in {stated}, but the map says {entry.unit}; to overrule the file give a `scale`")
    factor = entry.scale or to_si(entry.unit or stated, wanted, mapping.mass or table.mass, what)
    values = entry.sign * factor * (column.numbers(table.source) - entry.offset - _tare(entry, signal))
    values[~np.isfinite(values)] = np.nan
    largest, other = _LARGEST.get(UNITS.get(signal, ""), (np.inf, ""))
    if np.count_nonzero(np.abs(values) > largest) > 0.02 * len(values):
        raise InputError(
            f"{what} reaches {np.nanmax(np.abs(values)):.0f} {wanted}; if it is in {other}, give that unit"
        )
    return values


def _tare(entry: Entry, signal: str) -> float:
    if not entry.tare:
        return 0.0
    tables = read_tables(entry.tare)
    if not (match := _find(tables, Entry(entry.column), signal)):
        raise not_found(tables, str(entry.column))
    return float(np.nanmean(match[1].numbers(entry.tare))) - entry.offset


def _time(table: Table, entry: Entry, mapping: ColumnMap) -> Array:
    clock = next(
        (each for key, each in mapping.files.items() if key.lower() in Path(table.source).name.lower()), Clock()
    )
    rows, entry = len(table.columns[0].cells), clock.time or entry
    if table.time is not None:
        return table.time
    if not clock.rate and (match := _find([table], entry, "time")):
        return _convert(table, match[1], entry, "time", mapping)
    if rate := clock.rate or mapping.source_rate:
        return np.arange(rows) / rate
    raise InputError(f"{table.source}: no column time; name one in a map, or give `source_rate` there")
