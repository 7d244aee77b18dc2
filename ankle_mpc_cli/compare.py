"""`ankle-mpc compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json, print_table, showing_progress
from dynamics_models import InputError
from dynamics_models.files import figure_file
from dynamics_models.models.storage import MODEL_NAMES


def compare(
    context: typer.Context,
    gait: o.Gait = o.BUILT_IN,
    mass: o.Mass = None,
    train_gait: Annotated[
        str | None, Option(metavar="FILE", help="First collect, train and tune on this record, or on 'built-in'.")
    ] = None,
    train_mass: Annotated[float | None, Option(metavar="KG", help="If --train-gait is another person's.")] = None,
    models: Annotated[list[str] | None, Option(metavar="NAME|FILE ...", help="By default all five.")] = None,
    optimizer: o.OptimizerName = "sqp",
    device: o.DeviceFile = None,
    reference: o.ReferenceFile = None,
    max_current: o.MaxCurrent = 14.0,
    min_current: o.MinCurrent = None,
    max_current_rate: o.MaxCurrentRate = 1000.0,
    speed: o.Speed = 1.0,
    duration: o.Duration = 30.0,
    seed: o.Seed = 0,
    figure: Annotated[Path, Option(help="Where the figure goes.")] = Path("comparison.png"),
    json: o.Json = False,
) -> None:
    """Run the baselines and MPC with each model in simulated closed loop.

    Example: ankle-mpc compare --train-gait before.csv --gait after.csv --mass 79.4
    """
    import simulation

    if context.args and not models:
        raise InputError(f"unexpected argument {context.args[0]!r}; a record goes after --gait")
    figure_file(figure)
    limits = o.limits_of(max_current, max_current_rate, min_current)
    walk = o.walk_of(gait, mass, speed, duration, seed)
    train_walk = None if train_gait is None else o.walk_of(train_gait, train_mass or mass, speed, 60.0, seed + 1)
    with showing_progress() as progress:
        result = simulation.compare(
            walk,
            train_walk=train_walk,
            models=o.split([*(models or []), *context.args]) or MODEL_NAMES,
            optimizer=optimizer,
            device=o.device_of(device),
            reference=o.reference_of(reference, mass, speed),
            limits=limits,
            seed=seed,
            progress=progress,
        )
    if json:
        print_json(result.to_dict())
    else:
        print_table(
            result.to_dataframe(), f"Simulated closed loop on {walk.record.name}; energy and work are per stride"
        )
    result.save_figure(figure)
    note(f"saved {figure}")
