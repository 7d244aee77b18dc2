"""`bench`: which models, optimizers and rates this machine sustains."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dynamics_models import InputError, Model
from dynamics_models.errors import require_between
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.progress import Progress, silent
from mpc import Controller, Observation, Optimizer, Status
from simulation.experiments.lineup import ModelSource, named_models
from simulation.loop.closed_loop import run_closed_loop
from simulation.plants import ReferencePlant
from simulation.walks import Walk, generate_walk

RATES = (1000, 500, 250, 200, 100, 50, 30)  # Hz
NO_DEADLINE = 1e6  # s
Ticks = Sequence[tuple[Observation, float]]  # each observation, with the current that flowed before it


@dataclass(frozen=True)
class Timing:
    """How long a whole `Controller.step` takes, s, over the ticks that the chosen model and optimizer served.

    Attributes:
        first: The first such tick.
        rate: The fastest of `RATES` at which p99 is under half the period, Hz; 0 if there is none.
    """

    model: str
    optimizer: str
    median: float
    p99: float
    maximum: float
    first: float
    rate: int


def recorded_ticks(model: Model, walk: Walk) -> Ticks:
    """A closed-loop run at the model's rate, to replay."""
    seen: list[Observation] = []

    def keep(observation: Observation) -> Observation:
        seen.append(observation)
        return observation

    reference, plant = walk.reference(), ReferencePlant(walk, model.physics.device, rate=model.rate)
    currents = run_closed_loop(Controller(model, reference), plant, reference, fault=keep).log["motor_current"]
    return list(zip(seen, [0.0, *currents.tolist()]))


def time_steps(controller: Controller, ticks: Ticks, model: str, optimizer: str) -> Timing:
    """Replay ticks through a controller. Build it with `NO_DEADLINE`, so that a slow one shows its true time."""
    times = []
    for observation, applied in ticks:
        started = time.perf_counter()
        status = controller.step(observation, applied_current=applied).status
        taken = time.perf_counter() - started
        if status is Status.OK:
            times.append(taken)
    if not times:
        raise InputError(f"{model} with {optimizer} never served a tick of the built-in walk, so it cannot be timed")
    median, p99 = np.percentile(times, [50, 99]).tolist()
    return Timing(model, optimizer, median, p99, max(times), times[0], next((r for r in RATES if p99 < 0.5 / r), 0))


def bench(
    models: Sequence[ModelSource] = MODEL_NAMES,
    optimizers: Sequence[str | Optimizer] = ("sqp", "mppi"),
    *,
    duration: float = 10.0,
    progress: Progress = silent,
) -> list[Timing]:
    """Time every model with every optimizer on `duration` seconds of recorded walking."""
    require_between(4.0, 3600.0, duration=duration)
    walk, loaded, timings = generate_walk(duration), named_models(models), []
    for name, model in loaded.items():
        controllers = [Controller(model, walk.reference(), optimizer, deadline=NO_DEADLINE) for optimizer in optimizers]
        ticks = recorded_ticks(model, walk)
        for optimizer, controller in zip(optimizers, controllers):
            timings.append(time_steps(controller, ticks, name, str(optimizer)))
            progress("timing", len(timings), len(loaded) * len(optimizers), None)
    return timings
