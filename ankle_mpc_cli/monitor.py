"""`ankle-mpc monitor`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json
from dynamics_models import InputError
from dynamics_models.errors import require_between
from dynamics_models.files import existing_file
from dynamics_models.signals import Array

if TYPE_CHECKING:
    from simulation.reporting.live import Latest

_BLOCKS, _WIDTH = "▁▂▃▄▅▆▇█", 40
_STYLES = {"ok": "bold green", "fallback": "bold yellow", "damping": "bold dark_orange", "off": "bold red"}
_QUIET = 1.0  # s without a new row that are pointed out
_TRACES = (  # label, column and unit
    ("target", "target_torque", "Nm"),
    ("torque", "ankle_torque", "Nm"),
    ("torque, estimated", "estimated_torque", "Nm"),
    ("current", "motor_current", "A"),
    ("current, proposed", "proposed_current", "A"),
)
_LINES = {  # for each: column, factor and format
    "gait": (
        ("estimated_phase", 100, "{:.0f}%"),
        ("estimated_speed", 1, "{:.2f} m/s"),
        ("estimated_slope", math.degrees(1), "slope {:+.1f}°"),
    ),
    "leg": (
        ("estimated_delay", 1e3, "delay {:.1f} ms"),
        ("estimated_velocity_lag", 1e3, "velocity lag {:.1f} ms"),
        ("estimated_gain", 1, "gain {:.2f}"),
        ("estimated_supply", 1, "{:.1f} V"),
    ),
    "wearer": (
        ("estimated_stiffness", 1, "{:.0f} Nm/rad"),
        ("estimated_damping", 1, "{:.1f} Nm s/rad"),
        ("estimated_force_offset", 1, "load cell's offset {:.0f} N"),
    ),
    "winding": (("winding_temperature", 1, "{:.1f} °C"),),
}


def monitor(
    log: Annotated[Path, Argument(metavar="LOG", help="A recording. It need not exist yet.")],
    interval: Annotated[float, Option(help="Between two looks, s.")] = 0.25,
    once: Annotated[bool, Option("--once", help="Show the newest state, and end.")] = False,
    json: o.Json = False,
) -> None:
    """Follow a growing recording in the terminal, until it ends or Ctrl-C. It only reads.

    Example: ankle-mpc monitor walk.csv
    """
    from simulation.reporting.live import latest

    require_between(0.05, 60.0, interval=interval)
    if once or json:
        if not (now := latest(existing_file(log))):
            raise InputError(f"{log} has no whole row yet")
        return print_json(_as_json(now)) if json else Console().print(_view(log, now))
    console = Console()
    with Live(Text(f"waiting for {log}"), console=console, auto_refresh=False) as live:
        while True:
            if (now := latest(log)) and console.is_terminal:
                live.update(_view(log, now), refresh=True)
            elif now:
                live.update("")
                console.print(_view(log, now), "")
            if now and now.ending is not None:
                return None
            time.sleep(interval)


def _as_json(now: Latest) -> dict[str, object]:
    values = {name: value if math.isfinite(value := now.last(name)) else None for name in now.columns}
    return values | {"status": now.status, "faults": now.faults, "reason": now.reason, "ended": now.ending is not None}


def _view(log: Path, now: Latest) -> RenderableType:
    from simulation.logs import tells

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    status = Text(str(now.status), _STYLES.get(str(now.status), ""))
    grid.add_row("status", status + Text(f"  {', '.join(now.faults)}"))
    if now.reason and now.status != "ok":
        grid.add_row("reason", _printable(now.reason))
    traces = [(label, now.columns[name], unit) for label, name, unit in _TRACES if tells(now.columns, name)]
    for label, values, unit in traces:
        scale = np.concatenate([each for _, each, other in traces if other == unit])
        grid.add_row(label, Text(f"{values[-1]:7.1f} {unit:2}  {_sparkline(values, scale)}"))
    for label, parts in _LINES.items():
        shown = [form.format(factor * now.last(name)) for name, factor, form in parts if name in now.columns]
        if shown and (label in ("gait", "winding") or tells(now.columns, "estimated_gain")):
            grid.add_row(label, Text(", ".join([str(now.activity)] * (label == "gait") + shown)))
    if "step_time" in now.columns:
        times = 1e6 * now.columns["step_time"]
        grid.add_row("step time", Text(f"{np.median(times):.0f} µs, at most {times.max():.0f}"))
    state = f"no new row for {now.age:.0f} s" if now.age > _QUIET else "live"
    state = state if now.ending is None else ": ".join(filter(None, ("ended", now.ending)))
    return Group(_printable(f"{log.name} at {now.last('time'):.1f} s, {state}"), grid)


def _printable(text: str) -> Text:
    return Text("".join(each if each.isprintable() else " " for each in text))


def _sparkline(values: Array, scale: Array) -> str:
    """Oldest first, from the lowest to the highest of `scale`."""
    known = scale[np.isfinite(scale)]
    if not len(known):
        return ""
    picked = values[np.linspace(0, len(values) - 1, _WIDTH).astype(int)]
    levels = (picked - known.min()) / (np.ptp(known) or 1.0) * (len(_BLOCKS) - 1)
    return "".join(_BLOCKS[round(level)] if math.isfinite(level) else " " for level in levels)
