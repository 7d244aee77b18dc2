"""`ankle-mpc bench`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json, print_table, showing_progress
from dynamics_models.models.storage import MODEL_NAMES


def bench(
    models: Annotated[list[str] | None, Option(help="Names or files, between commas; by default all five.")] = None,
    optimizers: Annotated[list[str] | None, Option(help="Between commas; by default sqp and mppi.")] = None,
    duration: Annotated[float, Option(help="Of walking to time, s.")] = 10.0,
    json: o.Json = False,
) -> None:
    """Time a whole control step on this machine, and say which loop rates it sustains.

    Example: ankle-mpc bench --models gru,wearer.model --optimizers sqp
    """
    import pandas as pd

    import simulation

    with showing_progress() as progress:
        names, searches = o.split(models) or MODEL_NAMES, o.split(optimizers) or ("sqp", "mppi")
        rows = [asdict(each) for each in simulation.bench(names, searches, duration=duration, progress=progress)]
    if json:
        print_json({"timings": rows})
    else:
        frame = pd.DataFrame(rows).set_index(["model", "optimizer"])
        table = (frame.drop(columns="rate") * 1e6).round().add_suffix(", µs").assign(**{"sustains, Hz": frame["rate"]})
        print_table(table, "One control step; a rate is sustained if p99 is under half its period")
