"""`report`: one page for a recorded run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dynamics_models import Device, InputError, Trial, read_trials
from dynamics_models.data.readers.formats import read_tables
from dynamics_models.data.readers.table import plain_name
from dynamics_models.files import PathLike, existing_file, parse
from dynamics_models.signals import require_mass
from dynamics_models.training.logs import wearer_mass
from mpc.hardware.notes import Note, notes_beside, parsed_notes
from simulation.logs import WARM_UP, ground_force, tells
from simulation.loop.run import Run
from simulation.reporting.events import events_of, in_words
from simulation.reporting.strides import stride_table
from simulation.reporting.tables import REASON, row_label

_MOST_EVENTS = 1000  # that are shown
_STEPPED = 200.0  # N; a force that never reaches this says nothing of a wearer's mass


def report(log: PathLike, page: PathLike, *, mass: float | None = None, device: Device | None = None) -> dict[str, Any]:
    """Write the scores, strides and events of a recording or a simulated log as one self-contained HTML page.

    Args:
        mass: The wearer's, kg; by default as the notes have it, or else from the ground force.
        device: For the score of energy; by default as the notes have it, or else the paper's.

    Returns:
        The scores and the events, ready for JSON.
    """
    from simulation.plots.recording import recording_figures
    from simulation.reporting.page import Heading, Table, save_page

    path = existing_file(log)
    pieces, rows, notes = read_trials(path), _rows(path), _notes(notes_beside(path))
    pieces[0].require("target_torque", "motor_current", "status")
    setup = next((note for note in notes if note["event"] == "setup"), {})
    if mass is None:
        mass = setup.get("reference", {}).get("mass") or _weighed(pieces)
    if mass is not None:
        require_mass(mass)
    if device is None and "device" in setup:
        device = parse(Device, setup["device"], notes_beside(path))
    events = events_of(rows, notes)
    causes = events[events.index >= WARM_UP + rows["time"].iloc[0]].groupby("cause")["for, s"].sum()
    run = Run(max(pieces, key=len), mass, device or Device(), scored_reasons=causes[causes > 0].to_dict())

    scored = "ankle_torque" in run.log and run.log.duration >= WARM_UP + 0.5
    strides = pd.concat(stride_table(piece, mass or 1.0) for piece in pieces) if mass else pd.DataFrame()
    shown = (
        f"The first {_MOST_EVENTS} of {len(events)}." if len(events) > _MOST_EVENTS else "In order, with their causes."
    )
    tables = [
        Table("Scores", _scored_part(run, scored, len(pieces)), _scores(run, path) if scored else pd.DataFrame()),
        Table("Events", shown if len(events) else "None: every step was ok.", events.head(_MOST_EVENTS)),
        Table("Strides", f"{len(strides)} whole strides.", strides, folded=len(strides) > 30),
    ]
    figures = recording_figures(rows, run)
    origin = "This run was simulated." if "true_angle" in rows else "These signals are as the leg's adapter read them."
    save_page(page, Heading(f"The run {path.name}", origin), tables, figures, _settings(notes, setup, mass))
    listed = events.reset_index().astype(object).replace({np.nan: None})
    return {"scores": run.to_dict() if scored else None, "strides": len(strides), "events": listed.to_dict("records")}


def _rows(path: Path) -> pd.DataFrame:
    """As they were recorded: with their own times, gaps and blanks."""
    table = read_tables(path)[0]
    rows = pd.DataFrame({plain_name(column.name): column.numbers(str(path)) for column in table.columns})
    if "time" not in rows:
        raise InputError(f"{path} is not a recording: it has no column time")
    return rows.dropna(subset="time").reset_index(drop=True)


def _notes(path: Path) -> list[Note]:
    if not path.exists():
        return []
    with existing_file(path).open(encoding="utf-8", errors="replace") as lines:
        return list(parsed_notes(lines, path))


def _weighed(pieces: list[Trial]) -> float | None:
    """From the ground force. None on a bench, or with the foot in the air."""
    forces = [force for piece in pieces if (force := ground_force(piece)) is not None]
    if forces and max(force.max() for force in forces) > _STEPPED:
        if "grf_prosthesis" not in pieces[0]:
            pieces = [piece.with_signals(grf_prosthesis=force) for piece, force in zip(pieces, forces)]
        return round(wearer_mass(pieces), 1)
    if any(tells(piece, "estimated_activity") for piece in pieces):
        raise InputError(f"{pieces[0].name} has no ground force and no notes to show the wearer's mass; give the mass")
    return None


def _scores(run: Run, path: Path) -> pd.DataFrame:
    """The events give the reasons."""
    table = run.to_dataframe().drop(columns=REASON, errors="ignore")
    return table.set_axis(pd.Index([row_label(path.stem, run.served_by)], name="run"))


def _scored_part(run: Run, scored: bool, pieces: int) -> str:
    if "ankle_torque" not in run.log:
        return "No torque was measured, so there are none."
    if not scored:
        return f"The run is too short: scores leave out the first {WARM_UP:g} s."
    start, end = run.log.start + WARM_UP, run.log.start + run.log.duration
    return f"From {start:.1f} to {end:.1f} s" + f", the longest of {pieces} unbroken pieces" * (pieces > 1) + "."


def _settings(notes: list[Note], setup: Note, mass: float | None) -> dict[str, object]:
    start = next((note for note in notes if note["event"] == "start"), None)
    settings: dict[str, object] = {"mass, kg": mass or "no wearer"}
    if start is None:
        return settings | {"notes": "there are none beside this log, so its set-up and its reasons are not known"}
    settings |= {"recorded": start.get("date"), "with ankle-mpc": start.get("version")}
    return settings | {
        name.replace("_", " "): in_words(v) for name, v in setup.items() if name not in ("time", "event")
    }
