"""A run, stride by stride."""

import numpy as np
import pandas as pd

from dynamics_models import Trial
from dynamics_models.gait import Activity
from simulation.logs import rms, stride_spans, tells


def stride_table(log: Trial, mass: float) -> pd.DataFrame:
    """A row for each whole stride."""
    rows, gait = [], tells(log, "estimated_activity")
    for start, stop in np.ceil(stride_spans(log, mass)).astype(int):
        stride = log.rows(start, stop)
        row: dict[str, object] = {"start, s": round(stride.start, 2), "period, s": round(stride.duration, 2)}
        if gait:
            middle = len(stride) // 3
            row["activity"] = dict(enumerate(Activity)).get(round(stride["estimated_activity"][middle]))
            row["speed, m/s"] = round(stride["estimated_speed"][middle], 2)
            row["slope, deg"] = round(np.degrees(stride["estimated_slope"][middle]), 1) + 0.0
        row["peak target, Nm/kg"] = round(stride["target_torque"].min() / mass, 2)
        if "ankle_torque" in stride:
            row["peak torque, Nm/kg"] = round(stride["ankle_torque"].min() / mass, 2)
            row["torque RMSE, Nm/kg"] = round(rms(stride["ankle_torque"] - stride["target_torque"]) / mass, 3)
        row["RMS current, A"] = round(rms(stride["motor_current"]), 1)
        row["not ok, %"] = round(100 * np.mean(stride["status"] > 0), 1)
        rows.append(row)
    return pd.DataFrame(rows).set_index("start, s") if rows else pd.DataFrame()
