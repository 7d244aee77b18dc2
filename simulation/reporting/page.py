"""One self-contained HTML page. The template escapes everything, so users' names and labels stay text."""

import base64
import io
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from dynamics_models.files import PathLike, atomic
from simulation.reporting.tables import as_text

_PACKAGES = "ankle-mpc", "numpy", "scipy", "casadi", "daqp", "onnxruntime"


@dataclass(frozen=True)
class Heading:
    """A page's title, and the note under it that says where its figures come from."""

    title: str
    note: str


COMPARED = Heading("Ankle torque controllers compared", "Every motor signal and closed-loop result here is simulated.")


@dataclass(frozen=True)
class Table:
    """One section of a page. A `folded` one opens at a click, and one with no rows shows only its caption."""

    heading: str
    caption: str
    frame: pd.DataFrame
    folded: bool = False


def save_page(
    path: PathLike,
    heading: Heading,
    tables: Sequence[Table],
    figures: Mapping[str, Figure],
    settings: Mapping[str, object],
) -> None:
    """Write the page, whole or not at all. `figures` are by caption."""
    pictures = {}
    for title, figure in figures.items():
        figure.savefig(png := io.BytesIO(), format="png", dpi=100)
        pictures[title] = base64.b64encode(png.getvalue()).decode()
    template = Environment(loader=PackageLoader(__package__), autoescape=True).get_template("report.html")
    page = template.render(
        heading=heading,
        tables=[(table, as_text(table.frame)) for table in tables],
        pictures=pictures,
        settings=settings,
        versions={"Python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
