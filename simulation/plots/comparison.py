"""The figure of a comparison: every controller's scores and errors, and the best ones' signals."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from dynamics_models.plotting import BASELINES, axes_or_new, colour_of, draw_band, plain
from simulation.logs import Logged
from simulation.plots.cycle import over_strides, plot_cycle
from simulation.plots.series import series_of

_ACROSS = 5  # panels in a row
_RIVAL = 1.6  # times the least error within which controllers share one scale


def cycle_figure(runs: Mapping[str, Logged]) -> Figure:
    """Scores as bars; torque, angle and current of the best baseline and the best other; and each one's error."""
    rows = math.ceil(len(runs) / _ACROSS)
    figure = Figure(figsize=(12, 4.3 + 1.9 * rows), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(4.0, 0.3 + 1.9 * rows))
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    bars, *signals = top.subplots(1, 4, width_ratios=(1.15, 1, 1, 1))
    _plot_scores(runs, bars)
    ranked = sorted(runs, key=lambda name: runs[name].scores.torque_rmse, reverse=True)
    best = {name: runs[name] for name in {name.split(" (")[0] in BASELINES: name for name in ranked}.values()}
    for ax, signal in zip(signals, ("ankle_torque", "ankle_angle", "motor_current")):
        plot_cycle(best, signal, ax).legend().remove()
    handles, labels = signals[0].get_legend_handles_labels()
    title = "The best baseline, and the best of the rest" if len(best) > 1 else None
    top.legend(handles, labels, loc="outside upper right", ncols=3, frameon=False, title=title, fontsize="small")
    _plot_errors(runs, bottom, rows)
    simulated = all("true_angle" in run.log for run in runs.values())
    figure.suptitle(f"{'Simulated' if simulated else 'Recorded'} closed loop: mean and standard deviation over strides")
    return figure


def _plot_scores(runs: Mapping[str, Logged], ax: Axes) -> None:
    places, colours = np.arange(len(runs)), [colour_of(name) for name in runs]
    tracking = [run.scores.torque_rmse for run in runs.values()]
    delivered = [run.scores.delivered_rmse or np.nan for run in runs.values()]
    bars = axes_or_new(ax).barh(places, tracking, 0.7, color=colours)
    (marks,) = ax.plot(delivered, places, "k|", markersize=9)
    for place, value, other in zip(places, tracking, delivered):
        ax.annotate(
            f"{value:.3f}" + f", {other:.3f}" * math.isfinite(other),
            (np.fmax(value, other), place),
            (4, 0),
            textcoords="offset points",
            va="center",
            size=8,
        )
    unit = "Nm" if any(run.mass is None for run in runs.values()) else "Nm/kg"
    ax.set(yticks=places, yticklabels=map(plain, runs), xlabel=f"torque RMSE, {unit}", ylim=(len(runs) - 0.4, -0.6))
    ax.set_xlim(0, 1.5 * np.nanmax([*tracking, *delivered]))
    ax.grid(False, axis="y")
    ax.legend([bars[-1], marks], ["tracking", "delivered"], fontsize="small", frameon=False, loc="lower right")


def _plot_errors(runs: Mapping[str, Logged], figure: SubFigure, rows: int) -> None:
    least = min(run.scores.torque_rmse for run in runs.values())
    errors = {name: over_strides(run, series_of(run, "torque_error")[0]) for name, run in runs.items()}
    reach = {name: 1.05 * (np.abs(each.mean(0)) + each.std(0)).max() for name, each in errors.items()}
    rivals = [name for name, run in runs.items() if run.scores.torque_rmse <= _RIVAL * least]
    axes = figure.subplots(rows, min(len(runs), _ACROSS), sharex=True, squeeze=False).ravel()
    for index, (ax, name) in enumerate(zip(axes, runs)):
        draw_band(axes_or_new(ax), name, errors[name])
        limit = max(reach[each] for each in (rivals if name in rivals else [name]))
        ax.set(ylim=(-limit, limit), xlabel="gait cycle, %" * (index >= len(runs) - _ACROSS))
        ax.set_title(plain(name) + " (own scale)" * (name not in rivals), fontsize="medium")
    for ax in axes[len(runs) :]:
        ax.remove()
    figure.supylabel(series_of(next(iter(runs.values())), "torque_error")[2], fontsize="medium")
