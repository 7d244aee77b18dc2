"""Plots of runs. Each `plot_` function takes optional Matplotlib axes and returns the axes that it drew on."""

from dynamics_models.plotting import colour_of, save_figure
from simulation.plots.cycle import cycle_figure, plot_cycle

__all__ = ["colour_of", "cycle_figure", "plot_cycle", "save_figure"]
