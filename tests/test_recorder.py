"""A recording whose disk fails under it."""

import re
import shutil
import subprocess
import sys
import tempfile
import threading

import pytest

from dynamics_models import AnkleMpcError, read_trial
from mpc import Command, Observation
from mpc.hardware import LegStopped, Recorder
from tests.rigs import Steady, locked_rig

PATIENCE = 20.0  # s that a test waits for another thread


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "logs").mkdir()


def test_a_removed_folder_is_reported_while_the_leg_goes_on_and_no_row_is_lost(caplog):
    rig = locked_rig()
    told = threading.Event()
    recorder = Recorder("logs/run.csv", on_error=lambda error: told.set())
    with rig.leg() as leg:
        leg.run(Steady(), 0.5, recorder=recorder)
        shutil.rmtree("logs")
        assert told.wait(PATIENCE)
        assert "removed" in recorder.error
        assert "logs/run.csv is incomplete" in caplog.text
        leg.run(Steady(), 0.5, recorder=recorder)
        assert rig.current == -8
    with pytest.raises(AnkleMpcError, match="removed") as raised:
        recorder.close()
    assert len(read_trial(re.search("saved as (.*)", str(raised.value))[1])) == 200


def test_trouble_is_noticed_at_the_first_wake_after_it():
    recorder = Recorder("logs/run.csv")
    recorder.record(Observation(0.0, 0.1), Command(1.0))
    waits = []
    wait = recorder._closing.wait
    told = threading.Event()

    def counting(seconds):
        if not waits:
            shutil.rmtree("logs")
        if recorder.error:
            told.set()
        else:
            waits.append(seconds)
        return wait(seconds)

    recorder._closing.wait = counting
    assert told.wait(PATIENCE)
    assert sum(waits) < 0.1
    with pytest.raises(AnkleMpcError):
        recorder.close()


def test_a_failed_recording_does_not_hide_a_stop(caplog):
    with pytest.raises(LegStopped), Recorder("logs/run.csv"):
        shutil.rmtree("logs")
        raise LegStopped
    assert "saved as" in caplog.text


def test_a_full_disk_is_reported_at_once_and_caught_up_with():
    script = """
import resource, threading
from mpc import Command, Observation
from mpc.hardware import Recorder
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, most))
told = threading.Event()
with Recorder("full.csv", on_error=lambda error: told.set()) as recorder:
    for tick in range(500):
        recorder.record(Observation(tick / 200, 0.1), Command(1.0))
    assert told.wait(20)
    print(recorder.error)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "too large" in done.stdout
    assert "full.csv is incomplete" in done.stderr
    assert len(read_trial("full.csv")) == 500
