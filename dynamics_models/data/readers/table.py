"""What every reader produces: raw columns on one time base, with whatever the file says about them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dynamics_models.data.readers.units import is_unit
from dynamics_models.errors import InputError
from dynamics_models.signals import Array

MAX_CELLS = 250_000_000  # that a compressed file may unpack to
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*\s?(Z|[-+]\d\d:?\d\d)?")
TIME_OF_DAY = re.compile(r"(\d+ days? )?(\d+:)?\d+:\d\d([.,]\d*)?")
_BRACKETS = re.compile(r"(.*?)\s*[(\[{]([^()\[\]]*)[)\]}]\s*")
_SUFFIX = re.compile(r"(.+?)(?:[_ ]|\s*[,/]\s*)((?:rad|deg)[_/]s|nm{0,2}[_/]kg|[^_ ,/]+)", re.IGNORECASE)
_SPELT = {"": None, "true": "1", "false": "0"}


def plain_name(name: str) -> str:
    """A heading in lower case, with single underscores between its words."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower()))


def match_key(name: str) -> str:
    """What is left of a heading when case, spaces and punctuation do not count."""
    return plain_name(name).replace("_", "")


@dataclass(eq=False)
class Column:
    """One column as the file has it.

    Attributes:
        heading: As written.
        unit: As the file states it, beside or in the heading; empty if it does not.
        decimal: The file's decimal mark, for cells that are still text.
        owners: The headings stacked above this one, outermost first.
        refusal: Why the cells cannot be converted, unless a map's `scale` takes that over.
        uncalibrated: The cells before a calibration of the file's, which a map's `scale` replaces.
        part_of: The column with the whole force, if this one is a single sensor's share.
        name: The heading without its unit.
    """

    heading: str
    cells: Array | pd.Series
    unit: str = ""
    decimal: str = "."
    owners: tuple[str, ...] = ()
    refusal: str = ""
    uncalibrated: Array | None = None
    part_of: str = ""
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.heading = " ".join(self.heading.split())
        self.name, own_unit = _name_and_unit(self.heading)
        shared_units = [found[2] for found in map(_BRACKETS.fullmatch, self.owners) if found and is_unit(found[2])]
        self.unit = self.unit or own_unit or "".join(shared_units[-1:])

    @property
    def title(self) -> str:
        """The heading with those above it."""
        return ".".join([*self.owners, self.heading])

    def is_called(self, name: str) -> bool:
        """Whether `name` means this column, with or without its unit, subject or group."""
        return match_key(name) in self._keys

    @cached_property
    def _keys(self) -> set[str]:
        forms = [self.title, self.heading, self.name, re.split("[:/]", self.name)[-1], self.name.partition(".")[2]]
        above = [_name_and_unit(owner)[0] for owner in self.owners]
        forms += [".".join([*above[first:], self.name]) for first in range(len(above))]
        return {match_key(form) for form in forms if form}

    def numbers(self, source: str) -> Array:
        """The values, with NaN for blanks. Raises at the first cell that is other text."""
        if self.cells.dtype.kind in "fiub":
            return np.asarray(self.cells if isinstance(self.cells, np.ndarray) else self.cells.astype(float), float)
        text = self._text()
        spelt = text.str.lower().str.replace("\u2212", "-").replace(_SPELT)
        swapped = spelt.str.replace(".", "?").str.replace(",", ".") if self.decimal == "," else spelt
        values = pd.to_numeric(swapped, errors="coerce").to_numpy(float, na_value=np.nan)
        self._refuse_first(np.isnan(values) & text.notna().to_numpy(), "a number", source)
        return values

    def stamps(self, source: str) -> tuple[Array, float | None] | None:
        """Dates or clock readings as seconds, with the POSIX time from which dates count; None for other cells."""
        if self.cells.dtype.kind in "fiub" or not pd.notna(self.cells).any():
            return None
        stamps = pd.Series(self.cells)
        if stamps.dtype.kind not in "mM":
            text = self._text().str.replace(",", ".")
            first = "".join(text.dropna()[:1])
            if _DATE_AND_TIME.fullmatch(first):
                stamps = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
            elif TIME_OF_DAY.fullmatch(first):
                stamps = pd.to_timedelta(text.str.replace(r"^(\d+:[\d.]+)$", r"0:\1", regex=True), errors="coerce")
            else:
                return None
            self._refuse_first((stamps.isna() & text.notna()).to_numpy(), "a time", source)
        if stamps.dtype.kind == "m":
            return stamps.dt.total_seconds().to_numpy(float, na_value=np.nan), None
        start = stamps.dropna().iloc[0]
        return (stamps - start).dt.total_seconds().to_numpy(float, na_value=np.nan), start.timestamp()

    def _text(self) -> pd.Series:
        return pd.Series(self.cells).astype("string").str.strip().replace("", None)

    def _refuse_first(self, bad: Array, wanted: str, source: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            cell = self._text().iloc[row]
            raise InputError(f"{source}: {cell!r} in data row {row + 1} of {self.title!r} is not {wanted}")


def _name_and_unit(heading: str) -> tuple[str, str]:
    bracketed, suffixed = _BRACKETS.fullmatch(heading), _SUFFIX.fullmatch(heading)
    found = bracketed or (suffixed and is_unit(suffixed[2]) and suffixed)
    return (found[1], found[2]) if found else (heading, "")


@dataclass(eq=False)
class Table:
    """Columns of one length.

    Attributes:
        source: The file, for messages.
        time: Of each row, s, if the format keeps it apart from the columns.
        angle_unit: What the file says that its angles are in.
        mass: The subject's, kg, if the file states it.
        epoch: The POSIX time at which `time` is 0, if the file states it.
        rows: Each row's place among the file's samples, if blank ones were left out.
        empty_line: The first line among the rows that may be a lost sample or only a space; 0 if there is none.
        unread: What else the file holds that could not be read, for when a column is not found.
    """

    source: str
    columns: list[Column]
    time: Array | None = None
    angle_unit: str = ""
    mass: float | None = None
    epoch: float | None = None
    rows: Array | None = None
    empty_line: int = 0
    unread: str = ""


def require_size(cells: int, source: object) -> None:
    """Raise if a compressed file declares more than can be unpacked."""
    if cells > MAX_CELLS:
        raise InputError(f"{source} holds {cells:,} cells, more than the limit of {MAX_CELLS:,}; split it")
