"""Rebuilds the shipped models and the baselines' gains from generated walks: `python -m simulation.rebuild`."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from dynamics_models import Stride, Trainer, Training, Trial, Wearer
from dynamics_models.files import atomic
from dynamics_models.gait import typical_stride
from dynamics_models.models.storage import MODEL_NAMES, SHIPPED
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_MASS
from mpc import Gains, GaitReference, ObserverGains
from simulation.collection import collect
from simulation.gains import tune_gains
from simulation.lineup import SHIPPED_GAINS
from simulation.plants import ReferencePlant, SensorModel
from simulation.walks import generate_walk, vary

PEOPLE = 160
_FIRST_SEED = 10_000  # clear of the seeds that comparisons use


def person_trial(seed: int) -> tuple[Trial, Stride]:
    """A generated person's log, and the mean stride that was their reference."""
    rng = np.random.default_rng(seed)
    usual = rng.uniform(0.7, 1.4)
    first, second = np.clip(usual + rng.normal(0, 0.15, 2), 0.55, 1.6)
    speeds = [(0.0, first), (14.0, second)]
    if seed % 4 == 0:
        speeds += [(rng.uniform(7, 10), 0.0)]
    walk = generate_walk(
        26.0,
        speeds,
        seed=seed,
        person=seed,
        variation=rng.uniform(0.7, 1.6),
        weight_shift=rng.uniform(0, 0.4),
        scuffs=[18.0] * (seed % 5 == 0),
    )
    own = generate_walk(15.0, usual, seed=seed + 1, person=seed).reference()
    reference = GaitReference(typical_stride(usual), walk.mass) if seed % 6 == 1 else own
    # Half yield as the reference plant's wearer does. The rest teach the networks not to ring on anyone else.
    other = Wearer(*np.exp(rng.uniform(np.log((200, 2)), np.log((1400, 16)))).tolist())
    noisy = SensorModel(force_noise=12.0, hip_noise=0.008, velocity_noise=50.0)
    plant = partial(ReferencePlant, wearer=other if seed // 4 % 2 else None, sensors=noisy if seed % 7 == 0 else None)
    return collect(vary(walk, seed), trials=1, reference=reference, plant=plant, seed=seed)[0], reference.stride


def rebuild(progress: Progress = silent) -> None:
    """Collect, train, tune, and write the results into the package."""
    people = {seed: partial(person_trial, seed) for seed in range(_FIRST_SEED, _FIRST_SEED + PEOPLE)}
    trials, strides = zip(*run_jobs("collecting", people, -1, progress).values())
    trainer = Trainer(trials, mass=DEFAULT_MASS, strides=strides, settings=Training())
    physics, walk = trainer.fit("analytical"), generate_walk(seed=_FIRST_SEED)
    work: dict[str, Callable[[], Any]] = {name: partial(trainer.fit, name) for name in reversed(MODEL_NAMES)}
    starts = {"feedforward-pd": Gains(), "pd-observer": ObserverGains()}
    work |= {name: partial(tune_gains, start, physics, walk, walk.reference()) for name, start in starts.items()}
    done = run_jobs("training and tuning", work, -1, progress)
    for name in MODEL_NAMES:
        done[name].physics = replace(done[name].physics, simulation_only=True)
        done[name].save(SHIPPED / f"{name}.model")
    with atomic(SHIPPED_GAINS) as scratch:
        scratch.write_text(json.dumps({name: asdict(done[name]) for name in starts}, indent=2) + "\n")


if __name__ == "__main__":
    rebuild(lambda task, done, total, score: print(f"{task}: {done}/{total}", end="\r" if done < total else "\n"))
