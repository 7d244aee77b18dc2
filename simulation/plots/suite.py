"""Results of the scenario suite."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynamics_models.errors import choose
from dynamics_models.plotting import axes_or_new, colour_of, plain


def plot_suite(summary: pd.DataFrame, plant: str, ax: Axes | None = None) -> Axes:
    """Each controller's torque RMSE, with its interval, in each scenario on one plant."""
    ax, rows = axes_or_new(ax), choose("plant", plant, dict(list(summary.groupby("plant"))))
    scenarios, controllers = rows.index.unique("scenario"), rows.groupby("controller", sort=False)
    for index, (name, own) in enumerate(controllers):
        places = np.arange(len(scenarios)) + 0.7 * ((index + 0.5) / len(controllers) - 0.5)
        style: dict[str, Any] = {"fmt": "o", "markersize": 4, "color": colour_of(name), "label": plain(name)}
        ax.errorbar(own["torque_rmse"], places, xerr=own["torque_rmse_interval"], **style)
    ax.set_yticks(range(len(scenarios)), [plain(name) for name in scenarios])
    ax.set(
        xlabel="torque RMSE, Nm/kg, with 95% interval",
        xlim=(0, None),
        ylim=(len(scenarios) - 0.5, -0.5),
        title=f"{plant} plant",
    )
    ax.legend(fontsize="small", frameon=False)
    return ax


def suite_figure(summary: pd.DataFrame) -> Figure:
    """That plot for each plant."""
    plants = summary.index.unique("plant")
    figure = Figure(figsize=(2.5 + 4.5 * len(plants), 7), layout="constrained")
    axes = figure.subplots(1, len(plants), sharey=True, squeeze=False)[0]
    for ax, plant in zip(axes, plants):
        plot_suite(summary, plant, ax).legend().remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure
