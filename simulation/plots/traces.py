"""Signals over time, and against each other."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from dynamics_models.plotting import axes_or_new, colour_of, line_of, plain
from dynamics_models.signals import Array
from mpc import Status
from simulation.logs import WARM_UP, Logged
from simulation.plots.cycle import over_strides
from simulation.plots.series import series_of

_SPAN_COLOURS = {1: "#F0E442", 2: "#E69F00", 3: "#D55E00"}  # by status code


def plot_trace(
    run: Logged, signal: str = "ankle_torque", ax: Axes | None = None, span: tuple[float, float] | None = None
) -> Axes:
    """One signal and its target over `span` seconds, shaded wherever the status was not "ok"."""
    ax, time = axes_or_new(ax), run.log["time"]
    shown = slice(None) if span is None else slice(*np.searchsorted(time, span))
    values, target, label = series_of(run, signal)
    ax.plot(time[shown], values[shown], **line_of(run.log.name))
    if target is not None:
        ax.plot(time[shown], target[shown], "k:", label="target")
    shade_statuses(ax, time[shown], run.log["status"][shown])
    ax.set(xlabel="time, s", ylabel=label)
    ax.legend(fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def shade_statuses(ax: Axes, time: Array, codes: Array) -> None:
    """Wherever the status was not "ok"."""
    for code, colour in _SPAN_COLOURS.items():
        if (where := codes == code).any():
            style = {"color": colour, "alpha": 0.3, "linewidth": 0, "label": list(Status)[code].value}
            ax.fill_between(time, 0, 1, where=where, transform=ax.get_xaxis_transform(), **style)  # type: ignore[arg-type]


def plot_loop(runs: Mapping[str, Logged], ax: Axes | None = None) -> Axes:
    """Mean torque against mean angle over the stride. The area inside is the ankle's net work."""
    ax = axes_or_new(ax)
    for name, run in runs.items():
        (angle, wanted_angle, across), (torque, wanted, up) = (
            series_of(run, s) for s in ("ankle_angle", "ankle_torque")
        )
        ax.plot(*(over_strides(run, values).mean(axis=0) for values in (angle, torque)), **line_of(name))
    assert wanted_angle is not None and wanted is not None
    ax.plot(*(over_strides(run, values).mean(axis=0) for values in (wanted_angle, wanted)), "k:", label="reference")
    ax.set(xlabel=across, ylabel=up)
    ax.legend(fontsize="small", frameon=False)
    return ax


def plot_tick_times(runs: Mapping[str, Logged], ax: Axes | None = None) -> Axes:
    """The share of steps that took longer than each time, on this machine."""
    ax = axes_or_new(ax)
    for name, run in runs.items():
        times = np.sort(run.log["step_time"][round(WARM_UP * run.log.rate) :]) * 1e6
        ax.loglog(times, 100 * np.arange(len(times), 0, -1) / len(times), color=colour_of(name), label=plain(name))
    ax.set(xlabel="step time, µs", ylabel="slower steps, %")
    ax.legend(fontsize="small", frameon=False)
    return ax
