"""`compare` and `simulate`: controllers in closed loop on one walk."""

from collections.abc import Mapping, Sequence

from dynamics_models import Device, InputError
from dynamics_models.errors import choose, require_count
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import DEFAULT_RATE
from mpc import OPTIMIZERS, GaitReference, Limits, Optimizer, Reference, Steppable
from mpc.guarded import GuardedController
from simulation.closed_loop import run_closed_loop
from simulation.collection import PlantMaker
from simulation.comparison import Comparison
from simulation.lineup import BASELINES, Lineup, ModelSource
from simulation.plants import ReferencePlant
from simulation.run import Run
from simulation.walks import Walk, generate_walk


def compare(
    walk: Walk | None = None,
    *,
    train_walk: Walk | None = None,
    models: Sequence[ModelSource] | Lineup = MODEL_NAMES,
    controllers: Mapping[str, Steppable] | None = None,
    optimizer: str | Optimizer = "sqp",
    device: Device | None = None,
    reference: Reference | None = None,
    limits: Limits | None = None,
    plant: PlantMaker = ReferencePlant,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    """Run the four baselines and MPC with each model, with the same reference, limits, rate and noise.

    Args:
        walk: To score on; by default the built-in walk.
        train_walk: If given, models named in `models` are first trained on it and the baselines tuned on it.
        models: Names, files or objects; or a `Lineup` that is ready.
        controllers: Your own, by name: anything with `step(observation) -> Command`.
        reference: By default the mean stride of `train_walk`, or else of `walk`.
    """
    require_count(0, 10**6, seed=seed)
    if not isinstance(optimizer, Optimizer):
        choose("optimizer", optimizer, OPTIMIZERS)()
    walk, controllers = walk or generate_walk(seed=seed), controllers or {}
    reference = reference or (train_walk or walk).reference()
    if isinstance(models, Lineup):
        lineup = models
    elif train_walk is None:
        lineup = Lineup.shipped(models)
    else:
        gait = reference if isinstance(reference, GaitReference) else None
        lineup = Lineup.trained(
            train_walk, models, device=device, reference=gait, limits=limits, plant=plant, seed=seed, progress=progress
        )
    rate, device = lineup.physics.rate, device or _own_device(lineup.physics.physics.device)
    entrants = {name: make() for name, make in lineup.makers(reference, optimizer, limits).items()}
    if taken := entrants.keys() & controllers.keys():
        raise InputError(f"the name {taken.pop()!r} is taken; give your controller another")
    entrants |= controllers
    for name, controller in entrants.items():
        if isinstance(controller, GuardedController) and controller.model.rate != rate:
            raise InputError(f"{name} runs at {controller.model.rate:g} Hz and the others at {rate:g} Hz")

    runs = {}
    for done, (name, controller) in enumerate(entrants.items(), 1):
        runs[name] = simulate(
            controller, walk, device=device, reference=reference, plant=plant, rate=rate, seed=seed, name=name
        )
        progress("simulating", done, len(entrants), None)
    settings = {
        "walk": walk.record.name,
        "training walk": train_walk.record.name if train_walk else "none",
        "simulated mass, kg": walk.mass,
        "device": device.name,
        "plant": getattr(plant, "__name__", "custom"),
        "optimizer": str(optimizer),
        "limits": str(limits or Limits()),
        "rate, Hz": rate,
        "seed": seed,
    }
    return Comparison(runs, settings, lineup)


def simulate(
    controller: Steppable | ModelSource = "gru",
    walk: Walk | None = None,
    *,
    optimizer: str | Optimizer = "sqp",
    device: Device | None = None,
    reference: Reference | None = None,
    limits: Limits | None = None,
    plant: PlantMaker = ReferencePlant,
    rate: float | None = None,
    seed: int = 0,
    name: str | None = None,
) -> Run:
    """Run one controller on one walk. A controller of this library is reset first.

    Args:
        controller: An object with `step`, a baseline's name, or a model (name, file or object) to run under MPC.
        reference: To score against; by default the controller's own, or else the walk's mean stride.
        rate: Of the simulated host loop, Hz; by default the controller's.
    """
    walk = walk or generate_walk(seed=seed)
    reference = reference or getattr(controller, "reference", None) or walk.reference()
    if not isinstance(controller, Steppable):
        lineup = Lineup.shipped([] if controller in BASELINES else [controller])
        label = next(iter(lineup.models), str(controller))
        controller, name = lineup.makers(reference, optimizer, limits)[label](), name or label
    elif limits is not None:
        raise InputError("a controller object has its own limits; give them when you build it")
    elif isinstance(controller, GuardedController):
        controller.reset()
    device = device or _own_device(getattr(controller, "device", Device()))
    rate = rate or 1 / getattr(controller, "period", 1 / DEFAULT_RATE)
    simulated = plant(walk, device, rate=round(rate, 6), seed=seed)
    return run_closed_loop(controller, simulated, reference, name=name or type(controller).__name__)


def _own_device(believed: Device) -> Device:
    """The plant's device when none is given. A model's fitted constants must never stand in for the truth."""
    if not believed.is_same_design(Device()):
        raise InputError(f"the controller is for the device {believed.name!r}; give its description as the device")
    return Device()
