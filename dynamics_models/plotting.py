"""What all plots share: one colour for each controller, units, and saving."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.files import PathLike, atomic, figure_file

# Okabe and Ito's colour-blind safe palette, with three of Paul Tol's. Baselines are dashed as well.
_COLOURS = {
    "motor-off": "#999999",
    "static-inverse": "#CC79A7",
    "feedforward-pd": "#E69F00",
    "pd-observer": "#D55E00",
    "iterative-learning": "#999933",
    "analytical": "#009E73",
    "ffn": "#56B4E9",
    "gru": "#0072B2",
    "da-gru": "#332288",
    "hybrid": "#882255",
    "equation-1": "#CC79A7",
    "persistence": "#999999",
    "ridge": "#E69F00",
}
_SPARE = cycle(("#44AA99", "#AA4499", "#6699CC", "#661100", "#117733"))  # for other names, as they appear
BASELINES = ("motor-off", "static-inverse", "feedforward-pd", "pd-observer", "iterative-learning")


def colour_of(name: str) -> str:
    """A controller's colour, the same in every plot."""
    if name not in _COLOURS:
        _COLOURS[name] = next(_SPARE)
    return _COLOURS[name]


def plain(text: str) -> str:
    """Text that Matplotlib shows as it is, rather than as mathematics or as a hidden legend entry."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def line_of(name: str) -> dict[str, Any]:
    """Keywords for a controller's line."""
    return {
        "color": colour_of(name),
        "linestyle": "--" if name in BASELINES else "-",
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


def draw_band(ax: Axes, name: str, curves: np.ndarray) -> None:
    """The mean of curves over the gait cycle, shape (strides, 100), with a band of one standard deviation."""
    mean, spread = curves.mean(axis=0), curves.std(axis=0)
    ax.plot(mean, **line_of(name))
    ax.fill_between(np.arange(len(mean)), mean - spread, mean + spread, color=colour_of(name), alpha=0.12, linewidth=0)
    ax.set(xlabel="gait cycle, %", xlim=(0, 100))


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure, whole or not at all. A PDF has its TrueType fonts embedded."""
    # Matplotlib's default is Type 3 fonts, which many journals refuse.
    with atomic(figure_file(path)) as scratch, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(scratch, dpi=130)
