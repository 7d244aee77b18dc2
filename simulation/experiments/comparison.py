"""The result of `compare`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dynamics_models.errors import choose
from dynamics_models.files import PathLike
from simulation.experiments.lineup import Lineup
from simulation.loop.run import Run
from simulation.reporting.tables import row_label, score_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Runs of several controllers under the same conditions. In a notebook it shows as a table.

    Attributes:
        runs: By controller.
        settings: The conditions, for the record.
        lineup: The models and gains that were used; pass it to `compare` to use them again.
    """

    runs: Mapping[str, Run]
    settings: Mapping[str, object] = field(default_factory=dict)
    lineup: Lineup | None = None

    def __getitem__(self, name: str) -> Run:
        return choose("controller", name, self.runs)

    def __repr__(self) -> str:
        return self.to_dataframe().to_string()

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html()

    @property
    def labelled_runs(self) -> dict[str, Run]:
        """The runs under the names that tables and figures give them, such as "gru (mostly fallback)"."""
        return {row_label(name, run.served_by): run for name, run in self.runs.items()}

    def to_dict(self) -> dict[str, Any]:
        """The settings and the unrounded scores, ready for JSON."""
        return {
            "controllers": {name: run.to_dict() for name, run in self.runs.items()},
            "settings": dict(self.settings),
        }

    def to_dataframe(self) -> pd.DataFrame:
        """The scores, rounded and in the units of a report."""
        per_kg = all(run.mass is not None for run in self.runs.values())
        return score_table({name: run.to_dict() for name, run in self.labelled_runs.items()}, per_kg)

    def plot(self, signal: str = "ankle_torque", ax: Axes | None = None) -> Axes:
        """Mean and spread over the gait cycle of "ankle_torque", "torque_error", "ankle_angle" or "motor_current"."""
        from simulation.plots import plot_cycle

        return plot_cycle(self.labelled_runs, signal, ax)

    def save_figure(self, path: PathLike) -> None:
        """Save the scores, each error over the gait cycle, and the best torque, angle and current: PNG, PDF or SVG."""
        from simulation.plots import cycle_figure, save_figure

        save_figure(cycle_figure(self.labelled_runs), path)

    def save_report(self, path: PathLike) -> None:
        """Save one self-contained HTML page with the scores, figures, settings, seeds and versions."""
        from matplotlib.figure import Figure

        from simulation.plots import cycle_figure, plot_loop, plot_tick_times
        from simulation.reporting.page import COMPARED, Table, save_page

        second = Figure(figsize=(11, 4), layout="constrained")
        for plot, ax in zip((plot_loop, plot_tick_times), second.subplots(1, 2)):
            plot(self.labelled_runs, ax).legend().remove()
        second.legend(*second.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
        figures = {
            "Over the gait cycle.": cycle_figure(self.labelled_runs),
            "The mean work loop, and step times on this machine.": second,
        }
        tuned = self.lineup.tuned if self.lineup else {}
        caption = "After the first 3 s. Delivered error and target deviation are against the true phase's stride."
        save_page(path, COMPARED, [Table("Scores", caption, self.to_dataframe())], figures, {**self.settings, **tuned})
