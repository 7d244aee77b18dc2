"""The controllers of a comparison: the baselines with their gains, and MPC with each model."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from dynamics_models import Device, Model, Schedule, Trainer, Training, load_model
from dynamics_models.errors import require_extra
from dynamics_models.files import PathLike, existing_file
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from mpc import (
    Controller,
    Gains,
    LearningGains,
    Limits,
    MotorOff,
    ObserverGains,
    Optimizer,
    Reference,
    StaticInverse,
    Steppable,
)
from simulation.experiments.collection import PlantMaker, collect
from simulation.experiments.gain_search import TUNED, tune_gains
from simulation.loop.entrants import usable_optimizer
from simulation.plants import ReferencePlant
from simulation.walks import Walk

BASELINES = ("motor-off", "static-inverse", *TUNED)
SHIPPED_GAINS = Path(__file__).parent / "shipped_gains.json"
TRAINING_SECONDS = 600.0  # of simulated walking that a wearer's models learn from
_FINE_TUNING = Schedule(epochs=10, epoch_samples=30_000)  # more predicts better, and controls no better

ModelSource = str | PathLike | Model


def named_models(sources: Sequence[ModelSource]) -> dict[str, Model]:
    """Models under names of their own: a shipped model's name, a file's stem, or an object's kind."""
    models: dict[str, Model] = {}
    for source in [sources] if isinstance(sources, str) else sources:
        stem = name = source.info.name if isinstance(source, Model) else Path(source).stem
        for number in range(2, len(models) + 4):
            name = f"{stem}-{number}" if name in models or name in BASELINES else name
        models[name] = source if isinstance(source, Model) else load_model(source)
    return models


@dataclass(frozen=True)
class Lineup:
    """Everything needed to build each controller anew.

    Attributes:
        physics: The analytical model whose constants the baselines use.
        models: Those to run under MPC, by name.
    """

    physics: Model
    models: Mapping[str, Model]
    gains: Gains = field(default_factory=Gains)
    observer_gains: ObserverGains = field(default_factory=ObserverGains)
    learning_gains: LearningGains = field(default_factory=LearningGains)

    @property
    def tuned(self) -> dict[str, Gains]:
        """The gains of each baseline that has any."""
        return dict(zip(TUNED, (self.gains, self.observer_gains, self.learning_gains)))

    @classmethod
    def shipped(cls, models: Sequence[ModelSource] = MODEL_NAMES) -> Lineup:
        """Models as they come, and baselines tuned on their people and legs, on the first model's device and rate."""
        loaded = named_models(models)
        gains = json.loads(existing_file(SHIPPED_GAINS).read_text())
        physics = load_model("analytical")
        first = next(iter(loaded.values()), physics)
        if first.rate != physics.rate or not first.physics.device.is_same_design(Device()):
            physics = first
        return cls(physics, loaded, *(kind(**gains[name]) for name, (_, kind) in TUNED.items()))  # type: ignore[arg-type]

    @classmethod
    def trained(
        cls,
        walk: Walk,
        models: Sequence[ModelSource] = MODEL_NAMES,
        *,
        device: Device | None = None,
        reference: Reference | None = None,
        limits: Limits | None = None,
        plant: PlantMaker = ReferencePlant,
        settings: Training | None = None,
        seconds: float = TRAINING_SECONDS,
        seed: int = 0,
        jobs: int = -1,
        progress: Progress = silent,
    ) -> Lineup:
        """Collect on variations of a walk, train each model given by name, and tune the baselines on it.

        Networks for the paper's device start from the shipped ones, which steadies training on a short walk.
        Models given as files or objects are used as they are.
        """
        models = [models] if isinstance(models, str) else models
        names = [source for source in models if isinstance(source, str) and source in MODEL_NAMES]
        given = named_models([source for source in models if source not in names])
        if set(names) - {"analytical"}:
            require_extra("torch", "train")
        reference = reference or walk.best_reference()
        setting: dict[str, Any] = {"device": device, "limits": limits, "plant": plant}
        trials = max(round(seconds / walk.duration), 1)
        logs = collect(walk, trials=trials, reference=reference, seed=seed, jobs=jobs, progress=progress, **setting)
        followed = reference.profile(walk.mass)
        trainer = Trainer(logs, mass=walk.mass, device=device, strides=followed, settings=settings)
        physics = trainer.fit("analytical")
        warm = device is None and settings is None and trainer.matches(load_model("gru"))
        settings = settings or Training(schedule=_FINE_TUNING if warm else Schedule(), seed=seed)
        work: dict[str, Callable[[], Any]] = {
            name: partial(trainer.fit, name, settings=settings, start=load_model(name) if warm else None)
            for name in sorted(names, key=lambda name: name != "da-gru")  # slowest first
        }
        for name, (_, gains) in reversed(TUNED.items()):
            work[name] = partial(tune_gains, gains(), physics, walk, reference, **setting)
        done = run_jobs("training and tuning", work, jobs, progress)
        fitted = {name: done[name] for name in names}
        fitted |= {f"{name}-given" if name in fitted else name: model for name, model in given.items()}
        return cls(physics, fitted, *(done[name] for name in TUNED))

    def makers(
        self, reference: Reference, optimizer: str | Optimizer = "sqp", limits: Limits | None = None
    ) -> dict[str, Callable[[], Steppable]]:
        """For each controller's name, the function that builds it."""
        shared = self.physics, reference, limits
        baselines: list[Callable[[], Steppable]] = [
            MotorOff,
            partial(StaticInverse, *shared),
            *(partial(TUNED[name][0], *shared, gains=gains) for name, gains in self.tuned.items()),
        ]
        planners = {
            name: partial(Controller, model, reference, optimizer, limits) for name, model in self.models.items()
        }
        return dict(zip(BASELINES, baselines)) | planners


def named_controller(
    source: ModelSource, reference: Reference, optimizer: str | Optimizer | None, limits: Limits | None
) -> tuple[str, Steppable]:
    """A baseline by its name, or MPC with a model; and what to call it."""
    is_model = source not in BASELINES
    optimizer = usable_optimizer(optimizer, is_model)
    lineup = Lineup.shipped([source] if is_model else [])
    name = next(iter(lineup.models), str(source))
    return name, lineup.makers(reference, optimizer, limits)[name]()
