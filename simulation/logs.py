"""What scores and plots both need to know of a run's log."""

from typing import Any, Protocol

import numpy as np

from dynamics_models import Trial
from dynamics_models.gait.events import LONGEST_STRIDE, SHORTEST_STRIDE, strides
from dynamics_models.signals import GRAVITY, Array
from mpc import Reference

WARM_UP = 3.0  # s that no score counts


class Logged(Protocol):
    """`Run` is one, and describes these."""

    @property
    def log(self) -> Trial: ...

    @property
    def mass(self) -> float | None: ...

    @property
    def reference(self) -> Reference | None: ...

    @property
    def scores(self) -> Any: ...


def rms(values: Array) -> float:
    """Root mean square."""
    return float(np.sqrt(np.mean(np.square(values))))


def ground_force(log: Trial) -> Array | None:
    """The best record of the force under the prosthesis that the log has, N."""
    return next((log[name] for name in ("true_force", "grf_prosthesis") if name in log), None)


def tells(columns: Any, name: str) -> bool:
    """Whether a recording's column says anything. A controller with no estimates or no proposal gives none."""
    if name not in columns or (name.startswith("estimated_") and not np.any(columns[name])):
        return False
    return name != "proposed_current" or not np.array_equal(columns[name], columns["motor_current"])


def stride_spans(log: Trial, mass: float | None) -> Array:
    """First and last fractional row of each whole stride: by that force, or else by the estimated phase."""
    if mass is not None and (force := ground_force(log)) is not None:
        return strides(force / (mass * GRAVITY), log.rate)
    phase = log.signals.get("estimated_phase", np.zeros(0))
    strikes = np.flatnonzero(np.diff(phase) < -0.8) + 1.0
    periods = np.diff(strikes) / log.rate
    return np.column_stack([strikes[:-1], strikes[1:]])[(periods > SHORTEST_STRIDE) & (periods < LONGEST_STRIDE)]
