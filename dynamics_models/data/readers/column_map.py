"""The map: which of a lab's columns is which signal, and how to bring it to the project's conventions."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

from dynamics_models.data.labels import LoadCell, SeriesSpring
from dynamics_models.data.readers.table import plain_name
from dynamics_models.errors import InputError, require_non_negative, require_positive
from dynamics_models.files import PathLike, Strict, parse, read_toml
from dynamics_models.signals import require_mass


@dataclass(frozen=True)
class Entry(Strict):
    """One signal: `sign * (cell - offset - tare)`, converted from its unit.

    Attributes:
        column: A heading; several, if the files differ; or a position counted from 0.
        unit: For a file that states none.
        scale: The factor to SI, in place of any unit, as for volts or counts.
        offset: In the file's own unit.
        tare: A recording of the same column with no load.
        file: Part of the name of the file or sheet to take it from.
        sum: Headings or positions to add up, in place of `column`.
        tare_by: For a tare that is a waveform: the signal whose motion it goes with, or "time".
    """

    column: int | str | tuple[str, ...] = ""
    unit: str = ""
    scale: float | None = None
    sign: Literal[1, -1] = 1
    offset: float = 0.0
    tare: str = ""
    file: str = ""
    sum: tuple[int | str, ...] = ()
    tare_by: str = ""

    def __post_init__(self) -> None:
        if (self.column in ("", ())) != bool(self.sum):
            raise InputError("give either `column` or `sum`")
        for column in self.sum or (self.column,):
            if isinstance(column, int):
                require_non_negative(column=column)
        if self.scale is not None:
            require_positive(scale=self.scale)
        if self.tare_by and not self.tare:
            raise InputError("`tare_by` needs a `tare`")
        object.__setattr__(self, "tare_by", plain_name(self.tare_by))

    @property
    def label(self) -> str:
        """The column or columns, for messages."""
        if self.sum:
            return " + ".join(map(str, self.sum))
        return " or ".join(self.column) if isinstance(self.column, tuple) else str(self.column)


@dataclass(frozen=True)
class Clock(Strict):
    """Where one file's time comes from: a column, or a steady `rate` in Hz."""

    time: Entry | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            require_positive(rate=self.rate)


@dataclass(frozen=True)
class ColumnMap(Strict):
    """How to read a lab's files. docs/data.md shows the TOML form.

    Attributes:
        columns: By signal; `time` is one. Columns that already bear a signal's name need no entry.
        files: Clocks, by part of a file's name.
        source_rate: Of files with no time column, Hz.
        rate: Of the trial, Hz; by default that of the slowest file.
        mass: The person's, kg, for units per kg.
        current: Whether `motor_current` is what was commanded after each sample, or measured at it.
        align: A signal in every file by which to align their clocks with the first one's.
        max_gap: Seconds without a value that are filled. A longer gap splits the trial.
        load_cell: With `series_spring`, a way to compute `ankle_torque` from other signals.
    """

    columns: dict[str, Entry] = field(default_factory=dict)
    files: dict[str, Clock] = field(default_factory=dict)
    source_rate: float | None = None
    rate: float | None = None
    mass: float | None = None
    current: Literal["commanded", "measured"] = "commanded"
    align: str = ""
    max_gap: float = 0.15
    load_cell: LoadCell | None = None
    series_spring: SeriesSpring | None = None

    def __post_init__(self) -> None:
        require_non_negative(max_gap=self.max_gap)
        require_positive(
            **{name: rate for name in ("rate", "source_rate") if (rate := getattr(self, name)) is not None}
        )
        if self.mass is not None:
            require_mass(self.mass)
        columns = {plain_name(name): entry for name, entry in self.columns.items()}
        if len(columns) != len(self.columns):
            raise InputError("two entries under [columns] name the same signal")
        if (self.load_cell is not None) + (self.series_spring is not None) + ("ankle_torque" in columns) > 1:
            raise InputError("give one source of ankle_torque: its column, [load_cell] or [series_spring]")
        object.__setattr__(self, "columns", columns)
        object.__setattr__(self, "align", plain_name(self.align))

    @classmethod
    def from_toml(cls, path: PathLike) -> ColumnMap:
        """Read a map. A tare's path counts from the map's folder."""
        data = read_toml(path)
        if isinstance(data.get("columns"), dict) and (stray := data["columns"].keys() & {f.name for f in fields(cls)}):
            raise InputError(f"{path}: {min(stray)} is a setting, so it must stand above [columns]")
        clocks = data["files"].values() if isinstance(data.get("files"), dict) else ()
        for table, keys in (data.get("columns"), None), *((clock, ["time"]) for clock in clocks):
            if isinstance(table, dict):
                table |= {
                    key: {"column": table[key]} for key in keys or table if not isinstance(table.get(key, {}), dict)
                }
        found = parse(cls, data, path)
        tared = {name: replace(e, tare=str(Path(path).parent / e.tare)) for name, e in found.columns.items() if e.tare}
        return replace(found, columns=found.columns | tared)
