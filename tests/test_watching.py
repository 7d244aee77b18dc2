"""A running leg's IMU, its subscriber, what its recording explains, the monitor and the report."""

import json
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ankle_mpc_cli import main
from dynamics_models import AnalyticalModel, InputError, Physics
from mpc import Assisted, Command, Controller, Fault, GaitReference, ImpedanceController, Observation, ShapedReference
from mpc.command import FAULT_BITS
from mpc.hardware import HardwareError, Recorder, Wiring
from simulation import report
from simulation.reporting.live import latest
from tests.rigs import OSL, WIDE, Steady, walking_rig

pytest.importorskip("opensourceleg")
REFERENCE = GaitReference.level_walking(85.0)
MARKUP = "<script>alert('held')</script>\x1b[2J"


def test_the_imu_gives_its_newest_packet_without_waiting_and_a_silent_one_ends_the_run():
    rig, seen = walking_rig(), Steady(0.0)
    with rig.leg(imu=rig.imu, wiring=Wiring(imu_sign=-1, imu_zero=0.1)) as leg:
        for _ in range(6):
            rig.sleep(0.002)  # a backlog of packets
        leg.run(seen, 0.3)
        leg.step(seen), leg.step(seen)  # the second finds no new packet
        assert seen.seen[-1].shank_angle == pytest.approx(0.1 - rig.reading.shank_angle)
        assert seen.seen[-1].shank_velocity == pytest.approx(-rig.reading.shank_velocity)
        rig.quirks.silent_imu = True
        with pytest.raises(HardwareError, match=r"IMU keeps failing .* no packets"):
            leg.run(seen, 1.0)
    assert rig.node.waited == 0 and seen.seen[-1].shank_angle is None
    with pytest.raises(InputError, match="90°"):
        Wiring(imu_zero=1.5)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Shadow, then MPC with a load cell that drops out, a new shape, a hold, and a drive that fails."""
    path, rig = tmp_path_factory.mktemp("run") / "walk.csv", walking_rig()
    controller = Controller(AnalyticalModel(Physics(OSL)), REFERENCE, limits=WIDE, clock=float)
    assisted = Assisted(controller, ImpedanceController(OSL, REFERENCE, WIDE), level=0.0, ramp=0.5)
    leg = rig.leg(imu=rig.imu, limits=WIDE, wiring=Wiring(motor_offset=0.0), patience=10.0)
    with pytest.raises(HardwareError), Recorder(path) as recorder, leg:
        leg.run(assisted.base, 0.4, recorder=recorder)
        leg.run(assisted, 2.6, recorder=recorder)
        assisted.level = 1.0
        leg.run(assisted, 2.0, recorder=recorder)
        rig.quirks.failing_loadcell_reads = 14
        leg.run(assisted, 2.0, recorder=recorder)
        assisted.reference = ShapedReference(85.0, peak=1.0)
        leg.run(assisted, 3.0, recorder=recorder)
        assisted.hold(MARKUP)
        leg.run(assisted, 0.5, recorder=recorder)
        rig.quirks.fault_code = 1
        leg.run(assisted, 0.5, recorder=recorder)
    return path


def test_a_recording_holds_faults_proposals_estimates_and_gait_with_its_set_up_beside_it(recording):
    log = pd.read_csv(recording).set_index("time")
    shadow, full = log[2.0:2.9], log[4.0:4.9]
    assert (shadow["proposed_current"] - shadow["motor_current"]).abs().mean() > 0.5
    assert (full["proposed_current"] - full["motor_current"]).abs().mean() < 0.05
    assert (log["proposed_current"] - log["motor_current"])[0.1:0.39].abs().max() < 0.2  # the base's own
    assert set(log["faults"][5.05:5.1]) == {FAULT_BITS[Fault.GRF_PROSTHESIS]} and not full["faults"].any()
    assert np.sqrt(np.mean((full["estimated_torque"] - full["ankle_torque"]) ** 2)) < 5 < full["ankle_torque"].std()
    assert full["estimated_supply"].between(30, 36).all() and full["estimated_delay"].between(0, 0.01).all()
    assert set(full["estimated_activity"]) == {1} and full["estimated_speed"].between(0.8, 1.2).all()
    start, setup = map(json.loads, recording.with_suffix(".notes.jsonl").read_text().splitlines()[:2])
    assert start["version"] and setup["model"]["name"] == "analytical" and setup["device"]["name"] == OSL.name
    assert setup["limits"]["max_current"] == setup["leg_limits"]["max_current"] == 30


def test_the_report_gives_scores_strides_and_each_events_cause_as_text(recording, tmp_path, capsys):
    assert main(["report", str(recording), "--out", str(tmp_path / "run.html"), "--json"]) == 0
    summary, page = json.loads(capsys.readouterr().out), (tmp_path / "run.html").read_text()
    events = [(each["time, s"], each["event"], each["cause"]) for each in summary["events"]]
    for when, what, why in (
        (0.0, "damping", "history is still filling"),
        (3.0, "new set-up", "level: 1"),
        (5.04, "fallback", "grf_prosthesis is missing"),
        (7.0, "new set-up", "peak 1"),
        (10.0, "damping", MARKUP),
        (10.5, "ended", "HardwareError"),
    ):
        assert any(abs(time - when) < 0.03 and what == event and why in cause for time, event, cause in events), why
    assert summary["strides"] >= 7 and 0 < summary["scores"]["torque_rmse"] < 0.15
    assert "<script" not in page and "&lt;script&gt;alert" in page and page.count("<img") == 3


def test_a_recording_with_no_notes_and_only_the_first_releases_columns_opens(recording, tmp_path, capsys):
    kept = "time ankle_angle grf_prosthesis motor_velocity motor_current target_torque target_angle status step_time"
    pd.read_csv(recording)[kept.split()].to_csv(tmp_path / "old.csv", index=False)
    summary = report(tmp_path / "old.csv", tmp_path / "old.html")
    assert summary["scores"] is None and summary["strides"] >= 7
    assert {each["cause"] for each in summary["events"]} == {"not recorded"}
    assert main(["monitor", str(tmp_path / "old.csv"), "--once"]) == 0 and "damping" in capsys.readouterr().out


def test_the_monitor_shows_the_newest_state_and_ends_with_the_recording(recording, capsys):
    assert main(["monitor", str(recording)]) == 0
    shown = capsys.readouterr().out
    for part in "ended: HardwareError", "held", "target", "proposed", "delay", "Nm/rad", "°C", "µs", "walking":
        assert part in shown
    assert "\x1b" not in shown
    assert main(["monitor", str(recording), "--json"]) == 0
    state = json.loads(capsys.readouterr().out)
    assert (state["status"], state["faults"], state["ended"]) == ("damping", ["held"], True)
    assert state["time"] == pd.read_csv(recording)["time"].iloc[-1]


def test_a_growing_file_is_followed_by_whole_rows(recording, tmp_path):
    growing, text = tmp_path / "growing.csv", recording.read_text()
    lines = text.splitlines(keepends=True)
    assert latest(growing) is None
    for rows, extra in (0, 9), (1, 9), (2, 9), (1500, 40):
        growing.write_text("".join(lines[:rows]) + lines[rows][:extra])
        now = latest(growing)
        assert now is None if rows < 2 else now.last("time") == float(lines[rows - 1].split(",")[0])
    growing.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not a recording"):
        latest(growing)


def test_notes_are_never_replaced_and_damaged_or_newer_ones_are_named(tmp_path):
    path, notes = tmp_path / "run.csv", tmp_path / "run.notes.jsonl"
    with Recorder(path) as recorder:
        for tick in range(50):
            recorder.record(Observation(tick / 100, 0.0), Command(1.0))
    whole = notes.read_text()
    notes.write_text(whole[:-9])
    assert [each["event"] for each in report(path, tmp_path / "run.html")["events"]] == ["cut off"]
    for text, cause in ("[1]\n", "damaged"), (whole.replace('"format_version": 1', '"format_version": 9'), "upgrade"):
        notes.write_text(text)
        with pytest.raises(InputError, match=cause):
            report(path, tmp_path / "run.html")
    Path.unlink(path)
    with pytest.raises(InputError, match="never replaces"):
        Recorder(path)
    assert not path.exists()


def test_a_subscriber_gets_each_step_and_one_that_hangs_or_raises_holds_nothing_up(caplog):
    steps, release, rig = [], threading.Event(), walking_rig()

    def subscriber(step):
        release.wait()
        steps.append(step)
        raise RuntimeError("the plot's window was closed")

    controller = ImpedanceController(OSL, REFERENCE, WIDE)
    with rig.leg(limits=WIDE, patience=10.0) as leg:
        assert sum(leg.run(controller, 1.0, subscriber=subscriber).values()) == 200 and not steps
        last = leg.current
    release.set()
    deadline = time.monotonic() + 20
    while len(steps) < 200 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert np.diff([step.observation.time for step in steps]) == pytest.approx([0.005] * 199)
    assert steps[-1].current == last and steps[-1].estimates.delay == pytest.approx(controller.delay, abs=0.002)
    assert sum("subscriber failed" in record.message for record in caplog.records) == 1
