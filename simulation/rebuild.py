"""Rebuilds the shipped models and the baselines' gains from generated people: `python -m simulation.rebuild`."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from dynamics_models import AnalyticalModel, Physics, Schedule, Trainer, Training, Trial, load_model
from dynamics_models.errors import choose
from dynamics_models.files import atomic
from dynamics_models.gait import typical_stride
from dynamics_models.gait.landmarks import STEEPEST
from dynamics_models.gait.profile import Profile
from dynamics_models.models.learned import NETWORKS
from dynamics_models.models.storage import SHIPPED
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_MASS
from mpc import Controller, Excited, FeedforwardPD, GaitReference, Reference, TerrainReference
from simulation.experiments.collection import LOGGED
from simulation.experiments.gain_search import TUNED, Case, search_gains
from simulation.experiments.lineup import SHIPPED_GAINS
from simulation.loop.closed_loop import run_closed_loop
from simulation.plants import EXTREME_LEGS, Imperfections, ReferencePlant, SensorModel
from simulation.walks import Stretch, Walk, generate_course, generate_walk, vary

PEOPLE = 200
_TUNING_PEOPLE, _TUNING_SECONDS = 18, 10.0
_FIRST_SEED = 10_000  # clear of the seeds that comparisons use
_OFF_THE_LEVEL = 0.12  # share of the people who walk a course
_SENSOR_SETS = (  # the first three can tell terrain
    ("load-cell", "other-foot", "imu"),
    ("load-cell", "imu"),
    ("imu",),
    ("load-cell", "imu"),
    ("load-cell", "other-foot"),
    ("load-cell",),
    ("foot-switch", "imu"),
    ("host-phase",),
)
_SCHEDULE = Schedule(epochs=16, learning_rate=2e-3)


def person(seed: int) -> tuple[Walk, Reference, Imperfections]:
    """A generated person's walk and reference, and their leg: two in three are typical, the rest extreme or ideal."""
    rng = np.random.default_rng(seed)
    usual = rng.uniform(0.7, 1.4)
    first, second = np.clip(usual + rng.normal(0, 0.1, 2), 0.55, 1.6).tolist()
    speeds = [(0.0, first), (14.0, second)]
    if rng.random() < 0.2:
        speeds += [(rng.uniform(9, 11), 0.0)]
    walk = generate_walk(
        26.0,
        speeds,
        seed=seed,
        person=seed,
        variation=rng.uniform(0.6, 1.5),
        weight_shift=rng.uniform(0, 0.5),
        scuffs=[18.0] * (rng.random() < 0.2),
    )
    if rng.random() < 0.6:  # as smooth as a measured walk is once it has been filtered
        walk = Walk.from_trial(walk.record, walk.mass)
    own = generate_walk(15.0, usual, seed=seed + 1, person=seed).reference()
    reference: Reference = GaitReference(typical_stride(usual), walk.mass) if rng.random() < 0.15 else own
    others = [*EXTREME_LEGS.values(), *[Imperfections()] * 4]
    leg = Imperfections.typical(seed) if seed % 3 else others[seed // 3 % len(others)]
    if rng.random() < _OFF_THE_LEVEL:
        walk, reference = _course(rng, seed), TerrainReference(walk.mass)
    return vary(walk, seed) if rng.random() < 0.5 else walk, reference, leg


def _course(rng: np.random.Generator, seed: int) -> Walk:
    ramp = Stretch(6, speed=rng.uniform(0.6, 1.3), slope=rng.uniform(-STEEPEST, STEEPEST))
    others = [ramp, Stretch(6, "stairs-up"), Stretch(6, "stairs-down"), Stretch(4, speed=rng.uniform(0.4, 1.7))]
    course = [Stretch(4), *(others[index] for index in rng.permutation(len(others)))]
    return generate_course(course, seed=seed, person=seed, asymmetry=rng.random())


def person_trial(seed: int) -> tuple[Trial, Profile]:
    """That person's log, and what their controller followed.

    Half are under MPC and half have no torque feedback, so that a network cannot lean on either's habits.
    """
    walk, reference, leg = person(seed)
    rng, physics = np.random.default_rng([seed, 1]), AnalyticalModel(Physics())
    controller = Controller(physics, reference) if rng.random() < 0.5 else FeedforwardPD(physics, reference)
    noisy = SensorModel(force_noise=12.0, hip_noise=0.008, velocity_noise=50.0) if rng.random() < 0.12 else None
    fitted = _SENSOR_SETS[rng.integers(len(_SENSOR_SETS))] if walk.is_level else _SENSOR_SETS[rng.integers(3)]
    plant = ReferencePlant(walk, leg=leg, sensors=replace(noisy or SensorModel(), fitted=fitted), seed=seed)
    log = run_closed_loop(Excited(controller, rng.uniform(0.6, 3.0), seed=seed), plant, reference).log
    # A label's gain and delay differ from leg to leg and no model could tell them, so only its noise is kept.
    log = replace(leg.labels, gain=1.0, delay=0.0).measured(log, seed)
    return replace(log, signals={name: log[name] for name in LOGGED if name in log.signals}), reference.profile(
        walk.mass
    )


def rebuild_models(progress: Progress = silent) -> None:
    """Collect, train, and write the models into the package."""
    people = {seed: partial(person_trial, seed) for seed in range(_FIRST_SEED, _FIRST_SEED + PEOPLE)}
    trials, strides = zip(*run_jobs("collecting", people, -1, progress).values())
    settings = Training(schedule=_SCHEDULE)
    trainer = Trainer(trials, mass=DEFAULT_MASS, strides=strides, settings=settings, one_leg=False)
    models = {"analytical": trainer.fit("analytical")}
    names = sorted(NETWORKS, key=lambda name: name != "da-gru")  # slowest first
    models |= run_jobs("training", {name: partial(trainer.fit, name) for name in names}, -1, progress)
    for name, model in models.items():
        model.physics = replace(model.physics, simulation_only=True)
        model.save(SHIPPED / f"{name}.model")


def rebuild_gains(progress: Progress = silent) -> None:
    """Search the baselines' gains on the first of the same people and legs, and write them into the package."""
    people = map(person, range(_FIRST_SEED, _FIRST_SEED + _TUNING_PEOPLE))
    cases = [Case(walk.between(0, _TUNING_SECONDS), own, partial(ReferencePlant, leg=leg)) for walk, own, leg in people]
    physics = load_model("analytical")
    work: dict[str, Callable[[], Any]] = {
        name: partial(search_gains, gains(), physics, cases) for name, (_, gains) in reversed(TUNED.items())
    }
    done = run_jobs("tuning", work, -1, progress)
    with atomic(SHIPPED_GAINS) as scratch:
        scratch.write_text(json.dumps({name: asdict(done[name]) for name in TUNED}, indent=2) + "\n")


def rebuild(parts: Sequence[str] = ("models", "gains"), progress: Progress = silent) -> None:
    """Rebuild these parts, in order."""
    for part in parts:
        choose("part", part, {"models": rebuild_models, "gains": rebuild_gains})(progress)


if __name__ == "__main__":
    rebuild(
        sys.argv[1:] or ("models", "gains"),
        lambda task, done, total, score: print(f"{task}: {done}/{total}", end="\r" if done < total else "\n"),
    )
