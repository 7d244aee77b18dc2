"""A run's signals in the units of a report."""

import numpy as np

from dynamics_models.errors import choose
from dynamics_models.signals import Array
from simulation.logs import Logged


def series_of(run: Logged, signal: str) -> tuple[Array, Array | None, str]:
    """A signal in the units of a report: its values, its target's if it has one, and an axis label."""
    log, mass, unit = run.log, run.mass or 1.0, "Nm" if run.mass is None else "Nm/kg"
    # With no torque sensor, the torque's plot shows the target alone.
    torque = log.signals.get("ankle_torque", np.full(len(log), np.nan)) / mass
    target = log["target_torque"] / mass
    choices: dict[str, tuple[Array, Array | None, str]] = {
        "ankle_torque": (torque, target, f"ankle torque, {unit}"),
        "torque_error": (torque - target, None, f"torque error, {unit}"),
        "ankle_angle": (np.degrees(log["ankle_angle"]), np.degrees(log["target_angle"]), "ankle angle, degrees"),
        "motor_current": (log["motor_current"], None, "motor current, A"),
    }
    return choose("signal", signal, choices)
