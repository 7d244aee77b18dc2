"""`ankle-mpc compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json, print_table, showing_progress
from dynamics_models import InputError
from dynamics_models.files import figure_file, reserve
from dynamics_models.models.storage import MODEL_NAMES


def compare(
    context: typer.Context,
    gait: o.Gait = o.BUILT_IN,
    mass: o.Mass = None,
    train_gait: Annotated[
        str | None, Option(metavar="FILE", help="First collect, train and tune on this record, or on 'built-in'.")
    ] = None,
    train_mass: Annotated[float | None, Option(metavar="KG", help="If --train-gait is another person's.")] = None,
    models: Annotated[
        list[str] | None, Option(metavar="NAME|FILE ...", help="By default all five, and three for --suite.")
    ] = None,
    optimizer: o.OptimizerName = None,
    plant: Annotated[
        str | None, Option(help="reference or pybullet; by default the first, and both for --suite.")
    ] = None,
    leg: o.LegName = "typical",
    sensors: o.Sensors = None,
    suite: Annotated[
        bool, Option("--suite", help="Run every scenario on generated people instead of one walk.")
    ] = False,
    seeds: Annotated[int, Option(help="People in each scenario of --suite.")] = 5,
    device: o.DeviceFile = None,
    reference: o.ReferenceFile = None,
    max_current: o.MaxCurrent = 14.0,
    min_current: o.MinCurrent = None,
    max_current_rate: o.MaxCurrentRate = 1000.0,
    speed: o.Speed = 1.0,
    duration: Annotated[
        float | None, Option(help="Of the built-in walk, s; by default 30, and 20 for --suite.")
    ] = None,
    seed: o.Seed = 0,
    jobs: Annotated[
        int | None, Option(help="Processes; by default one for each core, for training and --suite.")
    ] = None,
    figure: Annotated[Path, Option(help="Where the figure goes.")] = Path("comparison.png"),
    report: Annotated[Path | None, Option(metavar="HTML", help="Also save a self-contained page.")] = None,
    json: o.Json = False,
) -> None:
    """Run the baselines and MPC with each model in simulated closed loop.

    Example: ankle-mpc compare --train-gait before.csv --gait after.csv --mass 79.4
    """
    import simulation
    from simulation.experiments.suite import SUITE_MODELS
    from simulation.plants import PLANTS

    if context.args and not models:
        raise InputError(f"unexpected argument {context.args[0]!r}; a record goes after --gait")
    if suite and (gait != o.BUILT_IN or train_gait or reference):
        raise InputError("--suite generates its own walks and references; give trained models with --models")
    names = o.split([*(models or []), *context.args])
    if suite:
        o.refuse_unused(
            context, "--suite sets the speed, the leg and its sensors in each scenario", "speed", "leg", "sensors"
        )
    else:
        o.refuse_unused(context, "it is for --suite", "seeds")
    if train_gait in (None, o.BUILT_IN, o.MIXED_COURSE):
        o.refuse_unused(context, "it is for a record given as --train-gait", "train_mass")
    o.check_walk_options(context, gait, reference, train_gait)
    reserve(figure_file(figure), report)
    shared: dict[str, Any] = {
        "optimizer": optimizer,
        "device": o.device_of(device),
        "limits": o.limits_of(max_current, max_current_rate, min_current),
        "seed": seed,
        "jobs": -1 if suite and jobs is None else jobs,
    }
    result: simulation.Suite | simulation.Comparison
    with showing_progress() as progress:
        if suite:
            plants, seconds = [plant] if plant else list(PLANTS), 20.0 if duration is None else duration
            title = "Simulated torque RMSE in Nm/kg, with its 95% interval over generated people"
            result = simulation.compare_suite(
                names or SUITE_MODELS, plants=plants, seeds=seeds, duration=seconds, progress=progress, **shared
            )
        else:
            walk = o.walk_of(gait, mass, speed, 30.0 if duration is None else duration, seed)
            title = f"Simulated closed loop on {walk.record.name}, {leg} leg; energy and work are per stride"
            result = simulation.compare(
                walk,
                train_walk=o.walk_of(train_gait, train_mass or mass, speed, 60.0, seed + 1) if train_gait else None,
                models=names or MODEL_NAMES,
                reference=o.reference_of(reference, mass, speed),
                plant=o.plant_of(plant or "reference"),
                leg=leg,
                sensors=o.sensors_of(sensors),
                progress=progress,
                **shared,
            )
    if json:
        print_json(result.to_dict())
    else:
        print_table(result.to_dataframe(), title)
        if isinstance(result, simulation.Suite):
            print_table(result.overall().round(3), "Its geometric mean across the scenarios, with its 95% interval")
    result.save_figure(figure)
    if report:
        result.save_report(report)
    note(f"saved {figure}{f' and {report}' if report else ''}")
