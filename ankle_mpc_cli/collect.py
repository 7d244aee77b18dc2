"""`ankle-mpc collect`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, showing_progress
from dynamics_models import InputError


def collect(
    context: Context,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the trials go. It must hold none yet.")],
    gait: o.Gait = o.BUILT_IN,
    mass: o.Mass = None,
    trials: Annotated[int, Option(help="The walk itself, then variations on it.")] = 20,
    excitation: Annotated[float | None, Option(help="Random current, A RMS; by default 18% of the limit.")] = None,
    rate: Annotated[float, Option(help="Hz.")] = 100.0,
    plant: o.PlantName = "reference",
    leg: o.LegName = "ideal",
    sensors: o.Sensors = None,
    device: o.DeviceFile = None,
    reference: o.ReferenceFile = None,
    max_current: o.MaxCurrent = 14.0,
    min_current: o.MinCurrent = None,
    max_current_rate: o.MaxCurrentRate = 1000.0,
    speed: o.Speed = 1.0,
    duration: o.Duration = 60.0,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Log simulated trials under a conventional controller with random excitation.

    Example: ankle-mpc collect --gait walk.csv --mass 79.4 --out logs
    """
    import simulation

    o.check_walk_options(context, gait, reference)
    if out.is_file() or any(out.glob("trial-*.csv")):
        raise InputError(f"{out} is a file or already holds trials; give a new folder")
    with showing_progress() as progress:
        logs = simulation.collect(
            o.walk_of(gait, mass, speed, duration, seed),
            trials=trials,
            excitation=excitation,
            device=o.device_of(device),
            plant=o.plant_of(plant),
            leg=leg,
            sensors=o.sensors_of(sensors),
            reference=o.reference_of(reference, mass, speed),
            limits=o.limits_of(max_current, max_current_rate, min_current),
            rate=rate,
            seed=seed,
            progress=progress,
        )
    out.mkdir(parents=True, exist_ok=True)
    paths = [out / f"{log.name}.csv" for log in logs]
    for log, path in zip(logs, paths):
        log.save(path)
    seconds = sum(log.duration for log in logs)
    if json:
        print_json({"trials": list(map(str, paths)), "seconds": seconds})
    else:
        print(f"saved {len(logs)} simulated trials, {seconds / 60:.1f} minutes in all, in {out}")
