"""A whole recording over time."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.plotting import axes_or_new
from dynamics_models.signals import Array
from simulation.logs import Logged, stride_spans, tells
from simulation.plots.cycle import plot_cycle
from simulation.plots.traces import shade_statuses

_POINTS = 3000  # stretches into which a longer signal is cut; each shows its lowest and highest value
_SIGNALS = {  # for each axis: column, label and factor
    "torque, Nm": (
        ("ankle_torque", "measured", 1),
        ("estimated_torque", "estimated", 1),
        ("target_torque", "target", 1),
    ),
    "current, A": (("proposed_current", "proposed", 1), ("motor_current", "sent", 1)),
    "angle, deg": (("ankle_angle", "ankle", math.degrees(1)),),
}
_ESTIMATES = {
    "lag, ms": (("estimated_delay", "delay", 1e3), ("estimated_velocity_lag", "of the velocity", 1e3)),
    "gain": (("estimated_gain", "torque per amp", 1),),
    "stiffness, Nm/rad": (("estimated_stiffness", "wearer", 1),),
    "speed, m/s": (("estimated_speed", "walking", 1),),
    "temperature, °C": (("winding_temperature", "winding", 1),),
}
_COLOURS = "#0072B2", "#009E73", "#000000"


def recording_figures(log: pd.DataFrame, run: Logged) -> dict[str, Figure]:
    """By caption, from the rows as they were recorded, and from the run that they were read as."""
    figures = {}
    kinds = ("The run, shaded where the status was not ok.", _SIGNALS, 1.9), ("Estimates and heat.", _ESTIMATES, 1.2)
    for caption, wanted, height in kinds:
        panels = {
            label: had for label, lines in wanted.items() if (had := [each for each in lines if tells(log, each[0])])
        }
        if not panels:
            continue
        figure = figures[caption] = Figure(figsize=(11, 0.5 + height * len(panels)), layout="constrained")
        for ax, (label, lines) in zip(figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0], panels.items()):
            _plot(axes_or_new(ax), log, lines, shaded=wanted is _SIGNALS)
            ax.set_ylabel(label)
        figure.supxlabel("time, s", fontsize="medium")
    if len(stride_spans(run.log, run.mass)):
        figure = figures["Over the gait cycle: mean and standard deviation."] = Figure((11, 3.4), layout="constrained")
        for ax, signal in zip(figure.subplots(1, 3), ("ankle_torque", "ankle_angle", "motor_current")):
            plot_cycle({"this run": run}, signal, ax)
    return figures


def _plot(ax: Axes, log: pd.DataFrame, lines: list, shaded: bool) -> None:
    time = _extremes(log["time"].to_numpy())
    for (name, label, factor), colour in zip(lines, _COLOURS):
        style = {"color": "k", "linestyle": ":"} if label == "target" else {"color": colour}
        ax.plot(time, factor * _extremes(log[name].to_numpy()), linewidth=1, label=label, **style)  # type: ignore[arg-type]
    if shaded:
        shade_statuses(ax, time, _extremes(log["status"].to_numpy()))
    ax.margins(x=0)
    ax.legend(fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _extremes(values: Array) -> Array:
    if len(values) <= 2 * _POINTS:
        return values
    starts = np.linspace(0, len(values), _POINTS, endpoint=False).astype(int)
    return np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
