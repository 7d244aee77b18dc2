"""From a column's cells to a signal in the project's units and signs."""

from collections.abc import Sequence

import numpy as np

from dynamics_models.data.labels import COMPUTED_LABEL
from dynamics_models.data.readers.column_map import ColumnMap, Entry
from dynamics_models.data.readers.table import Column, Table, match_key
from dynamics_models.data.readers.units import SHARE, lookup, to_si
from dynamics_models.errors import InputError
from dynamics_models.signals import FEET, UNITS, Array

SIGNALS = UNITS | {"foot_contact": SHARE, "gait_phase": SHARE}  # that are looked for in every file, with their units
_LARGEST = {"rad": (2.5, "deg"), "A": (500.0, "mA"), "Nm": (2000.0, "Nmm")}  # beyond which the unit must be another
_FASTEST_SHANK = 25.0  # rad/s, over a sprinter's
_STRAYS = 0.02  # share of the values that may lie beyond those


def converted(table: Table, columns: Sequence[Column], entry: Entry, signal: str, mapping: ColumnMap) -> Array:
    """The sum of these columns in SI units, before any tare. Missing values are NaN."""
    values = np.sum([_one(table, column, entry, signal, mapping) for column in columns], axis=0)
    values[~np.isfinite(values)] = np.nan
    is_bare = not (entry.scale or entry.unit or columns[0].unit)
    return values / 100 if signal == "gait_phase" and is_bare and np.fmax.reduce(values, initial=0) > 50 else values


def require_plausible(values: Array, signal: str, what: str) -> None:
    """Raise if the values show that the unit is another. `what` names the column."""
    unit = SIGNALS.get(signal, "")
    largest, other = (_FASTEST_SHANK, "deg/s") if signal == "shank_velocity" else _LARGEST.get(unit, (np.inf, ""))
    if np.count_nonzero(np.abs(values) > largest) > _STRAYS * len(values):
        raise InputError(f"{what} reaches {np.nanmax(np.abs(values)):.0f} {unit}; if it is in {other}, give that unit")
    if unit == SHARE and np.count_nonzero(np.abs(values - 0.5) > 0.501) > _STRAYS * len(values):
        raise InputError(
            f"{what} runs from {np.nanmin(values):g} to {np.nanmax(values):g}, but {signal} must lie from 0 to 1; give "
            "its `scale` in a map, or another heading"
        )


def _one(table: Table, column: Column, entry: Entry, signal: str, mapping: ColumnMap) -> Array:
    what = f"{table.source}: {column.title!r}"
    if signal == "ankle_torque" and match_key(column.name).endswith(("outputtorque", "motortorque")):
        raise InputError(f"{table.source}: {column.title} {COMPUTED_LABEL}")
    if column.refusal and not entry.scale:
        raise InputError(f"{what} {column.refusal}")
    if column.part_of and signal in FEET and not (entry.sum or entry.scale):
        raise InputError(f'{what} is one sensor of a type 3 plate; for its force, give "{column.part_of}" with no sign')
    is_angle = signal.endswith("_angle")
    wanted = SIGNALS.get(signal, "rad" if is_angle and signal in mapping.columns else None)
    stated = column.unit
    if not stated and table.angle_unit and (is_angle or wanted == "rad/s"):
        stated = table.angle_unit + "/s" * (not is_angle)
    if entry.unit and not lookup(entry.unit):
        raise InputError(f"{what}: the map's unit {entry.unit!r} is not known; give a `scale` instead")
    if entry.unit and lookup(stated) not in (None, lookup(entry.unit)):
        raise InputError(f"{what} is in {stated}, but the map says {entry.unit}; to overrule the file give a `scale`")
    factor = entry.scale or to_si(entry.unit or stated, wanted, mapping.mass or table.mass, what)
    cells = column.uncalibrated if entry.scale and column.uncalibrated is not None else column.numbers(table.source)
    return entry.sign * factor * (cells - entry.offset / max(len(entry.sum), 1))
