"""A recording's timeline: what happened when, for how long, and why."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mpc import Status
from mpc.hardware.notes import Note
from simulation.reporting.live import faults_in

_GAP = 5.0  # usual intervals without a row that make an event
_Event = tuple[float, float, str, str]  # time and duration, s; what; why


def events_of(log: pd.DataFrame, notes: Sequence[Note]) -> pd.DataFrame:
    """From the rows as they were recorded, and from their notes if there are any."""
    noted = any(note["event"] == "start" for note in notes)
    end = float(log["time"].iloc[-1])
    statuses = notes if noted else _status_notes(log)
    events = list(_spells(statuses, "status", end))
    told = {(time, what, why) for time, _, what, why in events}
    proposals = (each for each in _spells(notes, "proposal", end) if (each[0], *each[2:]) not in told)
    events += [(time, lasted, f"the proposal: {what}", why) for time, lasted, what, why in proposals]
    events += [*_changes(notes), *_gaps(log["time"].to_numpy())]
    ending = next((note for note in notes if note["event"] == "end"), None)
    if noted and ending is None:
        events.append((end, np.nan, "cut off", "the recorder was not closed: it is still running, or its program died"))
    elif ending and ending.get("reason"):
        events.append((end, np.nan, "ended", str(ending["reason"])))
    table = pd.DataFrame(events, columns=["time, s", "for, s", "event", "cause"]).astype({"for, s": float})
    return table.sort_values("time, s", kind="stable").round(3).set_index("time, s")


def _status_notes(log: pd.DataFrame) -> list[Note]:
    """What the notes would have said, as far as the columns tell."""
    states = log.reindex(columns=["status", "faults"]).fillna(0)
    names = dict(enumerate(Status))
    return [
        {"time": log["time"][row], "event": "status", "status": names.get(status, status), "faults": faults_in(bits)}
        for row, status, bits in states[(states != states.shift()).any(axis=1)].itertuples()
    ]


def _spells(notes: Sequence[Note], event: str, end: float) -> Iterator[_Event]:
    changes = [note for note in notes if note["event"] == event]
    for note, until in zip(changes, [*(each["time"] for each in changes[1:]), end]):
        if note.get("status") != Status.OK:
            cause = note.get("reason") or ", ".join(map(str, note.get("faults", ()))) or "not recorded"
            yield note["time"], max(until - note["time"], 0.0), str(note.get("status")), str(cause)


def _changes(notes: Sequence[Note]) -> Iterator[_Event]:
    setups = [note for note in notes if note["event"] == "setup"]
    for before, after in zip(setups, setups[1:]):  # noqa: RUF007
        changed = {name: value for name, value in after.items() if name != "time" and value != before.get(name)}
        if changed:
            cause = "; ".join(f"{name}: {in_words(value)}" for name, value in changed.items())
            yield after["time"], np.nan, "new set-up", cause


def _gaps(times: np.ndarray) -> Iterator[_Event]:
    steps = np.diff(times)
    for row in np.flatnonzero(steps > _GAP * np.median(steps)) if len(steps) else ():
        yield times[row], steps[row], "no rows", "the loop was paused or stalled, or ran without the recorder"


def in_words(value: object) -> str:
    """A note's value as text, without the entries that are empty."""
    if isinstance(value, dict):
        parts = (
            f"{k} ({in_words(v)})" if isinstance(v, dict) else f"{k} {in_words(v)}"
            for k, v in value.items()
            if v not in (None, [])
        )
        return ", ".join(parts)
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value)
