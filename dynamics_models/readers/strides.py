"""Reading a mean stride from a file: a walk over time, or one stride over phase."""

import numpy as np

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike
from dynamics_models.gait import Stride, prepare_record, typical_stride
from dynamics_models.gait.stride import PHASES, POINTS
from dynamics_models.readers.column_map import ColumnMap
from dynamics_models.readers.formats import read_tables
from dynamics_models.readers.series import not_found, series_in
from dynamics_models.readers.trials import read_trial
from dynamics_models.signals import GRAVITY, Array
from dynamics_models.trial import Trial


def read_stride(path: PathLike, mass: float) -> Stride:
    """The stride of a person of `mass` kg. Whatever a profile over phase leaves out is the built-in stride's."""
    tables = read_tables(path)
    columns = [column for table in tables for column in table.columns]
    phases = [column for column in columns if column.is_called("phase") or column.is_called("gait_cycle")]
    if not phases or any(column.is_called("time") for column in columns):
        return Stride.mean_of(prepare_record(read_trial(path, mass), mass, mass), mass=mass)

    phase = phases[0].numbers(str(path))
    phase = phase / 100 if phase[-1] > 50 else phase
    if not (np.all(np.diff(phase) > 0) and 0 <= phase[0] < 0.1 and 0.9 <= phase[-1] <= 1):
        raise InputError(f"{path}: phase must rise from 0 to 1, or from 0 to 100%")
    found, typical = series_in(tables, ColumnMap(source_rate=100.0, mass=mass)), typical_stride()
    if "ankle_torque" not in found:
        raise not_found(tables, "ankle_torque")

    def curve(name: str, usual: Array) -> Array:
        return np.interp(PHASES, phase, found[name].values, period=1) if name in found else usual

    force = curve("grf_prosthesis", typical.load * mass * GRAVITY)
    cycle = {
        "ankle_torque": curve("ankle_torque", PHASES),
        "ankle_angle": curve("ankle_angle", typical.angle),
        "grf_prosthesis": force,
        "grf_intact": curve("grf_intact", np.roll(force, POINTS // 2)),
    }
    # As a walk of identical strides, the profile gets the same checks and smoothing as any record.
    walk = Trial({name: np.tile(values, 5) for name, values in cycle.items()}, POINTS / typical.period, str(path))
    return Stride.mean_of(prepare_record(walk, mass, mass), mass=mass)
