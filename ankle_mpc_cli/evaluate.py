"""`ankle-mpc evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json, print_table, showing_progress
from dynamics_models import Model, TorqueNetwork
from dynamics_models.files import figure_file, reserve


def evaluate(
    context: Context,
    logs: Annotated[
        list[Path] | None, Argument(help="Trials, or folders of them; by default 23 simulated ones.")
    ] = None,
    hold_out: o.HoldOut = None,
    networks: Annotated[
        list[str] | None, Option(help="To train, between commas; by default ffn, gru and da-gru.")
    ] = None,
    model: Annotated[list[str] | None, Option(metavar="NAME|FILE", help="A trained model to score instead.")] = None,
    network: o.NetworkFile = None,
    spec: o.SpecFile = None,
    lead: Annotated[list[int] | None, Option(help="Samples ahead; by default 1 and 20.")] = None,
    settings: o.SettingsFile = None,
    epochs: Annotated[int | None, Option(help="The most to train for; by default 1000.")] = None,
    signals: o.Signals = None,
    mass: o.WearerMass = None,
    device: o.DeviceFile = None,
    accelerator: o.Accelerator = "cpu",
    jobs: Annotated[int, Option(help="Networks trained at once; -1 is one a core, and 1 shows each epoch.")] = -1,
    seed: o.Seed = 0,
    figure: Annotated[Path, Option(help="Where Figures 4 and 5 go.")] = Path("evaluation.png"),
    json: o.Json = False,
) -> None:
    """Run the paper's prediction study and print its Table 2. In full it takes hours on a small CPU.

    Example: ankle-mpc evaluate logs --hold-out '*fast*' --networks ffn --epochs 20
    """
    import dynamics_models
    from simulation import study_trials
    from simulation.experiments.lineup import named_models

    if network is None:
        o.refuse_unused(context, "it describes --network", "spec")
    if (model or network) and not networks:
        o.refuse_unused(
            context, "no network is trained; name some with --networks", "settings", "epochs", "accelerator"
        )
    reserve(figure_file(figure))
    own = {} if network is None else {network.stem: o.network_of(network, spec)}
    models: dict[str, Model | TorqueNetwork] = {**named_models(o.split(model)), **own}
    plan = o.settings_of(settings)
    described = o.device_of(device)
    with showing_progress() as progress:
        result = dynamics_models.evaluate(
            *o.held_out(
                dynamics_models.read_trials(*logs) if logs else study_trials(seed=seed, progress=progress), hold_out
            ),
            networks=o.split(networks) or None,
            models=models,
            leads=lead,
            settings=plan,
            epochs=epochs,
            signals=o.split(signals) or None,
            mass=mass,
            device=described,
            accelerator=plan.accelerator if plan and not o.given(context, "accelerator") else accelerator,
            seed=plan.seed if plan and not o.given(context, "seed") else seed,
            jobs=jobs,
            progress=progress,
        )
    if json:
        print_json(result.to_dict())
    elif not result.walking:
        print_table(result.to_dataframe(), "Torque prediction with no strides: mean ± SD over test seconds")
    else:
        for part in dict.fromkeys(result.strides["part"]):
            print_table(result.to_dataframe(part), f"Torque prediction over the {part}: mean ± SD over test strides")
        print(f"The paper's figures come from its own recordings{'' if logs else '; these trials are simulated'}.")
    result.save_figure(figure)
    note(f"saved {figure}")
