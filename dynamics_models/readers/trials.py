"""From files to trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike
from dynamics_models.readers.alignment import aligned_time
from dynamics_models.readers.column_map import ColumnMap
from dynamics_models.readers.formats import Source, read_tables
from dynamics_models.readers.merging import SEGMENT, in_order, merge
from dynamics_models.readers.series import Series, not_found, series_in
from dynamics_models.signals import UNITS
from dynamics_models.trial import Trial, write_table


def import_trial(
    *sources: Source, map: ColumnMap | PathLike | None = None, mass: float | None = None, fill: bool = True
) -> list[Trial]:
    """Merge the files of one recording into the project's columns, units and signs.

    Args:
        map: A `ColumnMap`, or its TOML file.
        mass: The person's, kg, for units per kg; it overrules the map's.
        fill: Fill short runs of blank cells. If False, a blank cell is an error.

    Returns:
        The recording's unbroken pieces, in order: one, unless long gaps split it.
    """
    mapping = map if isinstance(map, ColumnMap) else ColumnMap() if map is None else ColumnMap.from_toml(map)
    mapping = mapping if mass is None else replace(mapping, mass=mass)
    if not sources:
        raise InputError("give at least one file")
    files = [read_tables(source) for source in sources]
    tables = [table for file in files for table in file]
    signals: dict[str, Series] = {}
    for file in files:
        found = series_in(file, mapping)
        if not fill:
            _refuse_blanks(found)
        found = {name: in_order(name, series) for name, series in found.items()}
        if mapping.align and mapping.align not in found:
            raise not_found(file, mapping.align)
        if not found and not mapping.columns:
            raise not_found(file, "ankle_angle")
        if mapping.align and signals:
            slope, offset = aligned_time(signals[mapping.align], found.pop(mapping.align), mapping.align)
            found = {name: replace(series, time=slope * series.time + offset) for name, series in found.items()}
        if twice := [name for name in found if name in signals and (name in UNITS or name in mapping.columns)]:
            raise InputError(
                f"{twice[0]} is in both {signals[twice[0]].source} and {found[twice[0]].source}; in the map, give its "
                "`file`, or name it as `align` if the clocks differ. Separate recordings are imported one at a time"
            )
        signals = found | signals
    for name, entry in mapping.columns.items():
        if name != "time" and name not in signals:
            raise not_found(tables, str(entry.column))
    if not signals:
        raise not_found(tables, "ankle_angle")
    pieces = merge(signals, mapping, tables[0].source)
    label = mapping.load_cell or mapping.series_spring
    return [piece.with_signals(ankle_torque=label.torque(piece)) for piece in pieces] if label else pieces


def _refuse_blanks(signals: dict[str, Series]) -> None:
    for name, series in signals.items():
        if (blank := np.isnan(series.time) | np.isnan(series.values)).any():
            when = series.time[row := blank.argmax()]
            what = (
                f"time is missing in data row {row + 1}"
                if np.isnan(when)
                else f"{name} is missing or not finite at {when:.3f} s"
            )
            raise InputError(f"{series.source}: {what}; `ankle-mpc import` fills short gaps")


def read_trials(*paths: PathLike) -> list[Trial]:
    """Read trials that need no map, from files and folders of CSV files. Short gaps are filled; long ones split."""
    trials = []
    for path in map(Path, paths):
        files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv") if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no CSV files")
        trials += [piece for file in files for piece in import_trial(file)]
    return trials


def read_trial(source: Source, mass: float | None = None) -> Trial:
    """Read one unbroken trial that needs no map. `mass` (kg) is for units per kg."""
    first, *others = import_trial(source, mass=mass, fill=False)
    if others:
        end = first.start + first.duration
        raise InputError(f"{first.name} has a gap from {end:.2f} to {others[0].start:.2f} s, and must be unbroken here")
    return first


def save_pieces(pieces: list[Trial], path: PathLike) -> None:
    """Write a recording's pieces as one CSV file, which `read_trials` splits again at the same places."""
    frames = [piece.to_dataframe() for piece in pieces]
    numbered = [frame.assign(**{SEGMENT: number}) for number, frame in enumerate(frames)]
    write_table(frames[0] if len(frames) == 1 else pd.concat(numbered), path)
