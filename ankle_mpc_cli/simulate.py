"""`ankle-mpc simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json, print_table
from dynamics_models.files import reserve


def simulate(
    context: Context,
    out: Annotated[Path, Option(metavar="CSV", help="Where the log goes.")],
    controller: Annotated[
        str, Option("--controller", "--model", help="A baseline, or a model's name or file.")
    ] = "gru",
    gait: o.Gait = o.BUILT_IN,
    mass: o.Mass = None,
    optimizer: o.OptimizerName = None,
    plant: o.PlantName = "reference",
    leg: o.LegName = "ideal",
    sensors: o.Sensors = None,
    device: o.DeviceFile = None,
    reference: o.ReferenceFile = None,
    max_current: o.MaxCurrent = 14.0,
    min_current: o.MinCurrent = None,
    max_current_rate: o.MaxCurrentRate = 1000.0,
    speed: o.Speed = 1.0,
    duration: o.Duration = 30.0,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Run one controller in simulated closed loop, and save its log.

    Example: ankle-mpc simulate --controller gru --speed 1.2 --out run.csv
    """
    import simulation

    o.check_walk_options(context, gait, reference)
    reserve(out)
    run = simulation.simulate(
        controller,
        o.walk_of(gait, mass, speed, duration, seed),
        optimizer=optimizer,
        device=o.device_of(device),
        plant=o.plant_of(plant),
        leg=leg,
        sensors=o.sensors_of(sensors),
        reference=o.reference_of(reference, mass, speed),
        limits=o.limits_of(max_current, max_current_rate, min_current),
        seed=seed,
    )
    if json:
        print_json(run.to_dict())
    else:
        print_table(run.to_dataframe())
    run.save(out)
    note(f"saved {out}")
