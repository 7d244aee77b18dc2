"""`ankle-mpc import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ankle_mpc_cli import options as o
from ankle_mpc_cli.output import print_json
from dynamics_models.files import figure_file, reserve


def import_files(
    files: Annotated[
        list[Path], Argument(help="Of one recording: text, Excel, Parquet, .mot, .sto, .c3d, .mat or .tdms.")
    ],
    out: Annotated[Path, Option(metavar="CSV", help="Where the trial goes.")],
    column_map: Annotated[
        Path | None, Option("--map", metavar="TOML", help="Columns, units, signs and clocks.")
    ] = None,
    mass: Annotated[float | None, Option(metavar="KG", help="The person's, for units per kg.")] = None,
    figure: Annotated[Path | None, Option(help="Where the plot goes; by default beside the trial.")] = None,
    json: o.Json = False,
) -> None:
    """Turn a lab's files into one trial, with a plot to check it by.

    Example: ankle-mpc import ik.sto id.sto forces.mot --map left.toml --out trial.csv
    """
    from dynamics_models.data.readers.trials import import_trial, save_pieces
    from dynamics_models.plotting import save_figure
    from dynamics_models.trial_plot import trial_figure

    reserve(out)
    figure = figure_file(figure or out.with_suffix(".png"))
    reserve(figure)
    pieces = import_trial(*files, map=column_map, mass=mass)
    save_pieces(pieces, out)
    save_figure(trial_figure(pieces), figure)
    seconds, rate, signals = sum(piece.duration for piece in pieces), pieces[0].rate, list(pieces[0].signals)
    if json:
        print_json(
            {
                "trial": str(out),
                "figure": str(figure),
                "seconds": seconds,
                "rate": rate,
                "pieces": len(pieces),
                "signals": signals,
            }
        )
    else:
        split = f", split by gaps into {len(pieces)} pieces" * (len(pieces) > 1)
        print(f"saved {out} and {figure}: {seconds:.2f} s at {rate:g} Hz{split}, with {', '.join(signals)}")
