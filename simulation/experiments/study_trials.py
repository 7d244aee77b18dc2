"""Simulated trials in the shape of the paper's experiment."""

from dataclasses import replace

import numpy as np

from dynamics_models import Trial
from dynamics_models.errors import require_count
from dynamics_models.progress import Progress, silent
from simulation.experiments.collection import collect
from simulation.walks import generate_walk


def study_trials(
    count: int = 23, *, duration: float = 30.0, excitation: float = 0.0, seed: int = 0, progress: Progress = silent
) -> list[Trial]:
    """One 85 kg wearer at 1 m/s, logged at 120 Hz, with another torque profile in each trial.

    Every stride is generated anew, so none can be in both a training and a test part.

    Args:
        excitation: Random current, A; the paper had none.
    """
    require_count(1, 1000, count=count)
    reference, trials = generate_walk(seed=seed).reference(), []
    for index, strength in enumerate(np.random.default_rng(seed).permutation(np.linspace(0.85, 1.15, count))):
        own = seed * 1000 + index + 1
        walk, profile = generate_walk(duration, seed=own), replace(reference, strength=float(strength))
        (trial,) = collect(walk, trials=1, excitation=excitation, reference=profile, rate=120.0, seed=own)
        trials.append(replace(trial, name=f"trial-{index + 1:02}"))
        progress("simulating", index + 1, count, None)
    return trials
