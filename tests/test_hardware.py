"""The bench, other devices, and the adapter, with our plant behind opensourceleg's own drivers."""

import signal
import subprocess
import sys
import time
import types
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from dynamics_models import AnalyticalModel, AnkleMpcError, Device, InputError, Physics, Trainer, read_trials, train
from mpc import (
    Assisted,
    Command,
    Controller,
    Excited,
    GaitReference,
    ImpedanceController,
    Observation,
    StaticInverse,
    TrajectoryReference,
)
from mpc.hardware import HardwareError, OpenSourceLeg, Recorder, Wiring, check_unloaded, replay
from simulation import (
    BenchPlant,
    ReferencePlant,
    Run,
    collect,
    collect_on_bench,
    frequency_response,
    generate_walk,
    run_closed_loop,
    simulate,
)
from simulation.faults import SensorFault
from tests.conftest import QUICK
from tests.rigs import EXO, OSL, SENSORS, WIDE, Steady, free_rig, walking_rig


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # opensourceleg writes a log file where it runs


@pytest.fixture(scope="module")
def bench_log():
    return collect_on_bench()


@pytest.mark.parametrize("name", ["analytical", "gru"])
def test_angle_current_and_torque_suffice_on_the_bench(bench_log, name):
    model = train(
        bench_log, name, signals=["ankle_angle"], settings=replace(QUICK, schedule=replace(QUICK.schedule, epochs=10))
    )
    reference = TrajectoryReference.step(-40.0, at=3.5)
    mpc, inverse = (
        run_closed_loop(c, BenchPlant(6), reference)
        for c in (Controller(model, reference), StaticInverse(model, reference))
    )
    assert "torque RMSE, Nm" in mpc.to_dataframe() and mpc.scores.fallback_share == 0
    assert mpc.scores.torque_rmse < 0.6 * inverse.scores.torque_rmse


def test_mpc_doubles_the_bandwidth(bench_log):
    model = train(bench_log, "analytical")
    makers = {"analytical": partial(Controller, model), "static-inverse": partial(StaticInverse, model)}
    response = frequency_response(makers, frequencies=np.geomspace(1, 16, 9))
    assert 2 < response.bandwidth("static-inverse") < response.bandwidth("analytical") / 2
    assert "Hz" in response.plot().get_xlabel()


def test_a_driven_ankle():
    log = collect_on_bench(motion=lambda t: 0.06 * np.sin(3 * t) + 0.05 * np.sin(5.3 * t))
    reference = TrajectoryReference.chirp(10, 0.5, 3, 6, mean=-20)
    plant = BenchPlant(6, motion=lambda t: 0.1 * np.sin(4 * t))
    run = run_closed_loop(Controller(train(log, "analytical"), reference), plant, reference)
    assert np.ptp(run.log["true_angle"]) > 0.18 and run.scores.torque_rmse < 4 and run.scores.fallback_share == 0


def test_a_joint_that_cannot_move_is_no_frozen_sensor(bench_log):
    controller = Controller(train(bench_log, "analytical"), TrajectoryReference.sine(3.0, 1.0), clock=float)
    commands = [controller.step(Observation(k / 100, 0.0, motor_velocity=0.0)) for k in range(300)]
    assert not any("frozen" in command.reason for command in commands)


@pytest.mark.parametrize("device", [OSL, EXO], ids=lambda device: device.name)
def test_other_devices_end_to_end_without_the_other_foot(device):
    walk = generate_walk(35)
    walk = replace(
        walk,
        record=replace(
            walk.record, signals={k: v for k, v in walk.record.signals.items() if k not in ("grf_intact", "hip_angle")}
        ),
    )
    plant, reference, test = partial(ReferencePlant, sensors=SENSORS), walk.reference(), walk.between(25, 35)
    logs = collect(walk.between(0, 25), trials=4, device=device, limits=WIDE, plant=plant, excitation=3.0)
    assert all(log["motor_current"].max() <= device.motor.max_current for log in logs)
    trainer = Trainer(logs, device=device, mass=85.0, settings=QUICK)
    baseline = simulate(ImpedanceController(device, reference, WIDE), test, device=device, plant=plant).scores
    for name in ("analytical", "gru"):
        controller = Controller(trainer.fit(name), reference, limits=WIDE)
        scores = simulate(controller, test, device=device, plant=plant).scores
        assert scores.fallback_share < 0.01 and scores.torque_rmse < 0.8 * baseline.torque_rmse
    controller.reset()
    log = run_closed_loop(
        controller, plant(test, device), reference, fault=SensorFault("nan", ["grf_prosthesis"], 5, 2)
    ).log
    assert {0, 1, 2} <= set(log["status"]) and log["motor_current"].max() <= device.motor.max_current


@pytest.mark.parametrize("device", [OSL, EXO], ids=lambda device: device.name)
def test_a_sound_leg_passes_the_unloaded_check(device):
    with free_rig(device).leg(limits=WIDE) as leg:
        check = check_unloaded(leg)
    assert check.passed and check.delay == 0 and check.response == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("fault", ["encoder", "current", "milliamps", "inertia", "delay", "loaded"])
