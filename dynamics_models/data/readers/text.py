"""Delimited text: plain CSV and TSV, OpenSim's .mot and .sto, and Vicon Nexus and Visual3D exports."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from dynamics_models.data.readers.header import BLANKS, NUMBER, Row, find_header, is_data
from dynamics_models.data.readers.plug_in_gait import true_unit
from dynamics_models.data.readers.table import Column, Table
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

_HEAD = 300  # lines with a digit, within which the header must end
_LONGEST_HEAD = 2**22  # characters
_VICON_BLOCK = re.compile(
    r'^"?(Devices|Model Outputs|Trajectories|Segments|Joints|Events)[",;\t]*$', re.MULTILINE | re.IGNORECASE
)
_SPACES = " "


def read_text(path: Path) -> list[Table]:
    """The tables in a text file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return read_delimited(file, str(path))


def read_delimited(file: TextIO, source: str, separator: str = "") -> list[Table]:
    """One table, or one for each block of a Vicon export. Unless the separator is given, the text shows it."""
    is_vicon = _VICON_BLOCK.search("".join(_head(file)))
    file.seek(0)
    if not is_vicon:
        return [_read_block(file, source, separator)]
    text = file.read()
    starts = [match.start() for match in _VICON_BLOCK.finditer(text)]
    blocks = [text[start:stop] for start, stop in pairwise([*starts, len(text)])]
    kept = [block for block in blocks if not block[:8].strip('"').lower().startswith("events")]
    return [_read_block(io.StringIO(block), source, separator) for block in kept or blocks]


def _head(file: TextIO) -> list[str]:
    lines: list[str] = []
    size = with_digits = 0
    while with_digits < _HEAD and size < _LONGEST_HEAD and (line := file.readline(_LONGEST_HEAD)):
        lines.append(line)
        size += max(len(line), 32)
        with_digits += re.search(r"\d", line) is not None
    return lines


def _separator(head: list[str]) -> str:
    body = [line for line in head if line.strip()]
    body = body[len(body) // 2 :]
    return next((mark for mark in "\t;|," if 2 * sum(mark in line for line in body) > len(body)), _SPACES)


def _rows(lines: Iterator[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Each row's cells, with the number of lines before it. A quoted cell may run over several lines."""
    if separator == _SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    before = 0
    for row in reader:
        yield before, [cell.strip() for cell in row]
        before = reader.line_num


def _read_block(file: TextIO, source: str, separator: str) -> Table:
    head = _head(file)
    if any("\0" in line for line in head):
        raise InputError(f"{source} is not text in UTF-8; save it so, or give it the ending of its format")
    separator = separator or _separator(head)
    try:
        numbered = list(_rows(iter(head), separator))
        rows = [row for _, row in numbered]
        header = find_header(rows, source, spaced=separator == _SPACES)
        body, skipped = rows[header.length :], numbered[header.length][0]
        marks = {mark for row in body for cell in row if NUMBER.fullmatch(cell) for mark in ".," if mark in cell}
        decimal = "," if marks == {","} else "."
        data = list(islice(filter(is_data, body), 5))
        width = max([len(header.headings), *map(len, data[:4])])
        frame = _parse(_after(file, skipped), separator, decimal, width, source, skipped)
        filled = frame.notna().any(axis=1).to_numpy()
        table = Table(source, [], unread=header.doubt)
        if not filled.all() or frame[min(map(len, data[-1:]), default=width) - 1].isna().any():
            counts = np.array([len(row) for _, row in _rows(_after(file, skipped), separator)])
            _refuse_lost_cells(counts[: len(filled)], filled, separator, source, skipped)
            table.rows, table.empty_line = _places(counts[: len(filled)], filled, width, skipped)
            frame = frame[filled]
    except csv.Error as error:
        raise InputError(f"{source} is not a table: {error}") from None
    table.columns = [
        Column(heading.name, frame[index], heading.unit, decimal, heading.owners)
        for index, heading in enumerate(header.headings)
    ]
    if header.frame_rate is not None:
        table.time = _frame_times(table, header.frame_rate)
        for column in table.columns:
            if column.cells.dtype.kind in "fi":
                column.unit = true_unit(column.name, column.unit, np.abs(column.numbers(source)))
    if stated := re.search(r'^"?inDegrees\s*=\s*(yes|no)', "".join(head), re.MULTILINE | re.IGNORECASE):
        table.angle_unit = "deg" if stated[1].lower() == "yes" else "rad"
    return table


def _after(file: TextIO, lines: int) -> TextIO:
    file.seek(0)
    deque(islice(file, lines), maxlen=0)
    return file


def _parse(file: TextIO, separator: str, decimal: str, width: int, source: str, skipped: int) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            file,
            sep=r"\s+" if separator == _SPACES else separator,
            decimal=decimal,
            header=None,
            names=range(width),
            skipinitialspace=True,
            skip_blank_lines=False,
            na_values=BLANKS,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{source}: " + re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + skipped), cause)) from None
    if not isinstance(frame.index, pd.RangeIndex):
        raise InputError(f"{source}: its rows have more cells than its header has names")
    return frame


def _refuse_lost_cells(counts: Array, filled: Array, separator: str, source: str, skipped: int) -> None:
    """A row that has lost a cell slides under the wrong names. The last row may just have been cut short.

    opensourceleg stops logging a variable that keeps failing, and between spaces a blank cell cannot be seen.
    """
    lines = np.flatnonzero(filled & (counts > 1))[:-1]
    if not len(lines):
        return
    short = counts[lines] < np.median(counts[lines[:5]])
    if short.any() if separator == _SPACES else short[-3:].all():
        line = skipped + lines[short.argmax()] + 1
        raise InputError(f"{source}: line {line} has fewer cells than the first rows, so its columns are in doubt")


def _places(counts: Array, filled: Array, width: int, skipped: int) -> tuple[Array | None, int]:
    """A `Table`'s rows and empty line. Blank cells are a lost sample, and an empty line after every row is not."""
    places = np.flatnonzero(filled)
    empty = (counts <= 1) & ~filled
    if len(places) < 2 or ((np.diff(places) == 2).all() and empty[places[:-1] + 1].all()):
        return None, 0
    inside = np.flatnonzero(empty[places[0] : places[-1]])
    return places, int(skipped + places[0] + inside[0] + 1) if len(inside) and width > 1 else 0


def _frame_times(table: Table, rate: float) -> Array:
    frames = table.columns[0].numbers(table.source) - 1
    if len(table.columns) < 2 or not table.columns[1].is_called("sub frame"):
        return frames / rate
    within = table.columns[1].numbers(table.source)
    return (frames * (np.nanmax(within) + 1) + within) / rate
