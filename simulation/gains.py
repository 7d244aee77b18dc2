"""Searching the baselines' gains on a training walk."""

import math
from dataclasses import astuple
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize

from dynamics_models import Device, Model
from dynamics_models.progress import Progress, silent
from mpc import FeedforwardPD, Gains, Limits, ObserverGains, PDObserver, Reference
from simulation.closed_loop import run_closed_loop
from simulation.collection import PlantMaker
from simulation.plants import ReferencePlant
from simulation.scores import Scores
from simulation.walks import Walk

G = TypeVar("G", bound=Gains)

_SECONDS = 25.0  # of the walk that each candidate runs
_SWING_ALLOWANCE = math.radians(3.0)


def tracking_objective(scores: Scores) -> float:
    """Torque RMSE, raised by 20% for each degree of swing error past three."""
    excess = max((scores.swing_angle_rmse or 0.0) - _SWING_ALLOWANCE, 0.0)
    return scores.torque_rmse * (1 + 0.2 * math.degrees(excess))


def tune_gains(
    start: G,
    model: Model,
    walk: Walk,
    reference: Reference,
    *,
    device: Device | None = None,
    limits: Limits | None = None,
    plant: PlantMaker = ReferencePlant,
    runs: int = 150,
    progress: Progress = silent,
) -> G:
    """The `Gains` of `feedforward-pd`, or `ObserverGains` of `pd-observer`, that track best.

    Args:
        start: Where the search begins; its type says which controller is tuned.
        model: Whose fitted physics the controller uses.
        runs: The most closed-loop runs to spend.
    """
    kind, name = (PDObserver, "pd-observer") if isinstance(start, ObserverGains) else (FeedforwardPD, "feedforward-pd")
    walk, scale, tried = walk.between(0, _SECONDS), np.array(astuple(start)), []

    def objective(factors: np.ndarray) -> float:
        gains = type(start)(*(scale * np.maximum(factors, 0)).tolist())
        simulated = plant(walk, device, rate=model.rate, seed=0)
        scores = run_closed_loop(kind(model, reference, limits, gains=gains), simulated, reference).scores
        tried.append((tracking_objective(scores), gains))
        progress(f"tuning {name}", len(tried), runs, min(score for score, _ in tried))
        return math.log(tried[-1][0])

    options = {"maxfev": runs, "initial_tr_radius": 0.7, "final_tr_radius": 0.02}
    minimize(objective, np.ones(len(scale)), method="COBYQA", bounds=[(0, 30)] * len(scale), options=options)
    progress(f"tuning {name}", runs, runs, None)
    return min(tried, key=lambda pair: pair[0])[1]
