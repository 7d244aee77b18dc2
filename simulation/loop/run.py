"""The log of one closed-loop run."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import dynamics_models
from dynamics_models import Device, Trial
from dynamics_models.files import PathLike
from mpc import Reference, Status
from mpc.command import STATUS_CODES
from simulation.logs import WARM_UP
from simulation.loop.scores import Scores, score
from simulation.reporting.tables import row_label, score_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST = 0.5  # share of ticks not "ok" beyond which the scores are a lower rung's


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What happened in one run.

    Attributes:
        log: A trial with, beside the sensors and the current, `target_torque` and `target_angle` (as given a tick
            earlier), `status` (0 ok, 1 fallback, 2 damping, 3 off) and `step_time` (s). A simulated one also has
            the plant's `true_angle` and `true_force`.
        mass: The wearer's, kg; None on a bench.
        reasons: How many ticks were not "ok", by reason.
        scored_reasons: The same after the warm-up.
        clipped_share: Of the scored ticks, those at which the simulator had to hold the command to the limits.
    """

    log: Trial
    mass: float | None
    device: Device = field(default_factory=Device)
    reference: Reference | None = None
    reasons: dict[str, int] = field(default_factory=dict)
    scored_reasons: dict[str, int] = field(default_factory=dict)
    clipped_share: float = 0.0

    @classmethod
    def from_csv(cls, path: PathLike, mass: float | None, device: Device | None = None) -> Run:
        """A saved or recorded log, to score and plot. Of a log with gaps, the longest piece.

        One with no torque can be plotted, but not scored.
        """
        log = max(dynamics_models.read_trials(path), key=len)
        log.require("target_torque", "motor_current", "status")
        return cls(log, mass, device or Device())

    @cached_property
    def scores(self) -> Scores:
        """How well it went."""
        return score(self.log, self.mass, self.device, self.reference)

    @property
    def reason(self) -> str:
        """The commonest reason among the scored ticks that were not "ok"; empty if there were none."""
        if not self.scores.fallback_share:
            return ""
        return max(self.scored_reasons, key=self.scored_reasons.__getitem__, default="") or "no reason was recorded"

    @property
    def served_by(self) -> Status:
        """Whose scores these are: "ok" for the controller's own, or the lower rung that served most."""
        if self.scores.fallback_share <= _MOST:
            return Status.OK
        codes = self.log["status"][round(WARM_UP * self.log.rate) :]
        lower = (status for status in Status if status is not Status.OK)
        return max(lower, key=lambda status: np.count_nonzero(codes == STATUS_CODES[status]))

    def __repr__(self) -> str:
        return self.to_dataframe().to_string() if "ankle_torque" in self.log else f"Run({self.log})"

    def _repr_html_(self) -> str | None:
        return self.to_dataframe().to_html() if "ankle_torque" in self.log else None

    def to_dict(self) -> dict[str, Any]:
        """The unrounded scores, with `clipped_share`, `served_by` and `reason`, ready for JSON."""
        notes = {"clipped_share": self.clipped_share, "served_by": self.served_by.value, "reason": self.reason}
        return asdict(self.scores) | notes

    def to_dataframe(self) -> pd.DataFrame:
        """The scores, rounded and in the units of a report. `log.to_dataframe()` gives the time series."""
        return score_table({row_label(self.log.name, self.served_by): self.to_dict()}, self.mass is not None)

    def plot(
        self, signal: str = "ankle_torque", ax: Axes | None = None, span: tuple[float, float] | None = None
    ) -> Axes:
        """One of "ankle_torque", "torque_error", "ankle_angle" and "motor_current" over time, with fallback spans."""
        from simulation.plots import plot_trace

        return plot_trace(self, signal, ax, span)

    def save(self, path: PathLike) -> None:
        """Write the log as CSV."""
        self.log.save(path)
