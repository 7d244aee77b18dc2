"""`collect`: simulated trials to train on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from dynamics_models import Device, Physics, Trial
from dynamics_models.errors import require_between, require_count
from dynamics_models.parallel import require_jobs, run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE, GAIT_SENSORS, UNITS, Array
from mpc import Excited, FeedforwardPD, Limits, Reference, StaticInverse, TrajectoryReference
from simulation.loop.closed_loop import run_closed_loop
from simulation.plants import BenchPlant, Imperfections, Plant, ReferencePlant, SensorModel
from simulation.walks import Walk, generate_walk, vary

LOGGED = tuple(dict.fromkeys([*UNITS, *GAIT_SENSORS]))


class PlantMaker(Protocol):
    """A plant class, or a function that builds a plant as one does."""

    def __call__(self, walk: Walk, device: Device | None, /, *, rate: float, seed: int) -> Plant: ...


def on_leg(
    plant: PlantMaker, leg: str | Imperfections | None, seed: int, sensors: SensorModel | None = None
) -> PlantMaker:
    """The maker of that plant with a leg, or the one of that name and seed, and with sensors. None changes nothing."""
    given = {"leg": Imperfections.named(leg, seed) if isinstance(leg, str) else leg, "sensors": sensors}
    options = {name: value for name, value in given.items() if value is not None}
    return partial(plant, **options) if options else plant  # type: ignore[arg-type]


def collect(
    walk: Walk | None = None,
    *,
    trials: int = 20,
    excitation: float | None = None,
    device: Device | None = None,
    reference: Reference | None = None,
    limits: Limits | None = None,
    signals: Sequence[str] | None = None,
    plant: PlantMaker = ReferencePlant,
    leg: str | Imperfections | None = None,
    sensors: SensorModel | None = None,
    rate: float = DEFAULT_RATE,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress = silent,
) -> list[Trial]:
    """Log trials under `feedforward-pd` with random excitation of the current.

    Args:
        walk: The first trial follows it, and each further one a variation on it. By default the built-in walk.
        excitation: Standard deviation, A; by default 18% of the largest current allowed.
        reference: By default the walk's `best_reference`.
        signals: The sensors to keep; by default all.
        leg: As `compare` takes it; by default the plant's own. Its `labels` spoil the logged torque.
        jobs: Processes; -1 means one for each core.
    """
    require_count(1, 1000, trials=trials)
    require_count(0, 10**6, seed=seed)
    require_jobs(jobs)
    if excitation is not None:
        require_between(0.0, 100.0, excitation=excitation)
    walk, device = walk or generate_walk(60.0, seed=seed), device or Device()
    reference = reference or walk.best_reference()
    kept = (*(signals or LOGGED), "motor_current", "ankle_torque")
    plant = on_leg(plant, leg, seed, sensors)
    controller = partial(FeedforwardPD, Physics(device, mass=walk.mass, rate=rate), reference, limits)

    def logged(index: int) -> Trial:
        own_seed = seed * 1000 + index
        simulated = plant(vary(walk, own_seed) if index else walk, device, rate=rate, seed=own_seed)
        log = run_closed_loop(Excited(controller(), excitation, seed=own_seed), simulated, reference).log
        log = simulated.imperfections.labels.measured(log, own_seed)
        signals = {name: log[name] for name in kept if name in log.signals}
        return replace(log, signals=signals, name=f"trial-{index + 1:03}")

    return list(run_jobs("collecting", {n: partial(logged, n) for n in range(trials)}, jobs, progress).values())


def collect_on_bench(
    duration: float = 60.0,
    device: Device | None = None,
    *,
    motion: Callable[[Array], ArrayLike] = np.zeros_like,
    excitation: float | None = None,
    leg: Imperfections | None = None,
    seed: int = 0,
) -> Trial:
    """Log a sweep of torque with random excitation on a `BenchPlant`. Drive the ankle as the tests will."""
    device = device or Device()
    low, high = (0.5 * device.torque_per_amp(0.0) * bound for bound in Limits().currents(device))
    reference = TrajectoryReference.chirp((high - low) / 2, 0.1, 1.0, duration, mean=(high + low) / 2)
    controller = Excited(StaticInverse(device, reference), excitation, seed=seed)
    plant = BenchPlant(duration, device, motion=motion, leg=leg, seed=seed)
    log = plant.imperfections.labels.measured(run_closed_loop(controller, plant, reference).log, seed)
    return replace(log, signals={name: log[name] for name in UNITS if name in log.signals}, name="bench")
