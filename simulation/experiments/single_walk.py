"""`compare` and `simulate`: controllers in closed loop on one walk."""

from collections.abc import Mapping, Sequence
from functools import partial

from dynamics_models import Device, InputError
from dynamics_models.errors import require_count
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.parallel import require_jobs, run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE
from mpc import GaitReference, Limits, Optimizer, Reference, ShapedReference, Steppable, TerrainReference
from simulation.experiments.collection import PlantMaker, on_leg
from simulation.experiments.comparison import Comparison
from simulation.experiments.lineup import Lineup, ModelSource, named_controller
from simulation.loop import entrants
from simulation.loop.closed_loop import run_closed_loop
from simulation.loop.entrants import Entrant
from simulation.loop.run import Run
from simulation.plants import PLANTS, Imperfections, ReferencePlant, SensorModel
from simulation.walks import Walk, generate_walk


def compare(
    walk: Walk | None = None,
    *,
    train_walk: Walk | None = None,
    models: Sequence[ModelSource] | Lineup = MODEL_NAMES,
    controllers: Mapping[str, Entrant] | None = None,
    optimizer: str | Optimizer | None = None,
    device: Device | None = None,
    reference: Reference | None = None,
    limits: Limits | None = None,
    plant: PlantMaker = ReferencePlant,
    leg: str | Imperfections | None = None,
    sensors: SensorModel | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run the five baselines and MPC with each model, with the same reference, limits, rate and noise.

    Args:
        walk: To score on; by default the built-in walk.
        train_walk: If given, models named in `models` are first trained on it and the baselines tuned on it.
            Beside a `Lineup`, it gives only the reference.
        models: Names, files or objects; or a `Lineup` that is ready.
        controllers: Your own, by name: anything with `step(observation) -> Command`, or a function from the
            reference to such an object.
        optimizer: For the models; by default "sqp".
        limits: For every controller, your own too.
        reference: By default the mean stride of `train_walk`, or else of `walk`; for a walk that is not level, a
            `TerrainReference`.
        leg: "typical" (drawn from the seed), "ideal", a name in `EXTREME_LEGS`, or your own. By default a typical one,
            unless `plant` is a function of yours, which is used as it is.
        sensors: Which the leg has, and their noise; by default the plant's own.
        jobs: Processes for the training and the runs; -1 means one for each core. By default training uses every
            core and the runs one, since they are short. Your own controllers always run in this process.
    """
    require_count(0, 10**6, seed=seed)
    require_jobs(jobs)
    optimizer = entrants.usable_optimizer(optimizer, bool(models.models if isinstance(models, Lineup) else models))
    walk = walk or generate_walk(seed=seed)
    limits = limits or Limits()
    leg = "typical" if leg is None and plant in PLANTS.values() else leg
    plant_name = getattr(plant, "__name__", "custom")
    plant = on_leg(plant, leg, seed, sensors)
    reference = reference or (train_walk if train_walk and walk.is_level else walk).best_reference()
    theirs = {name: entrants.build(name, entrant, reference) for name, entrant in (controllers or {}).items()}
    if isinstance(models, Lineup):
        lineup = models
    elif train_walk is None:
        lineup = Lineup.shipped(models)
    else:
        gait = reference if isinstance(reference, GaitReference | ShapedReference | TerrainReference) else None
        lineup = Lineup.trained(
            train_walk,
            models,
            device=device,
            reference=gait,
            limits=limits,
            plant=plant,
            seed=seed,
            jobs=jobs or -1,
            progress=progress,
        )
    rate = lineup.physics.rate
    device = device or own_device(lineup.physics.physics.device)
    ours = {name: make() for name, make in lineup.makers(reference, optimizer, limits).items()}
    everyone = entrants.joined(ours, theirs, rate)

    run = partial(
        simulate, walk=walk, device=device, reference=reference, limits=limits, plant=plant, rate=rate, seed=seed
    )
    work = {name: partial(run, controller, name=name) for name, controller in everyone.items()}
    runs = run_jobs("simulating", {name: work[name] for name in ours}, jobs or 1, progress)
    runs |= run_jobs("simulating yours", {name: work[name] for name in theirs}, 1, progress) if theirs else {}
    settings = {
        "walk": walk.record.name,
        "training walk": train_walk.record.name if train_walk else "none",
        "simulated mass, kg": walk.mass,
        "device": device.name,
        "plant": plant_name,
        "leg": str(leg or "the plant's own"),
        "sensors": ", ".join(sensors.fitted) if sensors else "the plant's own",
        "optimizer": str(optimizer),
        "limits": str(limits),
        "rate, Hz": rate,
        "seed": seed,
    }
    return Comparison(runs, settings, lineup)


def simulate(
    controller: Steppable | ModelSource = "gru",
    walk: Walk | None = None,
    *,
    optimizer: str | Optimizer | None = None,
    device: Device | None = None,
    reference: Reference | None = None,
    limits: Limits | None = None,
    plant: PlantMaker = ReferencePlant,
    leg: str | Imperfections | None = None,
    sensors: SensorModel | None = None,
    rate: float | None = None,
    seed: int = 0,
    name: str | None = None,
) -> Run:
    """Run one controller on one walk.

    A controller object is reset first, if it has `reset`. Its own `reference`, `limits`, `device` and `period` are
    looked for in it and then in the `controller` that it wraps, to any depth.

    Args:
        controller: An object with `step`, a baseline's name, or a model (name, file or object) to run under MPC.
        optimizer: For a model; by default "sqp". With a baseline or an object it is an error.
        reference: To score against; by default the controller's own, or else the walk's `best_reference`.
        limits: Every command is held to them; by default the controller's own, or else `Limits()`.
        leg: As `compare` takes it; by default the plant's own, which is the ideal one.
        rate: Of the simulated host loop, Hz; by default the controller's.
    """
    if isinstance(controller, type):
        raise InputError(f"{controller.__name__} is a class; give an object of it")
    walk = walk or generate_walk(seed=seed)
    reference = reference or entrants.declared(controller, "reference", Reference) or walk.best_reference()
    if isinstance(controller, Steppable):
        entrants.usable_optimizer(optimizer, has_models=False)
        entrants.reset(controller)
    else:
        label, controller = named_controller(controller, reference, optimizer, limits)
        name = name or label
    limits = limits or entrants.declared(controller, "limits", Limits) or Limits()
    device = device or own_device(entrants.declared(controller, "device", Device) or Device())
    if rate is None:
        rate = entrants.declared_rate(controller) or DEFAULT_RATE
    simulated = on_leg(plant, leg, seed, sensors)(walk, device, rate=round(rate, 6), seed=seed)
    return run_closed_loop(controller, simulated, reference, name=name or type(controller).__name__, limits=limits)


def own_device(believed: Device) -> Device:
    """The plant's device when none is given. A model's fitted constants must never stand in for the truth."""
    if not believed.is_same_design(Device()):
        raise InputError(f"the controller is for the device {believed.name!r}; give its description as the device")
    return Device()
