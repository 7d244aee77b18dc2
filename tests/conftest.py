import os
import shlex
import shutil
from functools import cache
from pathlib import Path

import pytest

from dynamics_models import Schedule, Trainer, Training, load_model
from simulation import collect, generate_walk

os.environ["MPLBACKEND"] = "Agg"
if shutil.which("cc"):
    os.environ.setdefault("CC", shlex.quote(str(Path(__file__).with_name("quick_cc"))))

SHARED = Path(__file__).parents[2] / "shared"
QUICK = Training(schedule=Schedule(epochs=3))


@pytest.fixture
def usual_compiler(monkeypatch):
    """As users have it, for the tests of the generated code itself."""
    monkeypatch.delenv("CC", raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the measured recordings are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def shipped():
    return cache(load_model)


@pytest.fixture(scope="session")
def walk():
    return generate_walk(10.0, seed=3)


@pytest.fixture(scope="session")
def reference(walk):
    return walk.reference()


@pytest.fixture(scope="session")
def logs():
    return collect(generate_walk(30.0, seed=4), trials=3)


@pytest.fixture(scope="session")
def trainer(logs):
    return Trainer(logs, mass=85.0, settings=QUICK)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
