"""`ankle-mpc train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, showing_progress
from dynamics_models import NetworkSize, Schedule, Training, load_model
from dynamics_models.files import writable_file


def train(
    logs: Annotated[list[Path], Argument(help="Trials, or folders of them.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the model goes.")],
    model: Annotated[str, Option(help="analytical, ffn, gru, da-gru or hybrid.")] = "gru",
    start: Annotated[str | None, Option("--from", metavar="NAME|FILE", help="Fine-tune this model instead.")] = None,
    mass: Annotated[float | None, Option(metavar="KG", help="The wearer's; by default from the ground force.")] = None,
    device: o.DeviceFile = None,
    signals: Annotated[list[str] | None, Option(help="Sensors to read, between commas; by default all.")] = None,
    rate: Annotated[float | None, Option(help="Hz; by default the logs', and at most 100.")] = None,
    window: Annotated[int, Option(help="Ticks of history.")] = Training.window,
    horizon: Annotated[int, Option(help="Ticks of forecast.")] = Training.horizon,
    hidden: Annotated[int, Option(help="Units in the encoder.")] = NetworkSize.hidden,
    epochs: Annotated[int, Option(help="The most to run.")] = Schedule.epochs,
    accelerator: Annotated[str, Option(help="cpu or cuda.")] = "cpu",
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Train a model on logged trials.

    Example: ankle-mpc train logs --model gru --out wearer.model
    """
    import dynamics_models

    writable_file(out, *logs, device)
    settings = Training(window, horizon, NetworkSize(hidden), Schedule(epochs), seed=seed, accelerator=accelerator)
    with showing_progress() as progress:
        trained = dynamics_models.train(
            dynamics_models.read_trials(*logs),
            model if start is None else load_model(start),
            mass=mass,
            device=o.device_of(device),
            signals=o.split(signals) or None,
            rate=rate,
            settings=settings,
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
