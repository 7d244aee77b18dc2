"""The log of one closed-loop run."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import dynamics_models
from dynamics_models import Device, Trial
from dynamics_models.files import PathLike
from mpc import Reference
from simulation.scores import Scores, score
from simulation.tables import score_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What happened in one run.

    Attributes:
        log: A trial with, beside the sensors and the current, `target_torque` and `target_angle` (as given a tick
            earlier), `status` (0 ok, 1 fallback, 2 damping, 3 off) and `step_time` (s). A simulated one also has
            the plant's `true_angle` and `true_force`.
        mass: The wearer's, kg; None on a bench.
        reasons: How many ticks were not "ok", by reason.
    """

    log: Trial
    mass: float | None
    device: Device = field(default_factory=Device)
    reference: Reference | None = None
    reasons: dict[str, int] = field(default_factory=dict)

    @classmethod
    def from_csv(cls, path: PathLike, mass: float | None, device: Device | None = None) -> "Run":
        """A saved or recorded log, to score and plot. Of a log with gaps, the longest piece."""
        log = max(dynamics_models.read_trials(path), key=len)
        log.require("ankle_torque", "target_torque", "motor_current", "status")
        return cls(log, mass, device or Device())

    @cached_property
    def scores(self) -> Scores:
        """How well it went."""
        return score(self.log, self.mass, self.device, self.reference)

    def __repr__(self) -> str:
        return self.to_dataframe().to_string()

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html()

    def to_dataframe(self) -> "pd.DataFrame":
        """The scores, rounded and in the units of a report. `log.to_dataframe()` gives the time series."""
        return score_table({self.log.name: self.scores}, self.mass is not None)

    def plot(
        self, signal: str = "ankle_torque", ax: "Axes | None" = None, span: tuple[float, float] | None = None
    ) -> "Axes":
        """One of "ankle_torque", "torque_error", "ankle_angle" and "motor_current" over time, with fallback spans."""
        from simulation.plots import plot_trace

        return plot_trace(self, signal, ax, span)

    def save(self, path: PathLike) -> None:
        """Write the log as CSV."""
        self.log.save(path)
