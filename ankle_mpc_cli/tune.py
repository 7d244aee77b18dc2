"""`ankle-mpc tune`."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, showing_progress
from dynamics_models.files import atomic, reserve


def tune(
    context: Context,
    logs: Annotated[list[Path], Argument(help="Trials, or folders of them.")],
    network: Annotated[str, Option("--network", "--model", help="ffn, gru or da-gru.")] = "gru",
    objective: Annotated[str, Option(help="prediction or closed-loop.")] = "prediction",
    candidates: Annotated[int, Option("--candidates", "--trials", help="In all, earlier calls' included.")] = 50,
    storage: Annotated[
        str, Option(metavar="URL", help="Of the database; give it again to resume.")
    ] = "sqlite:///tuning.db",
    workers: Annotated[int, Option(help="Processes on this host.")] = 1,
    lead: Annotated[int, Option(help="Samples ahead, for prediction.")] = 1,
    gait: o.Gait = o.BUILT_IN,
    mass: o.Mass = None,
    epochs: Annotated[int, Option(help="The most for one candidate.")] = 1000,
    largest: Annotated[int, Option(help="The most hidden units to try.")] = 512,
    device: o.DeviceFile = None,
    accelerator: o.Accelerator = "cpu",
    seed: o.Seed = 0,
    out: Annotated[Path, Option(metavar="JSON", help="The best settings, for --settings.")] = Path("tuned.json"),
    json: o.Json = False,
) -> None:
    """Search the paper's Table 1 for a network's best settings. A search that was killed resumes.

    Example: ankle-mpc tune logs --network gru --objective closed-loop --candidates 30 --largest 64
    """
    import dynamics_models
    import simulation

    if objective == "prediction":
        o.refuse_unused(context, "it is for --objective closed-loop", "gait", "mass", "device")
    o.check_walk_options(context, gait, None)
    reserve(out)
    with showing_progress() as progress:
        result = simulation.tune(
            dynamics_models.read_trials(*logs),
            network,
            objective=objective,
            candidates=candidates,
            storage=storage,
            lead=lead,
            walk=None if objective == "prediction" else o.walk_of(gait, mass, 1.0, 30.0, seed),
            epochs=epochs,
            largest=largest,
            device=o.device_of(device),
            accelerator=accelerator,
            workers=workers,
            seed=seed,
            progress=progress,
        )
    with atomic(out) as scratch:
        scratch.write_text(dumps(asdict(result.settings), indent=2))
    if json:
        print_json(asdict(result))
    else:
        print(f"saved {out}: RMSE {result.score:.4f} Nm/kg, the best of {result.completed} ({result.pruned} pruned)")
