"""Signals over the gait cycle."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models import InputError
from dynamics_models.gait.events import cycles, strides
from dynamics_models.plotting import axes_or_new, draw_band
from dynamics_models.signals import GRAVITY, Array
from simulation.plots.series import series_of
from simulation.run import Run
from simulation.scores import WARM_UP, ground_force

PERCENT = np.arange(100)


def over_strides(run: Run, values: Array) -> Array:
    """One value a tick, cut into the run's scored strides, or else its last: shape (strides, 100)."""
    force = ground_force(run.log)
    spans = np.empty((0, 2)) if force is None or run.mass is None else strides(force / run.mass / GRAVITY, run.log.rate)
    scored = spans[:, 0] > WARM_UP * run.log.rate
    spans = spans[scored] if scored.any() else spans[-1:]
    if not len(spans):
        raise InputError(f"{run.log.name} has no whole stride to plot")
    return cycles(values, spans, len(PERCENT))


def plot_cycle(runs: Mapping[str, Run], signal: str = "ankle_torque", ax: Axes | None = None) -> Axes:
    """Mean and spread of "ankle_torque", "torque_error", "ankle_angle" or "motor_current"."""
    ax = axes_or_new(ax)
    for name, run in runs.items():
        values, target, label = series_of(run, signal)
        draw_band(ax, name, over_strides(run, values))
    if target is not None:
        ax.plot(PERCENT, over_strides(run, target).mean(axis=0), "k:", linewidth=2, label="target")
    ax.set_ylabel(label)
    ax.legend(fontsize="small", frameon=False)
    return ax


def cycle_figure(runs: Mapping[str, Run]) -> Figure:
    """Torque, its error, angle and current, side by side."""
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    for ax, signal in zip(axes, ("ankle_torque", "torque_error", "ankle_angle", "motor_current")):
        plot_cycle(runs, signal, ax).legend().remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    simulated = all("true_angle" in run.log for run in runs.values())
    figure.suptitle(f"{'Simulated' if simulated else 'Recorded'} closed loop: mean and standard deviation over strides")
    return figure