def test_the_unloaded_check_names_each_slip(fault):
    rig = walking_rig() if fault == "loaded" else free_rig()
    leg, queue = rig.leg(wiring=Wiring(encoder_sign=-1 if fault == "encoder" else 1)), [0.0, 0.0]
    write = leg.write
    leg.write = {
        "current": lambda current: write(-current),
        "milliamps": lambda current: write(current / 1000),
        "delay": lambda current: (queue.append(current), write(queue.pop(0))),
    }.get(fault, write)
    if fault == "inertia":
        leg.device = replace(OSL, motor=replace(OSL.motor, inertia=3e-4))
    with leg:
        check = check_unloaded(leg)
    cause = {
        "encoder": "sign of one",
        "current": "against its current",
        "milliamps": "mA",
        "inertia": "inertia",
        "loaded": "lift the foot",
    }
    assert (
        check.delay == pytest.approx(0.02)
        if fault == "delay"
        else any(cause[fault] in problem for problem in check.problems)
    )


def test_a_sensor_that_raises_stops_the_leg_smoothly():
    rig, sent = walking_rig(), []
    with rig.leg() as leg:
        leg.run(Steady(), 0.3)
        write = leg.write
        leg.write = lambda current: (sent.append(current), write(current))
        leg.loadcell.update = lambda: 1 / 0
        with pytest.raises(HardwareError, match="ZeroDivisionError"):
            leg.run(Steady(), 1.0)
        assert rig.current == 0 and np.abs(np.diff(sent, prepend=-8)).max() < 0.21


def test_the_encoder_is_wrapped():
    encoder = types.SimpleNamespace(update=lambda: None, position=2.95 + 0.25 - 2 * np.pi)
    assert free_rig().leg(encoder=encoder, wiring=Wiring(encoder_zero=2.95)).read(0.0).ankle_angle == pytest.approx(
        0.25
    )


def test_the_recorder_never_loses_a_signal_silently():
    with pytest.raises(AnkleMpcError, match="hip_angle began too late"), Recorder("late.csv") as recorder:
        recorder.record(Observation(0.0, 0.1), Command(1.0, None))
        while not recorder.path.stat().st_size:
            time.sleep(0.01)
        recorder.record(Observation(0.01, 0.1, 0.2), Command(1.0))


def test_the_adapter_refuses_shipped_models_and_other_devices(shipped, reference):
    paper = walking_rig(Device()).leg()
    for controller in (
        Controller(shipped("gru"), reference),
        Assisted(Steady(), Excited(StaticInverse(shipped("gru"), reference))),
    ):
        with pytest.raises(InputError, match="for simulation"):
            paper.step(controller)
    with pytest.raises(InputError, match="another device"):
        walking_rig().leg().step(Controller(AnalyticalModel(Physics()), reference))
    with pytest.raises(InputError, match="device must be"):
        OpenSourceLeg(paper.actuator, None)


def test_shadow_commands_nothing_and_assistance_ramps(shipped, walk, reference):
    assisted, shares = Assisted(Controller(shipped("gru"), reference), level=0.0, ramp=2.0), []

    def operator(observation):
        assisted.level = float(observation.time >= 5)
        shares.append((assisted.share, assisted.proposed))
        return observation

    log = run_closed_loop(assisted, ReferencePlant(walk), reference, fault=operator).log
    share, proposed = np.transpose(shares)
    assert not log["motor_current"][:500].any() and np.abs(proposed[:500]).max() > 5 and not log["status"][50:].any()
    assert share[600] == pytest.approx(0.5, abs=0.01) and log["motor_current"][750:-1] == pytest.approx(proposed[751:])


def test_replay_reproduces_a_run(shipped, walk, reference):
    log = simulate(Controller(shipped("gru"), reference), walk).log
    assert replay(log, Controller(shipped("gru"), reference))["proposed_current"] == pytest.approx(
        log["motor_current"], abs=1e-3
    )


def test_a_recorded_run_scores_like_the_simulated_one():
    reference, rig = GaitReference.level_walking(85.0), walking_rig()
    with Recorder("run.csv") as recorder, rig.leg(limits=WIDE, wiring=Wiring(motor_offset=0.0)) as leg:
        leg.run(ImpedanceController(OSL, reference, WIDE), 11.0, recorder=recorder, sync=lambda: rig.clock() > 2)
    recorded = Run.from_csv("run.csv", 85.0, OSL)
    options = {"device": OSL, "plant": partial(ReferencePlant, sensors=SENSORS), "rate": 200}
    simulated = simulate(ImpedanceController(OSL, reference, WIDE), generate_walk(12).between(0, 11), **options).scores
    assert recorded.log.rate == 200 and recorded.log["sync"].argmax() / 200 == pytest.approx(2, abs=0.011)
    assert (recorded.scores.current_rms, recorded.scores.push_off_work) == pytest.approx(
        (simulated.current_rms, simulated.push_off_work), rel=0.1
    )
    assert recorded.scores.torque_rmse == pytest.approx(simulated.torque_rmse, rel=0.25)
    assert recorded.plot().lines
    with pytest.raises(InputError, match="never replaces"):
        Recorder("run.csv")


def test_a_killed_recording_opens():
    script = """
import time
from mpc import Command, Observation
from mpc.hardware import Recorder
recorder = Recorder("killed.csv")
for tick in range(10**6):
    recorder.record(Observation(tick / 200, float("nan") if tick == 9 else 0.1), Command(1.0))
    print(tick, flush=True)
    time.sleep(0.005)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        while int(child.stdout.readline()) < 400:
            pass
        child.send_signal(signal.SIGKILL)
        recorded = int([400, *child.stdout.read().split()][-1])
    (trial,) = read_trials("killed.csv")
    assert len(trial) > recorded - 200 and np.all(trial["ankle_angle"] == 0.1)
