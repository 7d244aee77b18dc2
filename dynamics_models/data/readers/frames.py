"""DataFrames, and the files that pandas reads for us: Parquet and Excel workbooks."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.data.readers.header import NoNumbersError, stacked_headings
from dynamics_models.data.readers.table import Column, Table, require_size
from dynamics_models.data.readers.text import read_delimited
from dynamics_models.errors import InputError, require_extra

MAX_WORKBOOK_BYTES = 2**30  # unpacked


def from_dataframe(frame: pd.DataFrame, source: str = "the table") -> Table:
    """A DataFrame's columns, and its index if that has a name or holds times."""
    if frame.index.name is None and frame.index.dtype.kind in "mM" and "time" not in frame:
        frame = frame.rename_axis("time")
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    levels = [[str(name) for name in frame.columns.get_level_values(n)] for n in range(frame.columns.nlevels)]
    filled = frame.notna().any(axis=1).to_numpy()
    frame = frame if filled.all() else frame[filled]
    columns = [
        Column(heading.name, frame.iloc[:, index], heading.unit, owners=heading.owners)
        for index, heading in enumerate(stacked_headings(levels))
    ]
    return Table(source, columns, rows=None if filled.all() else np.flatnonzero(filled))


def read_parquet(path: Path) -> list[Table]:
    """Its one table."""
    require_extra("pyarrow", "files")
    from pyarrow.parquet import read_metadata

    declared = read_metadata(path)
    groups = map(declared.row_group, range(declared.num_row_groups))
    require_size(sum(group.column(n).num_values for group in groups for n in range(group.num_columns)), path)
    return [from_dataframe(pd.read_parquet(path, engine="pyarrow"), str(path))]


def read_workbook(path: Path) -> list[Table]:
    """The tables on each sheet that has numbers, read like text so that titles and headings mean the same."""
    packed = path.suffix.lower() != ".xls"
    engine, module = ("openpyxl", "openpyxl") if packed else ("calamine", "python_calamine")
    require_extra(module, "files")
    if packed:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of 1 GiB; save it as CSV")
    with pd.ExcelFile(path, engine=engine) as file:
        if packed:
            require_size(sum((sheet.max_row or 0) * (sheet.max_column or 0) for sheet in file.book.worksheets), path)
        sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, keep_default_na=False)
    tables = []
    for name, sheet in sheets.items():
        text = io.StringIO(sheet.to_csv(sep="\t", header=False, index=False, lineterminator="\n"))
        try:
            tables += read_delimited(text, f"{path} [{name}]" if len(sheets) > 1 else str(path), separator="\t")
        except NoNumbersError:
            continue
    if not tables:
        raise InputError(f"{path} has no sheet with rows of numbers")
    return tables
