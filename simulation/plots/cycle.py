"""Signals over the gait cycle."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from dynamics_models import InputError
from dynamics_models.gait.events import cycles
from dynamics_models.plotting import axes_or_new, draw_band
from dynamics_models.signals import Array
from simulation.logs import WARM_UP, Logged, stride_spans
from simulation.plots.series import series_of

PERCENT = np.arange(100)


def over_strides(run: Logged, values: Array) -> Array:
    """One value a tick, cut into the run's scored strides, or else its last: shape (strides, 100)."""
    spans = stride_spans(run.log, run.mass)
    scored = spans[:, 0] > WARM_UP * run.log.rate
    spans = spans[scored] if scored.any() else spans[-1:]
    if not len(spans):
        raise InputError(f"{run.log.name} has no whole stride to plot")
    return cycles(values, spans, len(PERCENT))


def plot_cycle(runs: Mapping[str, Logged], signal: str = "ankle_torque", ax: Axes | None = None) -> Axes:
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
