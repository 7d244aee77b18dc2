"""The notebooks, the example scripts and the manual's code all run."""

import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, 4)
    assert any("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ()))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["embed_in_a_loop.py"], "s: ok"),
        (["bench_bandwidth.py"], "static-inverse"),
        (["open_source_leg.py", "--simulate"], "under MPC"),
    ],
    ids=lambda value: value[0],
)
def test_script(arguments, printed, tmp_path):
    assert printed in python(ROOT / "examples" / arguments[0], *arguments[1:], cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    python("page.py", cwd=tmp_path)


def test_the_manual_builds_strictly(tmp_path):
    python("-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    assert "GaitReference" in (tmp_path / "api" / "index.html").read_text()


def test_the_controller_works_beside_a_users_own_simulation_module(tmp_path):
    (tmp_path / "simulation.py").write_text("MINE = True")
    (tmp_path / "program.py").write_text("""
import simulation, mpc.hardware
from dynamics_models import load_model
from mpc import Controller, GaitReference, Observation
controller = Controller(load_model("gru"), GaitReference.level_walking(mass=85.0), clock=float)
print(simulation.MINE, [controller.step(Observation(k / 100, 0, 0.1, 400, 400, 0)) for k in range(50)][-1].status)
""")
    assert python("program.py", cwd=tmp_path).split() == ["True", "ok"]


@pytest.mark.parametrize("package", ["dynamics_models", "mpc", "simulation"])
def test_public_signatures_can_be_shown(package):
    """As a notebook does. An annotation that is imported only for the type checker must not be evaluated."""
    module = importlib.import_module(package)
    for public in (getattr(module, name) for name in module.__all__):
        members = [getattr(public, name, None) for name in vars(public)] if inspect.isclass(public) else [public]
        for member in members:
            if inspect.isfunction(member) or inspect.ismethod(member):
                assert str(inspect.signature(member)).startswith("(")
