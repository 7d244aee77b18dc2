"""The notes beside a recording: one JSON object a line, for its set-up, each change of status, and its end."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dynamics_models import InputError, Stride
from mpc.command import Command, Status
from mpc.hardware.steps import Setup, Step
from mpc.observation import as_number
from mpc.references import TerrainReference
from mpc.wrappers.wrapper import guarded_within

FORMAT_VERSION = 1
Note = dict[str, Any]


def notes_beside(recording: Path) -> Path:
    """Where a recording's notes are."""
    return recording.with_suffix(".notes.jsonl")


class Notes:
    """Works the notes out from a run's steps."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._setup: Setup | None = None
        self._states: dict[str, object] = {}
        self._time = 0.0
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self._add("start", format_version=FORMAT_VERSION, version=version("ankle-mpc"), date=started)

    def take(self, step: Step) -> None:
        """Note whatever has changed."""
        now = as_number(step.observation.time)
        self._time = now if math.isfinite(now) else self._time
        if step.setup is not self._setup:
            self._setup = step.setup
            self._add("setup", **_described(step.setup))
        self._status("status", step.command)
        if step.proposal:
            self._status("proposal", step.proposal)

    def end(self, cause: str) -> None:
        """Note that the recording is over, with the exception that ended it, if one did."""
        self._add("end", reason=cause)

    def taken(self) -> str:
        """The lines that are new."""
        text = "".join(self._lines)
        self._lines = []
        return text

    def _status(self, event: str, command: Command) -> None:
        state = command.status, command.faults
        if state != self._states.get(event, (Status.OK, frozenset())):
            self._add(event, status=command.status, faults=sorted(command.faults), reason=command.reason)
        self._states[event] = state

    def _add(self, event: str, **details: object) -> None:
        self._lines.append(json.dumps({"time": self._time, "event": event, **details}, default=str) + "\n")


def parsed_notes(lines: Iterable[str], source: Path) -> Iterator[Note]:
    """A last line that was cut short is left out."""
    for line in lines:
        if not line.endswith("\n") or not line.strip():
            continue
        try:
            note = json.loads(line)
            newer = note["event"] == "start" and note["format_version"] > FORMAT_VERSION
            note["time"] = float(note["time"])
        except ValueError, KeyError, TypeError, RecursionError:
            raise InputError(f"{source} is damaged, or is not a recording's notes: {line[:60]!r}") from None
        if newer:
            raise InputError(f"{source} has format version {note['format_version']}; upgrade")
        yield note


def _described(setup: Setup) -> Note:
    described: Note = {"controller": _layers(setup.controller), "level": setup.level}
    described |= {"limits": _plain(setup.limits), "leg_limits": _plain(setup.leg_limits)}
    described["device"] = _plain(setup.device)
    if guarded := guarded_within(setup.controller):
        model = guarded.model
        reference = setup.reference
        described["model"] = {"name": model.info.name, "rate": model.rate, "signals": model.info.signals}
        described["optimizer"] = getattr(guarded, "optimizer", None)
        described["compiled"] = guarded.compiled
        numbers = {name: value for name, value in vars(reference).items() if isinstance(value, int | float)}
        if isinstance(stride := getattr(reference, "stride", None), Stride):
            numbers |= {"stride_period": stride.period, "stride_peak": float(-stride.torque.min())}
        numbers |= {"strides": len(reference.strides)} if isinstance(reference, TerrainReference) else {}
        described["reference"] = {"kind": type(reference).__name__, "mass": reference and reference.mass, **numbers}
    return {name: value for name, value in described.items() if value is not None}


def _layers(controller: object) -> str | None:
    """Such as "Assisted(Controller, ImpedanceController)"."""
    if controller is None:
        return None
    inner = [_layers(getattr(controller, name, None)) for name in ("controller", "base")]
    return type(controller).__name__ + (f"({', '.join(filter(None, inner))})" if any(inner) else "")


def _plain(value: object) -> object:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
