"""Searching the baselines' gains on a training walk."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from dynamics_models import Device, Model
from dynamics_models.progress import Progress, silent
from mpc import FeedforwardPD, Gains, IterativeLearning, LearningGains, Limits, ObserverGains, PDObserver, Reference
from simulation.experiments.collection import PlantMaker
from simulation.loop.closed_loop import run_closed_loop
from simulation.loop.scores import Scores
from simulation.plants import ReferencePlant
from simulation.walks import Walk

_SECONDS = 25.0  # of the walk that each candidate runs
_SWING_ALLOWANCE = math.radians(3.0)

TUNED: dict[str, tuple[type[FeedforwardPD], type[Gains]]] = {
    "feedforward-pd": (FeedforwardPD, Gains),
    "pd-observer": (PDObserver, ObserverGains),
    "iterative-learning": (IterativeLearning, LearningGains),
}


class Case(NamedTuple):
    """One person on one leg."""

    walk: Walk
    reference: Reference
    plant: PlantMaker


def tracking_objective(scores: Scores) -> float:
    """Torque RMSE, raised by 20% for each degree of swing error past three."""
    excess = max((scores.swing_angle_rmse or 0.0) - _SWING_ALLOWANCE, 0.0)
    return scores.torque_rmse * (1 + 0.2 * math.degrees(excess))


def tune_gains[G: Gains](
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
    """The `Gains`, `ObserverGains` or `LearningGains` that track best.

    Args:
        start: Where the search begins; its type says which controller is tuned.
        model: Whose fitted physics the controller uses.
        runs: The most closed-loop runs to spend.
    """
    case = Case(walk.between(0, _SECONDS), reference, plant)
    return search_gains(start, model, [case], device=device, limits=limits, runs=runs, progress=progress)


def search_gains[G: Gains](
    start: G,
    model: Model,
    cases: Sequence[Case],
    *,
    device: Device | None = None,
    limits: Limits | None = None,
    runs: int = 150,
    progress: Progress = silent,
) -> G:
    """Like `tune_gains`, for the best geometric mean over several people and legs."""
    name, kind = next((name, kind) for name, (kind, gains) in TUNED.items() if type(start) is gains)
    scale, tried = np.array(astuple(start)), []
    controllers = [kind(model, case.reference, limits, gains=start) for case in cases]

    def objective(factors: np.ndarray) -> float:
        gains, logs = type(start)(*(scale * np.maximum(factors, 0)).tolist()), []
        for controller, (walk, reference, plant) in zip(controllers, cases):
            controller.renew(gains)
            simulated = plant(walk, device, rate=model.rate, seed=0)
            scores = run_closed_loop(controller, simulated, reference).scores
            logs.append(math.log(tracking_objective(scores)))
        tried.append((float(np.mean(logs)), gains))
        progress(f"tuning {name}", len(tried), runs, math.exp(min(score for score, _ in tried)))
        return tried[-1][0]

    options = {"maxfev": runs, "initial_tr_radius": 0.7, "final_tr_radius": 0.02}
    minimize(objective, np.ones(len(scale)), method="COBYQA", bounds=[(0, 30)] * len(scale), options=options)
    progress(f"tuning {name}", runs, runs, None)
    return min(tried, key=lambda pair: pair[0])[1]
