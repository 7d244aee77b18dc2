"""Telling a table's titles, headings and units from its data."""

import re
from dataclasses import dataclass
from itertools import takewhile

from dynamics_models.data.readers.table import TIME_OF_DAY
from dynamics_models.data.readers.units import looks_like_unit
from dynamics_models.errors import InputError

# opensourceleg logs a failed read as ERROR; the rest are spreadsheets', MATLAB's, R's and Python's.
BLANKS = ("", "-", "ERROR", "None", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "null", "NULL", "#N/A", "#NUM!")
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+([T ].*)?")
_RUN = 4  # rows of numbers on end that are surely data
_STACK = 4  # rows of headings and units, at the most

Row = list[str]


class NoNumbersError(InputError):
    """The text holds no table."""


@dataclass(frozen=True)
class Heading:
    """What stands over one column: its own name, the names above that, and its unit."""

    name: str
    owners: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Header:
    """What precedes the data.

    Attributes:
        length: In rows, with titles and empty rows.
        frame_rate: Hz, if the header states one.
        doubt: Why the columns have no names, if there was text that might have been meant as those.
    """

    length: int
    headings: list[Heading]
    frame_rate: float | None = None
    doubt: str = ""


def is_data(row: Row, spaced: bool = False) -> bool:
    """Whether a row has two values, or one and no text. If `spaced`, a row that is mostly words is a sentence."""
    filled = [cell for cell in row if cell not in BLANKS]
    values = sum(map(_is_value, filled))
    return values >= max(2, spaced * len(filled) / 2) or 0 < values == len(filled)


def find_header(rows: list[Row], source: str, *, spaced: bool) -> Header:
    """The header in a file's first rows. If `spaced`, they were split at spaces, which may also be within a name."""
    filled = [index for index, row in enumerate(rows) if not _is_blank(row)]
    data = [is_data(rows[index], spaced) for index in filled]
    if not (runs := [at for at in range(len(filled)) if all(data[at : at + _RUN])]):
        raise NoNumbersError(f"{source} has no rows of numbers" + f" in its first {len(rows)} lines" * (len(rows) > 9))
    # Settings above the header may be rows of numbers too, but each has a label in front.
    run = next((at for at in runs if _is_value(rows[filled[at]][0])), runs[0])
    body = [rows[index] for index in filled[run:]]
    width = max(_used(row) for row in body[len(body) > 1 :][:_RUN])
    named = [index for index, holds in zip(filled[:run], data) if not holds and _names_columns(rows[index], width)]
    length = max(named, default=-1) + 1
    while length < len(rows) and not _is_sample(rows[length], width, first=length == filled[run]):
        length += 1
    if _counts_columns(body) and length == filled[run]:
        length += 1
    above = [row for row in rows[:length] if any(row)]
    if exported := _vicon(above, length) or _visual3d(above, length):
        return exported
    stack = _stack(above, width)
    if spaced:
        stack = [*takewhile(lambda row: len(row) == width, map(_with_units_joined, reversed(stack)))][::-1]
    if stack:
        return Header(length, stacked_headings(stack))
    doubt = f"no row above its numbers has one name for each of its {width} columns" if above else "it has no header"
    return Header(length, [Heading(str(index)) for index in range(width)], doubt=doubt)


def stacked_headings(rows: list[Row]) -> list[Heading]:
    """Each column's heading, from rows of names and perhaps one of units. A name covers the blanks to its right."""
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    units = [""] * width
    if len(rows) > 1 and (found := [index for index, row in enumerate(rows) if _holds_units(row)]):
        units = [cell.strip("-") for cell in rows.pop(found[-1])]
    headings, left = [], [""] * len(rows)
    for names, unit in zip(zip(*rows), units):
        highest = next((level for level, name in enumerate(names) if name), 0)
        left = [*left[:highest], *names[highest:]]
        *owners, name = [name for name in left if name] or [""]
        headings.append(Heading(name, tuple(owners), unit))
    return headings


def _is_value(cell: str) -> bool:
    return any(kind.fullmatch(cell) for kind in (NUMBER, _DATE, TIME_OF_DAY))


def _is_blank(row: Row) -> bool:
    return all(cell in BLANKS for cell in row)


def _used(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _names_columns(row: Row, width: int) -> bool:
    return len(row) >= width and _used(row) >= min(2, width)


def _is_sample(row: Row, width: int, *, first: bool) -> bool:
    """A row of dashes under the headings says that there are no units."""
    blank = _is_blank(row) and "-" not in row
    return first or (max(len(row), 1) >= width and (blank or is_data(row)))


def _counts_columns(body: list[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and leaves its index's heading blank."""
    first = body[0][1:] if body[0][0] == "" else body[0]
    fractions = any("." in cell for row in body[1:_RUN] for cell in row)
    return len(first) > 1 and fractions and first == [str(index) for index in range(len(first))]


def _holds_units(row: Row) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    return 2 * sum(map(looks_like_unit, cells)) >= len(cells)


def _stack(above: list[Row], width: int) -> list[Row]:
    """The rows of headings and units, top first. A title or a row with a number in it ends them."""
    stack: list[Row] = []
    for index in reversed(range(len(above))):
        row = [above[index][0].lstrip("#% "), *above[index][1:]]
        fills_corner = index > 0 and not above[index - 1][0] and len(row) >= width  # as pandas names its index
        if stack and any(map(NUMBER.fullmatch, row)) and not all(map(_holds_units, stack)):
            break
        has_units = not stack and all(map(looks_like_unit, filter(None, row)))  # of the first columns, perhaps
        if (_names_columns(row, width) or fills_corner or has_units) and not is_data(row):
            stack.append(row)
        elif stack:
            break
    return stack[:_STACK][::-1]


def _with_units_joined(row: Row) -> Row:
    """Without a leading comment mark, and with each unit in brackets back beside its name."""
    if all(cell.startswith(("(", "[")) for cell in row):
        return row
    return re.split(r"\n(?![(\[])", "\n".join(row).strip())


def _vicon(above: list[Row], length: int) -> Header | None:
    """Nexus writes the rate, each output's name, its components, and their units."""
    keys = [row[0].lower() for row in above]
    if "frame" not in keys or (at := keys.index("frame")) < 2 or not NUMBER.fullmatch(above[at - 2][0]):
        return None
    parts = above[at]
    owners, units = ([*row, *[""] * len(parts)] for row in (above[at - 1], (above[at + 1 :] or [[]])[0]))
    headings, owner = [], ""
    for own, part, unit in zip(owners, parts, units):
        owner = own or owner
        headings.append(Heading(f"{owner}.{part}".strip("."), unit=unit))
    return Header(length, headings, float(above[at - 2][0].replace(",", ".")))


def _visual3d(above: list[Row], length: int) -> Header | None:
    """Visual3D writes the file, signal, type, folder and component."""
    if len(above) < 4 or above[-1][0].lower() != "item":
        return None
    names = [f"{name}.{part}".strip(".") if name != "TIME" else name for name, part in zip(above[-4], above[-1])]
    return Header(length, list(map(Heading, names)))
