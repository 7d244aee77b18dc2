"""One signal as it comes from a file."""

from dataclasses import dataclass

from dynamics_models.signals import Array


@dataclass(frozen=True, eq=False)
class Series:
    """One signal in SI units, on its file's clock. Missing values are NaN.

    Attributes:
        epoch: The POSIX time at which that clock read 0, if the file states it.
    """

    time: Array
    values: Array
    source: str
    epoch: float | None = None
