"""The equivalents of the paper's Figures 4 and 5."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.plotting import axes_or_new, colour_of, draw_band
from dynamics_models.signals import Array
from dynamics_models.study.evaluation import PARTS


def plot_predictions(curves: Mapping[tuple[str, int], Array], lead: int, ax: Axes | None) -> Axes:
    """Mean and spread of the measured torque and of each prediction at one lead."""
    ax = axes_or_new(ax)
    for (name, ahead), values in curves.items():
        if ahead == lead:
            draw_band(ax, name, values)
    ax.plot(curves["measured", 0].mean(axis=0), "k:", linewidth=2, label="label")
    ax.set(ylabel="ankle torque, Nm/kg", title=f"{lead} sample{'s' * (lead > 1)} ahead")
    ax.legend(fontsize="small", frameon=False)
    return ax


def study_figure(strides: pd.DataFrame, curves: Mapping[tuple[str, int], Array]) -> Figure:
    """For each lead: the predictions, then RMSE and %RMSE with their standard errors."""
    leads = sorted(set(strides["lead"]))
    figure = Figure(figsize=(5.5 * len(leads), 9), layout="constrained")
    for lead, column in zip(leads, figure.subplots(3, len(leads), squeeze=False, height_ratios=(3, 2, 2)).T):
        plot_predictions(curves, lead, column[0])
        models = strides[strides["lead"] == lead].groupby("model", sort=False)
        for ax, measure, label in zip(column[1:], ("rmse", "percent_rmse"), ("RMSE, Nm/kg", "RMSE, % of range")):
            width = 0.8 / len(models)
            for index, (name, rows) in enumerate(models):
                parts = rows[rows["inputs"] == rows["inputs"].iloc[0]].groupby("part")[measure]
                means, errors = parts.mean().reindex(PARTS), parts.sem().reindex(PARTS)
                ax.bar(
                    np.arange(3) - 0.4 + (index + 0.5) * width, means, width, yerr=errors, color=colour_of(str(name))
                )
            axes_or_new(ax).set(xticks=range(3), xticklabels=PARTS, ylabel=label)
    return figure
