"""From files to trials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.data.readers.alignment import aligned_time
from dynamics_models.data.readers.column_map import ColumnMap
from dynamics_models.data.readers.conversion import SIGNALS
from dynamics_models.data.readers.extraction import series_in
from dynamics_models.data.readers.finding import not_found
from dynamics_models.data.readers.formats import Source, read_tables
from dynamics_models.data.readers.merging import SEGMENT, in_order, merge, on_one_clock
from dynamics_models.data.readers.series import Series
from dynamics_models.data.readers.swing import zero_in_swing
from dynamics_models.data.readers.table import Table
from dynamics_models.data.trial import Trial, write_table
from dynamics_models.errors import InputError
from dynamics_models.files import PathLike
from dynamics_models.signals import FEET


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
    return pieces_of([read_tables(source) for source in sources], mapping, fill=fill)


def pieces_of(files: Sequence[Sequence[Table]], mapping: ColumnMap, *, fill: bool) -> list[Trial]:
    """`import_trial`, from the tables of each file."""
    tables = [table for file in files for table in file]
    signals: dict[str, Series] = {}
    for file in files:
        found = on_one_clock({name: _tidied(name, series, fill) for name, series in series_in(file, mapping).items()})
        if mapping.align and mapping.align not in found:
            raise not_found(file, mapping.align)
        if not found and not mapping.columns:
            raise not_found(file, "ankle_angle")
        if mapping.align and signals:
            slope, offset = aligned_time(signals[mapping.align], found.pop(mapping.align), mapping.align)
            found = {name: replace(s, time=slope * s.time + offset, epoch=None) for name, s in found.items()}
        if twice := [name for name in found if name in signals and (name in SIGNALS or name in mapping.columns)]:
            raise InputError(
                f"{twice[0]} is in both {signals[twice[0]].source} and {found[twice[0]].source}; in the map, give its "
                "`file`, or name it as `align` if the clocks differ. Separate recordings are imported one at a time"
            )
        signals = found | signals
    for name, entry in mapping.columns.items():
        if name != "time" and name not in signals:
            raise not_found(tables, entry.label + f" in a file named like {entry.file!r}" * bool(entry.file))
    if not signals:
        raise not_found(tables, "ankle_angle")
    pieces = merge(on_one_clock(signals), mapping, tables[0].source)
    label = mapping.load_cell or mapping.series_spring
    return [piece.with_signals(ankle_torque=label.torque(piece)) for piece in pieces] if label else pieces


def _tidied(name: str, series: Series, fill: bool) -> Series:
    """In order, with a force that is blank in swing at zero. Unless blanks may be filled, raises for any other."""
    advice = "`ankle-mpc import` fills short gaps"
    if not fill and (blank := np.isnan(series.time)).any():
        raise InputError(f"{series.source}: time is missing in data row {blank.argmax() + 1}; {advice}")
    series = in_order(name, series)
    series = zero_in_swing(series) if name in FEET else series
    if not fill and (blank := np.isnan(series.values)).any():
        when = series.time[blank.argmax()]
        raise InputError(f"{series.source}: {name} is missing or not finite at {when:.3f} s; {advice}")
    return series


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
