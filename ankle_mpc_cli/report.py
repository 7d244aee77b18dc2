"""`ankle-mpc report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import note, print_json
from dynamics_models.files import existing_file, reserve


def report(
    log: Annotated[Path, Argument(metavar="LOG", help="A recording, or the log of `simulate`.")],
    out: Annotated[Path | None, Option(metavar="HTML", help="Where the page goes; by default beside the log.")] = None,
    mass: Annotated[
        float | None, Option(metavar="KG", help="The wearer's; by default from the notes, or else the ground force.")
    ] = None,
    device: o.DeviceFile = None,
    json: o.Json = False,
) -> None:
    """Make one HTML page for a recorded run: its scores, its strides, and its events with their causes.

    Example: ankle-mpc report walk.csv
    """
    import simulation

    page = out or existing_file(log).with_suffix(".html")
    described = o.device_of(device)
    reserve(page)
    summary = simulation.report(log, page, mass=mass, device=described)
    if json:
        print_json(summary)
    note(f"saved {page}")
