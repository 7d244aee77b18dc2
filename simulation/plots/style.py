"""What all plots share: one colour for each controller, units, and saving."""

import zlib

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.errors import choose
from dynamics_models.files import PathLike, atomic, figure_file
from dynamics_models.signals import Array
from simulation.run import Run

# Okabe and Ito's colour-blind safe palette, with two of Paul Tol's. Baselines are dashed as well.
_COLOURS = {
    "motor-off": "#999999",
    "static-inverse": "#CC79A7",
    "feedforward-pd": "#E69F00",
    "pd-observer": "#D55E00",
    "analytical": "#009E73",
    "ffn": "#56B4E9",
    "gru": "#0072B2",
    "da-gru": "#332288",
    "hybrid": "#882255",
}
_SPARE = ("#44AA99", "#999933", "#AA4499", "#117733", "#661100", "#6699CC")
_DASHED = ("motor-off", "static-inverse", "feedforward-pd", "pd-observer")


def colour_of(name: str) -> str:
    """A controller's colour, the same in every plot."""
    return _COLOURS.get(name) or _SPARE[zlib.crc32(name.encode()) % len(_SPARE)]


def plain(text: str) -> str:
    """Text that Matplotlib shows as it is, rather than as mathematics or as a hidden legend entry."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def line_of(name: str) -> dict[str, object]:
    """Keywords for a controller's line."""
    return {
        "color": colour_of(name),
        "linestyle": "--" if name in _DASHED else "-",
        "label": plain(name),
        "linewidth": 1.4,
    }


def axes_or_new(ax: Axes | None) -> Axes:
    """The given axes, or new ones in a pyplot figure; either way with a light grid."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(7, 3.6), layout="constrained")[1]
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def series_of(run: Run, signal: str) -> tuple[Array, Array | None, str]:
    """A signal in the units of a report: its values, its target's if it has one, and an axis label."""
    log, mass, unit = run.log, run.mass or 1.0, "Nm" if run.mass is None else "Nm/kg"
    torque, target = log["ankle_torque"] / mass, log["target_torque"] / mass
    choices: dict[str, tuple[Array, Array | None, str]] = {
        "ankle_torque": (torque, target, f"ankle torque, {unit}"),
        "torque_error": (torque - target, None, f"torque error, {unit}"),
        "ankle_angle": (np.degrees(log["ankle_angle"]), np.degrees(log["target_angle"]), "ankle angle, degrees"),
        "motor_current": (log["motor_current"], None, "motor current, A"),
    }
    return choose("signal", signal, choices)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure, whole or not at all."""
    with atomic(figure_file(path)) as scratch:
        figure.savefig(scratch, dpi=110)
