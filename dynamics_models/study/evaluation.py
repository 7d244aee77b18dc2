"""The result of `evaluate`: the paper's Table 2, and its Figures 4 and 5."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dynamics_models.errors import InputError, choose
from dynamics_models.files import PathLike
from dynamics_models.gait.events import cycles
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.signals import Array
from dynamics_models.study.dataset import Dataset
from dynamics_models.study.errors import PARTS
from dynamics_models.study.protocol import STANCE_FORCE, TABLE_2
from dynamics_models.training.samples import Ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEYS = ["model", "lead", "inputs"]
_MEASURES = {"rmse": ("RMSE, {unit}", 3), "percent_rmse": ("RMSE, %", 1), "pcc": ("PCC", 3)}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Prediction errors on the test strides. In a notebook it shows as a table.

    Attributes:
        strides: One row for each model, lead, filtering of its inputs, part of the cycle and stride.
        curves: The measured torque, and each model's by name and lead, over each stride: shape (strides, 100).
        networks: Those that were trained, by name and lead.
        epochs: How many each ran.
        unit: Of the torques and their RMSE: "Nm/kg", or "Nm" if there was no wearer.
        walking: False if no trial shows steps. Each second then counts as a stride, with no stance or swing.
    """

    strides: pd.DataFrame
    curves: Mapping[tuple[str, int], Array]
    networks: Mapping[tuple[str, int], TorqueNetwork] = field(default_factory=dict)
    epochs: Mapping[tuple[str, int], int] = field(default_factory=dict)
    unit: str = "Nm/kg"
    walking: bool = True

    def __repr__(self) -> str:
        return self.to_dataframe().to_string()

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html()

    def summary(self) -> pd.DataFrame:
        """Mean and standard deviation over strides of each measure, unrounded."""
        groups = self.strides.groupby([*KEYS, "part"], sort=False)[list(_MEASURES)]
        return groups.mean().join(groups.std().add_suffix("_sd")).join(groups.size().rename("strides"))

    def to_dataframe(self, part: str = "cycle") -> pd.DataFrame:
        """Table 2 for the whole "cycle", "stance" or "swing", with the paper's %RMSE beside the first."""
        choose("part", part, dict.fromkeys(self.strides["part"]))
        rows = self.summary().xs(part, level="part")
        table = pd.DataFrame(index=rows.index)
        for key, (heading, digits) in _MEASURES.items():
            cells = [f"{mean:.{digits}f} ± {sd:.{digits}f}" for mean, sd in zip(rows[key], rows[f"{key}_sd"])]
            table[heading.format(unit=self.unit)] = [cell.removesuffix(" ± nan") for cell in cells]
        if part == "cycle" and self.walking:
            table["paper, %"] = [
                TABLE_2.get(key[:2], (None, None))[1] if key[2] == "zero-phase" else None for key in rows.index
            ]
        return table

    def to_dict(self) -> dict[str, Any]:
        """The summary, ready for JSON."""
        results = json.loads(self.summary().reset_index().to_json(orient="records"))
        epochs = {f"{name}-{lead}": count for (name, lead), count in self.epochs.items()}
        return {"results": results, "epochs": epochs, "unit": self.unit}

    def plot(self, lead: int = 1, ax: Axes | None = None) -> Axes:
        """Figure 4: measured and predicted torque over the gait cycle."""
        from dynamics_models.study.plots import plot_predictions

        return plot_predictions(self, lead, ax)

    def save_figure(self, path: PathLike) -> None:
        """Save the equivalents of Figures 4 and 5 as one picture."""
        from dynamics_models.plotting import save_figure
        from dynamics_models.study.plots import study_figure

        save_figure(study_figure(self), path)


def score_predictions(
    data: Dataset, targets: Ticks, predictions: Mapping[tuple[str, int, str], Array]
) -> tuple[pd.DataFrame, dict[tuple[str, int], Array]]:
    """An `Evaluation`'s strides and curves. Every predictor is scored on the same strides."""
    known = np.zeros(len(data.torque) + 1, bool)
    known[targets] = np.isfinite(np.array(list(predictions.values()))).all(axis=0)
    spans = np.array([span for span in data.cycles if known[int(span[0]) : int(span[1]) + 2].all()])
    if not len(spans):
        raise InputError(
            "the test parts hold no whole stride, or second on a bench; use longer trials, or hold whole trials out"
        )
    rows, curves = [], {("measured", 0): cycles(data.torque, spans, 100)}
    for key, values in predictions.items():
        predicted = np.zeros(len(data.torque))
        predicted[targets] = values
        curves.setdefault(key[:2], cycles(predicted, spans, 100))
        for number, (start, stop) in enumerate(np.ceil(spans).astype(int)):
            force = data.force[start:stop]
            stance, swing = force > STANCE_FORCE, force <= STANCE_FORCE  # neither, where there is no force
            for part, chosen in zip(PARTS, (stance | True, stance, swing)):
                if chosen.sum() > 2:
                    guess, truth = predicted[start:stop][chosen], data.torque[start:stop][chosen]
                    rmse = float(np.sqrt(np.mean((guess - truth) ** 2)))
                    pcc = np.corrcoef(guess, truth)[0, 1] if min(guess.std(), truth.std()) > 1e-9 else np.nan
                    rows.append((*key, part, number, rmse, 100 * rmse / data.ranges[start], pcc))
    return pd.DataFrame(rows, columns=[*KEYS, "part", "stride", *_MEASURES]), curves
