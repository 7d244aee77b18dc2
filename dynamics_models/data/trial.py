"""A trial: named signals sampled at one steady rate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import TYPE_CHECKING

import numpy as np

from dynamics_models.errors import InputError, require_positive
from dynamics_models.files import PathLike, atomic
from dynamics_models.signals import UNITS, Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    """Signals in SI units. Row k holds the sensors read at tick k and the current commanded right after.

    Attributes:
        signals: Equally long, finite columns by name, without `time`.
        rate: Rows per second, Hz.
        name: What error messages call this trial.
        start: Time of the first row, s.
    """

    signals: Mapping[str, Array]
    rate: float
    name: str = "trial"
    start: float = 0.0

    def __post_init__(self) -> None:
        require_positive(rate=self.rate)
        signals = {name: np.asarray(values, dtype=float) for name, values in self.signals.items()}
        object.__setattr__(self, "signals", signals)
        if len({values.shape for values in signals.values()}) != 1:
            raise InputError(f"{self.name}: a trial needs at least one signal, and all of one length")
        for name, values in signals.items():
            if not np.isfinite(values).all():
                when = self.start + np.argmin(np.isfinite(values)) / self.rate
                raise InputError(f"{self.name}: {name} is missing or not finite at {when:.3f} s")

    def __len__(self) -> int:
        return len(next(iter(self.signals.values())))

    def __contains__(self, name: str) -> bool:
        return name in self.signals

    def __getitem__(self, name: str) -> Array:
        if name == "time":
            return self.start + np.arange(len(self)) / self.rate
        self.require(name)
        return self.signals[name]

    def __repr__(self) -> str:
        return f"Trial({self.name!r}, {self.duration:.1f} s at {self.rate:g} Hz: {', '.join(self.signals)})"

    @property
    def duration(self) -> float:
        """Length, s."""
        return len(self) / self.rate

    def require(self, *names: str) -> None:
        """Raise unless the trial has every one of these signals."""
        if missing := [name for name in names if name not in self]:
            raise InputError(f"{self.name}: no column {', '.join(missing)}; it has {', '.join(self.signals)}")

    def rows(self, start: int, stop: int | None = None) -> Trial:
        """The rows from `start` up to `stop`, without copying."""
        signals = {name: values[start:stop] for name, values in self.signals.items()}
        return replace(self, signals=signals, start=self.start + start / self.rate)

    def with_signals(self, **signals: Array) -> Trial:
        """A trial with these signals added or replaced."""
        return replace(self, signals={**self.signals, **signals})

    def to_dataframe(self) -> pd.DataFrame:
        """The trial as a table, standard columns first."""
        import pandas as pd

        names = dict.fromkeys(["time", *(name for name in UNITS if name in self), *self.signals])
        return pd.DataFrame({name: self[name] for name in names})

    def save(self, path: PathLike) -> None:
        """Write the trial as CSV, whole or not at all."""
        write_table(self.to_dataframe(), path)


def hold_out(trials: Sequence[Trial], *patterns: str) -> tuple[list[Trial], list[Trial]]:
    """Split trials into the rest, and those whose names contain a match of a pattern such as "fast-?"."""
    held = [any(fnmatch(trial.name, f"*{pattern}*") for pattern in patterns) for trial in trials]
    if patterns and (all(held) or not any(held)):
        raise InputError(f"{', '.join(patterns)} matches {'every' if all(held) else 'no'} trial; it must hold out some")
    return [t for t, out in zip(trials, held) if not out], [t for t, out in zip(trials, held) if out]


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV file atomically. Text that a spreadsheet would run as a formula gets an apostrophe."""
    formula = r"^([=+\-@\t\r])"
    text = table.select_dtypes(exclude=["number", "bool"]).columns
    table = table.assign(**{name: table[name].astype(str).str.replace(formula, r"'\1", regex=True) for name in text})
    table.columns = table.columns.astype(str).str.replace(formula, r"'\1", regex=True)
    with atomic(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.10g")
