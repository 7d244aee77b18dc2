"""The `ankle-mpc` command: arguments and printing only. Each command imports its work when it runs."""

import sys
import warnings
from collections.abc import Sequence

import typer

from ankle_mpc_cli.bench import bench
from ankle_mpc_cli.collect import collect
from ankle_mpc_cli.compare import compare
from ankle_mpc_cli.evaluate import evaluate
from ankle_mpc_cli.export import export
from ankle_mpc_cli.importing import import_files
from ankle_mpc_cli.monitor import monitor
from ankle_mpc_cli.report import report
from ankle_mpc_cli.simulate import simulate
from ankle_mpc_cli.train import train
from ankle_mpc_cli.tune import tune
from dynamics_models import AnkleMpcError
from dynamics_models.ledger import inputs_protected

app = typer.Typer(
    help="Model predictive torque control for powered ankle prostheses. Research software, not a medical device.",
    epilog="Example: ankle-mpc compare",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _before_command(context: typer.Context) -> None:
    context.with_resource(inputs_protected())
    context.with_resource(warnings.catch_warnings())
    warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)


app.command(context_settings={"allow_extra_args": True})(compare)
for command in (simulate, collect, train, evaluate, tune, bench, export, monitor, report):
    app.command()(command)
app.command("import")(import_files)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status. Bad input gets one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(app(list(arguments) or ["--help"], prog_name="ankle-mpc", standalone_mode=False) or 0)
    except typer.Abort, KeyboardInterrupt:
        return 130
    except (AnkleMpcError, OSError, typer.TyperException) as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        print("error:", *message.split(), file=sys.stderr)
        return 2
