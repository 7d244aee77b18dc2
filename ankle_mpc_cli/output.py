"""Printing: results on standard output, progress and notes on standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dynamics_models.progress import Progress

if TYPE_CHECKING:
    import pandas as pd


def print_json(data: object) -> None:
    """Print strict JSON."""
    print(json.dumps(data, indent=2, allow_nan=False))


def print_table(frame: pd.DataFrame, title: str = "") -> None:
    """Print a table whole, with its index as the first columns, and any reasons on lines below it."""
    from simulation.reporting.tables import REASON, as_text

    labels = frame.index.nlevels
    cells = as_text(frame.drop(columns=REASON, errors="ignore"))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(cells.columns):
        words = str(heading).replace(", ", " ").split() if index >= labels else [str(heading)]
        table.add_column(Text("\n".join(words)), justify="left" if index < labels else "right", no_wrap=True)
    for row in cells.to_numpy():
        table.add_row(*map(Text, row))
    if title:
        print(title)
    Console(width=200).print(table)
    if REASON in frame:
        print("The commonest reason for ticks that were not ok:")
        for names, reason in zip(cells.to_numpy()[:, :labels], frame[REASON]):
            if reason:
                print(f"  {', '.join(names)}: {reason}")


def note(text: str) -> None:
    """Tell the user something without touching standard output."""
    print(text, file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Progress bars in a terminal; elsewhere, a line at each quarter of a task."""
    console, tasks = Console(stderr=True), {}
    quarters: dict[str, int] = {}
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(
        *columns, bars.TimeElapsedColumn(), console=console, disable=not console.is_terminal, transient=True
    ) as live:

        def show(task: str, done: int, total: int, score: float | None) -> None:
            text = task if score is None else f"{task} ({score:.4g})"
            if task not in tasks:
                tasks[task] = live.add_task(text, total=total)
            live.update(tasks[task], description=text, completed=done)
            quarter = 4 * done // max(total, 1)
            if not console.is_terminal and quarter > quarters.get(task, 0):
                quarters[task] = quarter
                note(f"{text}: {done}/{total}")

        yield show
