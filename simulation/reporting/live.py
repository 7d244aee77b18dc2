"""The newest state of a recording that is still growing. Each look reads only the ends of its two files."""

import csv
import io
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dynamics_models import InputError
from dynamics_models.gait import Activity
from dynamics_models.signals import Array
from mpc.command import FAULT_BITS, Fault, Status
from mpc.hardware.notes import notes_beside, parsed_notes
from mpc.observation import as_number

WINDOW = 2.0  # s that are shown
_TAIL = 2**18  # bytes; about two seconds at 200 Hz
_LONGEST_HEADER = 2**14  # bytes


@dataclass(frozen=True)
class Latest:
    """The last `WINDOW` of a recording.

    Attributes:
        columns: By name, with NaN for a blank cell.
        age: Seconds since the file last grew.
        ending: Why the recording ended, which may be empty; None while it goes on, or if its notes do not say.
    """

    columns: dict[str, Array]
    age: float
    reason: str = ""
    ending: str | None = None

    def last(self, name: str) -> float:
        """A column's newest value; NaN if there is no such column."""
        return float(self.columns[name][-1]) if name in self.columns else math.nan

    @property
    def status(self) -> Status | None:
        """Of the newest step."""
        return dict(enumerate(Status)).get(self.last("status"))  # type: ignore[call-overload]

    @property
    def activity(self) -> Activity | None:
        """As estimated then."""
        return dict(enumerate(Activity)).get(self.last("estimated_activity"))  # type: ignore[call-overload]

    @property
    def faults(self) -> list[Fault]:
        """Of that step."""
        return faults_in(self.last("faults"))


def faults_in(bits: float) -> list[Fault]:
    """Those whose `FAULT_BITS` make this sum."""
    return [fault for fault, bit in FAULT_BITS.items() if math.isfinite(bits) and int(bits) & bit]


def latest(path: Path) -> Latest | None:
    """None until the recording has a whole row."""
    if not path.exists():
        return None
    with path.open("rb") as file:
        header = file.readline(_LONGEST_HEADER).decode("utf-8-sig", "replace")
    names = next(csv.reader([header.strip()]), [])
    if len(header) < _LONGEST_HEADER and not header.endswith("\n"):
        return None
    if not {"time", "motor_current", "status"} <= set(names):
        raise InputError(
            f"{path} is not a recording as a Recorder writes it, with time, motor_current and status between commas"
        )
    rows = [row for row in csv.reader(_last_lines(path)[1:]) if len(row) == len(names)]
    if not rows:
        return None
    table = np.array([list(map(as_number, row)) for row in rows])
    times = table[:, names.index("time")]
    columns = dict(zip(names, table[~(times < times[-1] - WINDOW)].T))

    beside = notes_beside(path)
    lines = _last_lines(beside) if beside.exists() else []
    notes = {note["event"]: note for note in parsed_notes(lines[1:], beside)}
    ending = str(notes["end"].get("reason", "")) if "end" in notes else None
    return Latest(columns, time.time() - path.stat().st_mtime, str(notes.get("status", {}).get("reason", "")), ending)


def _last_lines(path: Path) -> list[str]:
    """The first may lack its start. One that lacks its end is left out."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, io.SEEK_END) - _TAIL, 0))
        return [f"{line}\n" for line in file.read(_TAIL).decode(errors="replace").split("\n")[:-1]]
