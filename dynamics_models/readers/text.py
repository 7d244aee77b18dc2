"""Delimited text: plain CSV and TSV, OpenSim's .mot and .sto, and Vicon Nexus and Visual3D exports."""

import csv
import io
import re
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models.errors import InputError
from dynamics_models.readers.table import Column, Table
from dynamics_models.readers.units import is_unit

_HEAD = 300  # lines in which the header must end
_BLANKS = ["ERROR", "None", "nan", "NAN", "-", "#NUM!"]  # beside pandas' own; opensourceleg logs a failed read as ERROR
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_VICON_BLOCK = re.compile(r"^(?:Devices|Model Outputs|Trajectories|Segments|Joints|Events)[,;\t]*$", re.MULTILINE)
_SPACES = " "


def read_text(path: Path) -> list[Table]:
    """One table, or one for each block of a Vicon export."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = list(islice(iter(lambda: file.readline(2**20), ""), _HEAD))
        if not _VICON_BLOCK.search("".join(head)):
            _refuse_lost_columns(path, head)
            return [_read_block(str(path), head, path)]
        text = "".join(head) + file.read()
    starts = [match.start() for match in _VICON_BLOCK.finditer(text)]
    blocks = [
        text[start:stop] for start, stop in pairwise([*starts, len(text)]) if not text.startswith("Events", start)
    ]
    return [_read_block(str(path), block.split("\n", _HEAD)[:_HEAD], io.StringIO(block)) for block in blocks]


def _separator(head: list[str]) -> str:
    body = [line for line in head if line.strip()]
    body = body[len(body) // 2 :]
    return next((mark for mark in "\t;|," if 2 * sum(mark in line for line in body) > len(body)), _SPACES)


def _cells(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return line.split()
    return [
        cell.strip()
        for cell in next(
            csv.reader([line.strip("\n").replace("\0", "")], delimiter=separator, skipinitialspace=True), []
        )
    ]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell and cell not in _BLANKS]
    numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in filled)
    return numbers >= min(2, len(cells)) and 2 * numbers >= len(filled)


def _read_block(source: str, head: list[str], whole: Path | io.StringIO) -> Table:
    separator = _separator(head)
    try:
        lines = [(number, row) for number, line in enumerate(head) if any(row := _cells(line, separator))]
    except csv.Error as error:
        raise InputError(f"{source} is not a table: {error}") from None
    data = [_is_data(row) for _, row in lines]
    first = next((index for index in range(len(lines)) if all(data[index : index + 4])), None)
    if first is None or any("\0" in line for line in head):
        raise InputError(f"{source} has no rows of numbers in its first {_HEAD} lines; it must be a table in UTF-8")
    above, body = [row for _, row in lines[:first]], [row for _, row in lines[first:]]
    marks = {mark for row in body for cell in row if _NUMBER.fullmatch(cell) for mark in ".," if mark in cell}
    decimal = "," if marks == {","} else "."
    used = max(max(index for index, cell in enumerate(row) if cell) for row in body[:4]) + 1
    headings, units, rate = _header(above, used)
    width = max(len(headings), *map(len, body[:4]))
    try:
        frame = pd.read_csv(
            whole,
            sep=r"\s+" if separator == _SPACES else separator,
            decimal=decimal,
            header=None,
            names=range(width),
            skiprows=lines[first][0],
            skipinitialspace=True,
            na_values=_BLANKS,
            encoding="utf-8-sig",
            encoding_errors="replace",
            low_memory=False,
        ).dropna(how="all")
    except pd.errors.ParserError as error:
        raise InputError(f"{source}: {str(error).rpartition('error: ')[2].strip()}") from None
    if not isinstance(frame.index, pd.RangeIndex) and frame.index.dtype.kind != "i":
        raise InputError(f"{source}: its rows have more cells than its header has names")
    units += [""] * width
    columns = [Column(name, frame[index], units[index], decimal) for index, name in enumerate(headings)]
    table = Table(source, columns)
    if rate is not None:
        frames, within = (column.numbers(source) for column in columns[:2])
        table.time = ((frames - 1) * (np.nanmax(within) + 1) + within) / rate
    if stated := re.search(r"^inDegrees\s*=\s*(yes|no)", "".join(head), re.MULTILINE | re.IGNORECASE):
        table.angle_unit = "deg" if stated[1].lower() == "yes" else "rad"
    return table


def _header(above: list[list[str]], width: int) -> tuple[list[str], list[str], float | None]:
    """Each column's heading and unit, and the frame rate if the header states one."""
    rows = [row for row in above if len(row) >= width and sum(map(bool, row)) > min(1, width - 1)]
    keys = [row[0].lower() for row in above]
    if "frame" in keys and (at := keys.index("frame")) >= 2 and _NUMBER.fullmatch(above[at - 2][0]):  # Vicon Nexus
        owners = pd.Series(above[at - 1] + [""] * len(above[at])).replace("", None).ffill().fillna("")
        names = [f"{owner}.{part}".strip(".") for owner, part in zip(owners, above[at])]
        return names, above[at + 1] if at + 1 < len(above) else [], float(above[at - 2][0].replace(",", "."))
    if keys[-1:] == ["item"] and len(above) >= 4:  # Visual3D: file, signal, type, folder, component
        return (
            [f"{name}.{part}".strip(".") if name != "TIME" else name for name, part in zip(above[-4], above[-1])],
            [],
            None,
        )
    if len(rows) >= 2 and 2 * sum(map(is_unit, units := [cell.strip("-") for cell in rows[-1]])) >= sum(
        map(bool, units)
    ):
        return rows[-2], units, None
    if rows:
        return [rows[-1][0].lstrip("#% "), *rows[-1][1:]], [], None
    return [str(index) for index in range(width)], [], None


def _refuse_lost_columns(path: Path, head: list[str]) -> None:
    """opensourceleg stops logging a variable that keeps failing, and the later ones slide under the wrong names."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2**16, 0))
        tail = [line for line in file.read().decode(errors="replace").splitlines() if line.strip()][-4:-1]
    separator = _separator(head)
    widths = [
        len(row)
        for line in head
        if separator != _SPACES and "\0" not in line and _is_data(row := line.strip("\n").split(separator))
    ]
    if len(widths) > 4 and tail and all(1 < len(line.split(separator)) < widths[4] for line in tail):
        raise InputError(f"{path}: its last rows have fewer cells than its first, so its columns cannot be told apart")
