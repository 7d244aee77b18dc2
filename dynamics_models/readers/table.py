"""What every reader produces: raw columns on one time base, with whatever the file says about them."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dynamics_models.errors import InputError
from dynamics_models.readers.units import is_unit
from dynamics_models.signals import Array

_BRACKETS = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*")
_SUFFIX = re.compile(r"(.+?)(?:[_ ]|\s*[,/]\s*)((?:rad|deg)[_/]s|nm[_/]kg|[^_ ,/]+)", re.IGNORECASE)


def plain_name(name: str) -> str:
    """A heading in lower case, with single underscores between its words."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower()))


def match_key(name: str) -> str:
    """What is left of a heading when case, spaces and punctuation do not count."""
    return plain_name(name).replace("_", "")


@dataclass
class Column:
    """One column as the file has it.

    Attributes:
        heading: As written.
        unit: As the file states it, beside or in the heading; empty if it does not.
        name: The heading without its unit.
        decimal: The file's decimal mark, for cells that are still text.
    """

    heading: str
    cells: "Array | pd.Series"
    unit: str = ""
    decimal: str = "."
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.heading = self.heading.strip()
        bracketed, suffixed = _BRACKETS.fullmatch(self.heading), _SUFFIX.fullmatch(self.heading)
        if found := bracketed or (suffixed and is_unit(suffixed[2]) and suffixed):
            self.name, self.unit = found[1], self.unit or found[2]

    def is_called(self, name: str) -> bool:
        """Whether `name` means this column, with or without its unit, subject or group."""
        forms = self.heading, self.name, re.split("[:/]", self.name)[-1], self.name.partition(".")[2]
        return match_key(name) in {match_key(form) for form in forms if form}

    def numbers(self, source: str) -> Array:
        """The values, with NaN for blanks. Raises at the first cell that is other text."""
        if self.cells.dtype.kind in "fiub":
            return np.asarray(self.cells, dtype=float)
        text = pd.Series(self.cells).astype("string").str.strip().str.replace("\u2212", "-").replace("", None)
        swapped = text.str.replace(".", "?").str.replace(",", ".") if self.decimal == "," else text
        values = pd.to_numeric(swapped, errors="coerce").to_numpy(float, na_value=np.nan)
        if (bad := np.isnan(values) & text.notna().to_numpy()).any():
            row = int(bad.argmax())
            raise InputError(f"{source}: {text.iloc[row]!r} in data row {row + 1} of {self.heading!r} is not a number")
        return values


@dataclass
class Table:
    """Columns of one length.

    Attributes:
        source: The file, for messages.
        time: Of each row, s, if the format keeps it apart from the columns.
        angle_unit: What the file says that its angles are in.
        mass: The subject's, kg, if the file states it.
    """

    source: str
    columns: list[Column]
    time: Array | None = None
    angle_unit: str = ""
    mass: float | None = None


def from_dataframe(frame: pd.DataFrame, source: str = "the table") -> Table:
    """A DataFrame's columns, and its index if that has a name."""
    frame = frame.reset_index() if frame.index.name is not None else frame
    return Table(source, [Column(str(name), _seconds(cells)) for name, cells in frame.items()])


def _seconds(cells: pd.Series) -> pd.Series:
    return (cells - cells.iloc[0]).dt.total_seconds() if cells.dtype.kind in "mM" and len(cells) else cells
