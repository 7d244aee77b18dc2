"""Scores as people read them: Nm/kg, degrees and per cent."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mpc import Status

if TYPE_CHECKING:
    import pandas as pd

REASON = "commonest reason"  # the heading of a last column, there only if some ticks were not "ok"
_COLUMNS = (  # score, heading, factor, decimals
    ("torque_rmse", "torque RMSE, {}", 1.0, 3),
    ("delivered_rmse", "delivered, {}", 1.0, 3),
    ("worst_stride_rmse", "worst stride, {}", 1.0, 3),
    ("target_deviation", "target deviation, {}", 1.0, 3),
    ("phase_rmse", "phase error, %", 100.0, 1),
    ("swing_angle_rmse", "swing RMSE, deg", math.degrees(1), 1),
    ("current_rms", "RMS current, A", 1.0, 1),
    ("current_change", "its change, A", 1.0, 1),
    ("energy_per_stride", "energy, J", 1.0, 1),
    ("push_off_work", "push-off, J", 1.0, 1),
    ("fallback_share", "not ok, %", 100.0, 1),
    ("clipped_share", "clipped, %", 100.0, 1),
    ("step_time", "step, µs", 1e6, 0),
)


def row_label(name: str, served_by: str) -> str:
    """A controller's name in tables and figures, which says so if the scores are a lower rung's."""
    return name if served_by == Status.OK else f"{name} (mostly {served_by})"


def score_table(rows: Mapping[str, Mapping[str, Any]], per_kg: bool) -> pd.DataFrame:
    """One rounded row for each run's `to_dict()`. Energy and work are per stride."""
    import pandas as pd

    columns = {}
    for key, heading, factor, decimals in _COLUMNS:
        values = pd.Series({name: row[key] for name, row in rows.items()}, dtype=float)
        if key != "clipped_share" or values.any():
            columns[heading.format("Nm/kg" if per_kg else "Nm")] = (values * factor).round(decimals)
    if any(row["reason"] for row in rows.values()):
        columns[REASON] = pd.Series({name: row["reason"] for name, row in rows.items()})
    return pd.DataFrame(columns).dropna(axis=1, how="all").rename_axis("controller")


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its index as columns and every cell as text, with the decimal points of a column in line."""
    cells = table.reset_index()
    for name, column in cells.select_dtypes("float").items():
        decimals = next((count for count in range(6) if column.round(count).equals(column)), 6)
        cells[name] = column.map(f"{{:.{decimals}f}}".format, na_action="ignore")
    return cells.astype(str).mask(cells.isna(), "-")
