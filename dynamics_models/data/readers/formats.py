"""Choosing a reader for a file."""

import pandas as pd

from dynamics_models.data.readers.c3d import read_c3d
from dynamics_models.data.readers.frames import from_dataframe, read_parquet, read_workbook
from dynamics_models.data.readers.matlab import read_mat
from dynamics_models.data.readers.table import Table
from dynamics_models.data.readers.tdms import read_tdms
from dynamics_models.data.readers.text import read_text
from dynamics_models.errors import AnkleMpcError, InputError
from dynamics_models.files import PathLike, existing_file

MAX_BYTES = 2 * 2**30
_BINARY = {
    ".c3d": read_c3d,
    ".mat": read_mat,
    ".tdms": read_tdms,
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), read_workbook),
}

type Source = PathLike | pd.DataFrame


def read_tables(source: Source) -> list[Table]:
    """Every table in a file or DataFrame. A file's ending says what it is; any other ending is text."""
    if isinstance(source, pd.DataFrame):
        return [from_dataframe(source)]
    path = existing_file(source)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB; split it")
    if path.suffix.lower() in (".ods", ".xlsb"):
        raise InputError(f"{path} is a kind of workbook that is not read; save it as .xlsx or CSV")
    if (reader := _BINARY.get(path.suffix.lower())) is None:
        return read_text(path)
    try:
        return reader(path)
    except AnkleMpcError:
        raise
    except Exception as error:  # the formats' libraries share no narrower base
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from None
