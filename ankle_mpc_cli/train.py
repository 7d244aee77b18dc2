"""`ankle-mpc train`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, showing_progress
from dynamics_models import InputError, Model, Schedule, TorqueNetwork, Training, load_model
from dynamics_models.files import reserve


def train(
    context: Context,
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
    horizon: Annotated[int, Option(help="Ticks of forecast. Like --seed, it overrules --settings.")] = Training.horizon,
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

    reserve(out)
    source = _source(context, model, start, network, spec)
    if isinstance(source, TorqueNetwork) or (source if isinstance(source, str) else source.info.name) == "analytical":
        o.refuse_unused(context, "no network is trained", "epochs", "accelerator")
    if isinstance(source, Model) and source.info.horizon not in (None, horizon):
        o.refuse_unused(context, f"the model from --from forecasts {source.info.horizon} ticks", "horizon")
    overrides: dict[str, Any] = {"horizon": horizon, "seed": seed, "accelerator": accelerator}
    overrides = {name: value for name, value in overrides.items() if o.given(context, name)}
    plan = replace(o.settings_of(settings) or Training(), **overrides)
    if epochs is not None:
        plan = replace(plan, schedule=replace(plan.schedule, epochs=epochs))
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
    assert info.report is not None
    mass = info.report.mass
    if json:
        print_json({"model": str(out), "rate": trained.rate, "mass": mass, **asdict(info)})
    else:
        whom = "from logs with no ground force" if mass is None else f"for a wearer of {mass:.0f} kg"
        print(f"saved {out}: {info.name} at {trained.rate:g} Hz {whom}")
        print(info.report)
        refusal = info.authority and info.authority.refusal
        print(f"a controller will refuse it: {refusal}" if refusal else "it is fit to control")


def _source(
    context: Context, model: str, start: str | None, network: Path | None, spec: Path | None
) -> str | Model | TorqueNetwork:
    """What --model, --from and --network together ask to train."""
    if network is not None:
        o.refuse_unused(context, "--network is taken as it is, and not fine-tuned", "start")
        if model != "hybrid":
            o.refuse_unused(context, "beside --network it can only be hybrid", "model")
        return o.network_of(network, spec)
    o.refuse_unused(context, "it describes --network", "spec")
    if start is None:
        return model
    earlier = load_model(start)
    if o.given(context, "model") and model != earlier.info.name:
        raise InputError(f"--model is {model}, but --from names a {earlier.info.name} model")
    return earlier
