"""Options that several commands share, and the objects that they stand for."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from dynamics_models import Device, InputError, NetworkSpec, TorqueNetwork, Training, Trial, hold_out
from dynamics_models.errors import choose
from dynamics_models.files import existing_file, parse, read_json
from dynamics_models.signals import DEFAULT_MASS

if TYPE_CHECKING:
    from mpc import GaitReference, Limits, TerrainReference
    from simulation import SensorModel, Walk
    from simulation.experiments.collection import PlantMaker

BUILT_IN = "built-in"
MIXED_COURSE = "mixed-course"
LEVEL_WALKING = "level-walking"
TERRAIN = "terrain"

Gait = Annotated[str, Option(metavar="FILE", help="A gait record, 'built-in' (level), or 'mixed-course'.")]
Mass = Annotated[float | None, Option(metavar="KG", help="The recorded person's mass. The simulated wearer is 85 kg.")]
Speed = Annotated[float, Option(help="Of the built-in walk, m/s.")]
Duration = Annotated[float, Option(help="Of the built-in walk, s.")]
DeviceFile = Annotated[Path | None, Option("--device", metavar="TOML", help="The prosthesis; by default the paper's.")]
ReferenceFile = Annotated[
    str | None, Option("--reference", metavar="FILE", help="A walk or stride to track, 'level-walking' or 'terrain'.")
]
OptimizerName = Annotated[
    str | None, Option("--optimizer", help="sqp (the default), mppi, cem, mppi-sqp, ipopt or cvxpy.")
]
MaxCurrent = Annotated[float, Option(help="A.")]
MinCurrent = Annotated[float | None, Option(help="A; by default the negative of --max-current.")]
MaxCurrentRate = Annotated[float, Option(help="A/s.")]
WearerMass = Annotated[float | None, Option(metavar="KG", help="The wearer's; by default from the ground force.")]
Signals = Annotated[list[str] | None, Option(help="Those to read, between commas; by default all.")]
HoldOut = Annotated[list[str] | None, Option(metavar="PATTERN", help="Hold out the whole trials whose names match.")]
NetworkFile = Annotated[Path | None, Option(metavar="ONNX", help="A network of your own; it needs --spec.")]
SpecFile = Annotated[Path | None, Option(metavar="TOML", help="That network's signals, scaling, unit, lead and rate.")]
SettingsFile = Annotated[
    Path | None, Option(metavar="JSON", help="Network and training settings, as `tune` saves them.")
]
Accelerator = Annotated[str, Option(help="cpu or cuda.")]
PlantName = Annotated[str, Option("--plant", help="reference or pybullet.")]
LegName = Annotated[str, Option("--leg", help="typical (drawn from the seed), ideal, or an extreme one by name.")]
Sensors = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="Beside the ankle's, between commas: load-cell, other-foot, hip, imu (the default four), foot-switch, "
        "host-phase.",
    ),
]
Seed = Annotated[int, Option(help="Of everything random.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]


def given(context: Context, name: str) -> bool:
    """Whether the user set the option with this parameter name, even to its default."""
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def refuse_unused(context: Context, why: str, *names: str) -> None:
    """Raise if the user set any of these options, by parameter name. `why` says why they have no effect."""
    for parameter in context.command.params:
        if parameter.name in names and given(context, str(parameter.name)):
            raise InputError(f"{parameter.opts[0]} would not be used: {why}")


def check_walk_options(context: Context, gait: str, reference: str | None, train_gait: str | None = None) -> None:
    """Refuse --duration, --speed and --mass where no walk or reference takes them."""
    if gait != BUILT_IN:
        refuse_unused(context, "it is for the built-in walk; a record or a course runs whole", "duration")
    if BUILT_IN not in (gait, train_gait) and reference != LEVEL_WALKING:
        refuse_unused(context, "it is for the built-in walk and the level-walking reference", "speed")
    records = [gait, None if context.params.get("train_mass") else train_gait, reference]
    if all(source in (None, BUILT_IN, MIXED_COURSE, LEVEL_WALKING, TERRAIN) for source in records):
        refuse_unused(context, f"it is a recorded person's, and the simulated wearer is {DEFAULT_MASS:g} kg", "mass")


def walk_of(gait: str, mass: float | None, speed: float, duration: float, seed: int) -> Walk:
    """The walk that --gait names."""
    from simulation import Walk, generate_course, generate_walk

    if gait == MIXED_COURSE:
        return generate_course(seed=seed)
    if gait == BUILT_IN:
        return generate_walk(duration, speed, seed=seed)
    return Walk.from_csv(gait, _recorded_mass(gait, mass))


def reference_of(
    source: str | None, mass: float | None, speed: float = 1.0, wearer_mass: float = DEFAULT_MASS
) -> GaitReference | TerrainReference | None:
    """The reference that --reference names, by default for the simulated wearer."""
    from mpc import GaitReference, TerrainReference

    if source is None:
        return None
    if source == TERRAIN:
        return TerrainReference(wearer_mass)
    if source == LEVEL_WALKING:
        return GaitReference.level_walking(wearer_mass, speed)
    return GaitReference.from_csv(source, _recorded_mass(source, mass), wearer_mass)


def plant_of(name: str) -> PlantMaker:
    """The plant that --plant names."""
    from simulation.plants import PLANTS

    return choose("plant", name, PLANTS)


def sensors_of(names: str | None) -> SensorModel | None:
    """The sensors that --sensors names."""
    from simulation import SensorModel

    return None if names is None else SensorModel(fitted=tuple(split([names])))


def device_of(path: Path | None) -> Device | None:
    """The device that --device names."""
    return None if path is None else Device.from_toml(path)


def limits_of(max_current: float, max_current_rate: float, min_current: float | None) -> Limits:
    """The limits that the three options name."""
    from mpc import Limits

    return Limits(max_current, max_current_rate, min_current)


def network_of(path: Path, spec: Path | None) -> TorqueNetwork:
    """The network that --network and --spec name."""
    if spec is None:
        raise InputError("--network needs --spec, the TOML file that describes it")
    return TorqueNetwork.from_onnx(path, NetworkSpec.from_toml(spec))


def settings_of(path: Path | None) -> Training | None:
    """The settings that --settings names."""
    return None if path is None else parse(Training, read_json(path), path)


def held_out(trials: list[Trial], patterns: list[str] | None) -> tuple[list[Trial], list[Trial]]:
    """The trials that --hold-out leaves, and those that it names."""
    return hold_out(trials, *split(patterns))


def split(values: list[str] | None) -> list[str]:
    """The names in a repeated option, each of which may hold several between commas."""
    parts = ([value] if Path(value).is_file() else value.split(",") for value in values or [])
    return [name.strip() for names in parts for name in names if name.strip()]


def _recorded_mass(path: str, mass: float | None) -> float:
    existing_file(path)
    if mass is None:
        raise InputError(f"{path} needs --mass: the recorded person's, in kg")
    return mass
