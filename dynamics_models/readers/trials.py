"""Reading a trial from a CSV file."""

from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, existing_file
from dynamics_models.trial import Trial


def read_trial(path: PathLike) -> Trial:
    """Read one unbroken trial in the project's columns and units."""
    try:
        table = pd.read_csv(existing_file(path)).select_dtypes("number")
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None
    if "time" not in table:
        raise InputError(f"{path}: no column time")
    time = table.pop("time").to_numpy()
    rate = round(float(1 / np.median(np.diff(time))), 3)
    return Trial({name: table[name].to_numpy() for name in table}, rate, str(path), float(time[0]))


def read_trials(*paths: PathLike) -> list[Trial]:
    """Read trials from files, and from the CSV files in folders."""
    files = [file for path in map(Path, paths) for file in (sorted(path.glob("*.csv")) if path.is_dir() else [path])]
    return [read_trial(file) for file in files]
