"""The equivalents of the paper's Figures 4 and 5."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.plotting import axes_or_new, colour_of, draw_band
from dynamics_models.study.errors import PARTS, Errors


def plot_predictions(result: Errors, lead: int, ax: Axes | None) -> Axes:
    """Mean and spread of the measured torque and of each prediction at one lead."""
    ax = axes_or_new(ax)
    for (name, ahead), values in result.curves.items():
        if ahead == lead:
            draw_band(ax, name, values)
    ax.plot(result.curves["measured", 0].mean(axis=0), "k:", linewidth=2, label="label")
    ax.set(ylabel=f"ankle torque, {result.unit}", title=f"{lead} sample{'s' * (lead > 1)} ahead")
    if not result.walking:
        ax.set_xlabel("% of each second")
    ax.legend(fontsize="small", frameon=False)
    return ax


def study_figure(result: Errors) -> Figure:
    """For each lead: the predictions, then RMSE and %RMSE with their standard errors."""
    strides = result.strides
    leads = sorted(set(strides["lead"]))
    shown = PARTS if result.walking else PARTS[:1]
    figure = Figure(figsize=(5.5 * len(leads), 9), layout="constrained")
    for lead, column in zip(leads, figure.subplots(3, len(leads), squeeze=False, height_ratios=(3, 2, 2)).T):
        plot_predictions(result, lead, column[0])
        models = strides[strides["lead"] == lead].groupby("model", sort=False)
        for ax, measure, label in zip(
            column[1:], ("rmse", "percent_rmse"), (f"RMSE, {result.unit}", "RMSE, % of range")
        ):
            width = 0.8 / len(models)
            for index, (name, rows) in enumerate(models):
                parts = rows[rows["inputs"] == rows["inputs"].iloc[0]].groupby("part")[measure]
                means, errors = parts.mean().reindex(shown), parts.sem().reindex(shown)
                ax.bar(
                    np.arange(len(shown)) - 0.4 + (index + 0.5) * width,
                    means,
                    width,
                    yerr=errors,
                    color=colour_of(str(name)),
                )
            axes_or_new(ax).set(
                xticks=range(len(shown)), xticklabels=shown if result.walking else ["whole"], ylabel=label
            )
    return figure
