"""Choosing a reader for a file."""

import struct
import zlib
from typing import TypeAlias

import pandas as pd
from scipy.io.matlab import MatReadError

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, existing_file
from dynamics_models.readers.binary import read_c3d, read_mat, read_tdms
from dynamics_models.readers.table import Table, from_dataframe
from dynamics_models.readers.text import read_text

MAX_BYTES = 2 * 2**30
_BINARY = {".c3d": read_c3d, ".mat": read_mat, ".tdms": read_tdms}
_DAMAGE = (
    OSError,
    ValueError,
    RuntimeError,
    KeyError,
    IndexError,
    EOFError,
    TypeError,
    MatReadError,
    struct.error,
    zlib.error,
)

Source: TypeAlias = PathLike | pd.DataFrame


def read_tables(source: Source) -> list[Table]:
    """Every table in a file or DataFrame. A file's ending says what it is; any other ending is text."""
    if isinstance(source, pd.DataFrame):
        return [from_dataframe(source)]
    path = existing_file(source)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB; split it")
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise InputError(f"{path} is a workbook; save it as CSV")
    if (reader := _BINARY.get(path.suffix.lower())) is None:
        return read_text(path)
    try:
        return reader(path)
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from None
