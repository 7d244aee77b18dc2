"""Plots of runs. Each `plot_` function takes optional Matplotlib axes and returns the axes that it drew on."""

from dynamics_models.plotting import colour_of, save_figure
from simulation.plots.comparison import cycle_figure
from simulation.plots.cycle import plot_cycle
from simulation.plots.forecasts import plot_forecasts, plot_torque_per_amp
from simulation.plots.traces import plot_loop, plot_tick_times, plot_trace

__all__ = [
    "colour_of",
    "cycle_figure",
    "plot_cycle",
    "plot_forecasts",
    "plot_loop",
    "plot_tick_times",
    "plot_torque_per_amp",
    "plot_trace",
    "save_figure",
]
