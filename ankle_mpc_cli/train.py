"""`ankle-mpc train`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, showing_progress
from dynamics_models import Schedule, Training, load_model
from dynamics_models.files import writable_file


def train(
    logs: Annotated[list[Path], Argument(help="Trials, or folders of them.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the model goes.")],
    model: Annotated[
        str,
        Option(help="analytical, ffn, gru, da-gru or hybrid. With --network, hybrid lets it only correct the physics."),
    ] = "gru",
    start: Annotated[str | None, Option("--from", metavar="NAME|FILE", help="Fine-tune this model instead.")] = None,
    network: o.NetworkFile = None,
    spec: o.SpecFile = None,
    hold_out: o.HoldOut = None,
    mass: o.WearerMass = None,
    device: o.DeviceFile = None,
    signals: o.Signals = None,
    rate: Annotated[float | None, Option(help="Hz; by default the logs', and at most 100.")] = None,
    horizon: Annotated[int, Option(help="Ticks of forecast.")] = Training.horizon,
    settings: o.SettingsFile = None,
    epochs: Annotated[int | None, Option(help=f"The most to run; by default {Schedule.epochs}.")] = None,
    accelerator: o.Accelerator = "cpu",
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Train a model on logged trials.

    Example: ankle-mpc train logs --model gru --out wearer.model
    """
    import dynamics_models

    writable_file(out, *logs, device, network, spec, settings)
    plan = replace(o.settings_of(settings) or Training(), horizon=horizon, seed=seed, accelerator=accelerator)
    if epochs is not None:
        plan = replace(plan, schedule=replace(plan.schedule, epochs=epochs))
    source = o.network_of(network, spec) if network else load_model(start) if start else model
    trials, held_out = o.held_out(dynamics_models.read_trials(*logs), hold_out)
    with showing_progress() as progress:
        trained = dynamics_models.train(
            trials,
            source,
            hybrid=network is not None and model == "hybrid",
            held_out=held_out,
            mass=mass,
            device=o.device_of(device),
            signals=o.split(signals) or None,
            rate=rate,
            settings=plan,
            progress=progress,
        )
    trained.save(out)
    info = trained.info
    if json:
        print_json({"model": str(out), "rate": trained.rate, "mass": trained.physics.mass, **asdict(info)})
    else:
        print(f"saved {out}: {info.name} at {trained.rate:g} Hz for a wearer of {trained.physics.mass:.0f} kg")
        refusal = info.authority and info.authority.refusal
        print(f"it can predict, but a controller will refuse it: {refusal}" if refusal else "it is fit to control")
