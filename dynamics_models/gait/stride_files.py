"""Reading a mean stride from a file: a walk over time, or one stride over phase."""

from collections.abc import Sequence

import numpy as np

from dynamics_models.data.readers.column_map import ColumnMap, Entry
from dynamics_models.data.readers.conversion import converted
from dynamics_models.data.readers.extraction import series_in
from dynamics_models.data.readers.finding import find, not_found, usual_entry
from dynamics_models.data.readers.formats import read_tables
from dynamics_models.data.readers.series import Series
from dynamics_models.data.readers.swing import zero_in_swing
from dynamics_models.data.readers.table import Table
from dynamics_models.data.readers.trials import pieces_of
from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.files import PathLike
from dynamics_models.gait import Stride, prepare_record, typical_stride
from dynamics_models.gait.events import LONGEST_STRIDE, SHORTEST_STRIDE, recorded_strides
from dynamics_models.gait.stride import PHASES, POINTS
from dynamics_models.signals import GRAVITY, Array, require_mass

_PHASE = "phase", "gait_cycle", "gait_phase"  # its headings, the surest first
_CURVES = "ankle_torque", "ankle_angle", "grf_prosthesis", "grf_intact", "shank_angle", "hip_angle", "knee_angle"


def read_stride(path: PathLike, mass: float) -> Stride:
    """The stride of a person of `mass` kg. Whatever a profile over phase leaves out is the built-in stride's."""
    require_mass(mass)
    tables = read_tables(path)
    if profile := _profile(tables, mass):
        pieces = [profile]
    else:
        pieces = pieces_of([tables], ColumnMap(mass=mass), fill=False)
        # If no piece has a stride, the longest is left to show why.
        pieces = [piece for piece in pieces if _has_stride(piece, mass)] or [max(pieces, key=len)]
    return Stride.mean_of(*(prepare_record(piece, mass, mass) for piece in pieces), mass=mass)


def _has_stride(piece: Trial, mass: float) -> bool:
    return len(recorded_strides(piece["grf_prosthesis"] / (mass * GRAVITY), piece.rate)) > 0


def _profile(tables: Sequence[Table], mass: float) -> Trial | None:
    """One stride over phase as a walk of identical strides, to be checked and smoothed like any; None for a walk."""
    if not (match := next(filter(None, (find(tables, Entry(name), "phase") for name in _PHASE)), None)):
        return None
    table, (column,) = match
    timed = find([table], usual_entry([table], "time"), "time")
    if table.time is not None or (timed and column.cells.dtype.kind not in "fiu"):
        return None
    cells = column.numbers(table.source)
    phase = cells / 100 if cells[-1] > 50 else cells
    if not (np.all(np.diff(phase) > 0) and 0 <= phase[0] < 0.1 and 0.9 <= phase[-1] <= 1):
        if timed:
            return None
        rises = np.append(np.isfinite(cells[0]), np.diff(cells) > 0)
        found = f"runs from {cells[0]:g} to {cells[-1]:g}"
        if not rises.all():
            found = f"does not at data row {rises.argmin() + 1}"
        raise InputError(f"{table.source}: phase must rise from 0 to 1, or from 0 to 100%, but {found}")
    typical = typical_stride()
    period = typical.period
    if timed:
        time = converted(*timed, Entry("time"), "time", ColumnMap())
        period = (time[-1] - time[0]) / (phase[-1] - phase[0])
        if not SHORTEST_STRIDE < period < LONGEST_STRIDE:
            return None
    over_phase = ColumnMap({"time": Entry(column.title, scale=1.0)}, mass=mass)
    signals = {name: series.values for name, series in series_in([table], over_phase).items() if name in _CURVES}
    if "ankle_torque" not in signals:
        raise not_found([table], "ankle_torque")
    cycle = {name: _curve(name, phase, values, table.source) for name, values in signals.items()}
    cycle.setdefault("ankle_angle", typical.angle)
    cycle.setdefault("grf_prosthesis", typical.load * mass * GRAVITY)
    cycle.setdefault("grf_intact", np.roll(cycle["grf_prosthesis"], POINTS // 2))
    return Trial({name: np.tile(values, 5) for name, values in cycle.items()}, POINTS / period, table.source)


def _curve(name: str, phase: Array, values: Array, source: str) -> Array:
    if name.startswith("grf"):
        values = zero_in_swing(Series(phase, values, source)).values  # a stride lasts about a second
    if (blank := np.isnan(values)).any():
        raise InputError(f"{source}: {name} is missing or not finite at {100 * phase[blank.argmax()]:g}% of the stride")
    return np.interp(PHASES, phase, values, period=1)
