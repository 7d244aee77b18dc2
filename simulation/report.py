"""One self-contained HTML page. The template escapes everything, so users' names and labels stay text."""

import base64
import io
import platform
from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from dynamics_models.files import PathLike, atomic
from simulation.tables import REASON, as_text

_PACKAGES = "ankle-mpc", "numpy", "scipy", "casadi", "daqp", "onnxruntime"


def save_report(
    path: PathLike, caption: str, table: pd.DataFrame, figures: Mapping[str, Figure], settings: Mapping[str, object]
) -> None:
    """Write the page, whole or not at all. `figures` are by caption."""
    pictures = {}
    for title, figure in figures.items():
        figure.savefig(png := io.BytesIO(), format="png", dpi=100)
        pictures[title] = base64.b64encode(png.getvalue()).decode()
    cells = as_text(table)
    template = Environment(loader=PackageLoader("simulation", "templates"), autoescape=True).get_template("report.html")
    page = template.render(
        caption=caption,
        labels=table.index.nlevels,
        headings=list(cells.columns),
        has_reasons=REASON in table,
        rows=cells.to_numpy().tolist(),
        pictures=pictures,
        settings=settings,
        versions={"Python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
