"""Real clocks, real walking, changing limits and a hot motor."""

import tracemalloc
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from dynamics_models import AnalyticalModel, Device, Physics, train
from dynamics_models.device import Motor, Thermal
from mpc import Controller, Excited, GaitReference, ImpedanceReference, Limits, TrajectoryReference
from simulation import ReferencePlant, SensorModel, collect, generate_walk, run_closed_loop, simulate
from tests.helpers import Spy, observations, standing


@pytest.fixture
def controller(shipped, reference):
    return Controller(shipped("gru"), reference, clock=float)


@pytest.fixture(scope="module")
def usual(walk):
    return simulate("gru", walk).scores.torque_rmse


@pytest.mark.parametrize("rate", [200, 250, 333, 1000])
def test_a_faster_host_tracks_and_keeps_the_rate_limit(controller, walk, rate):
    scores = simulate(controller, walk, rate=rate).scores
    assert scores.fallback_share == 0 and scores.current_rate_peak <= 1000 + 1e-6
    assert scores.torque_rmse < 0.65 * simulate("feedforward-pd", walk).scores.torque_rmse


class Jittery:
    """A 100 Hz host whose calls come up to 3 ms early or late, on a plant that runs at 1 kHz."""

    def __init__(self, controller):
        self.controller, self.rng, self.due, self.calls = controller, np.random.default_rng(0), 0.0, 0

    def step(self, observation):
        if observation.time >= self.due:
            self.command, self.calls = self.controller.step(observation), self.calls + 1
            self.due = self.calls / 100 + self.rng.uniform(-0.003, 0.003)
        return self.command


def test_jitter(controller, walk, reference):
    scores = run_closed_loop(Jittery(controller), ReferencePlant(walk, rate=1000), reference).scores
    assert scores.fallback_share == 0
    assert scores.torque_rmse < 0.7 * simulate("feedforward-pd", walk).scores.torque_rmse


def test_repeated_and_backward_stamps_hold_the_current(controller):
    last = [controller.step(standing(k / 100)) for k in range(50)][-1]
    for stamp in (0.49, 0.3):
        assert controller.step(standing(0.5).replace(time=stamp)).current == last.current
    assert controller.step(standing(0.5)).status == "ok"


@pytest.mark.parametrize("origin", [-100.0, 1.8e9])
def test_a_clock_that_jumps_to_a_new_origin_is_followed(controller, origin):
    commands = [controller.step(standing(k / 100).replace(time=k / 100 + origin * (k > 50))) for k in range(120)]
    assert commands[-1].status == "ok"


def test_a_dead_clock_does_not_hold_a_push(shipped):
    controller = Controller(shipped("analytical"), TrajectoryReference.step(-60.0, at=0.0), clock=float)
    commands = [controller.step(standing(k / 100).replace(time=min(k, 30) / 100)) for k in range(100)]
    assert min(command.current for command in commands[25:31]) < -3
    assert abs(commands[-1].current) < 0.1 and "not advancing" in commands[-1].reason


def test_a_stall_earns_no_jump(controller):
    before = [controller.step(standing(k / 100)) for k in range(50)][-1]
    after = controller.step(standing(0.7))
    assert after.status == "damping" and "stalled" in after.reason and abs(after.current - before.current) < 1.5


@pytest.mark.parametrize("rate", [20, 50])
def test_a_host_too_slow_for_the_model_only_damps(controller, walk, rate):
    run = simulate(controller, walk, rate=rate)
    assert run.scores.fallback_share == 1 and any("too slow" in reason for reason in run.reasons)
    assert run.scores.torque_rmse < 1.25 * simulate("motor-off", walk).scores.torque_rmse


class Late(ReferencePlant):
    """A motor that acts 20 ms after its command."""

    def advance(self, current):
        self.queue = getattr(self, "queue", deque([0.0, 0.0]))
        self.queue.append(current)
        super().advance(self.queue.popleft())


@pytest.mark.parametrize("stated", [0.02, None])
def test_a_delay_is_compensated_whether_stated_or_not(shipped, walk, reference, stated):
    controller = Controller(shipped("gru"), reference, actuation_delay=stated)
    scores = simulate(controller, walk, plant=Late).scores
    assert controller.delay == pytest.approx(0.02, abs=0.001)
    assert scores.fallback_share == 0 and scores.torque_rmse < 0.045 and scores.current_rms < 4.5


def test_a_stated_delay_is_counted_once_inside_a_wrapper(shipped, walk, reference):
    controller = Controller(shipped("gru"), reference, actuation_delay=0.02)
    simulate(Excited(controller, 0.0), walk, reference=reference, plant=Late)
    assert controller.delay == pytest.approx(0.02, abs=0.001)


def test_training_finds_the_delay_in_the_logs(walk, reference):
    model = train(collect(generate_walk(20, seed=4), trials=2, plant=Late), "analytical")
    controller = Controller(model, reference)
    assert model.physics.delay == pytest.approx(0.02, abs=0.001)
    assert model.physics.device.efficiency == pytest.approx(0.75, abs=0.02)
    assert simulate(controller, walk, plant=Late).scores.torque_rmse < 0.045
    assert controller.delay == pytest.approx(0.02, abs=0.001)


def test_the_applied_current_is_what_the_observer_uses(controller):
    for tick in range(30):
        controller.step(standing(tick / 100), applied_current=2.0)
    assert controller.history["motor_current"] == pytest.approx(2.0, abs=0.01)


def test_limits_change_at_any_tick(controller, walk, reference):
    def tighten(observation):
        if observation.time >= 5:
            controller.limits = Limits(2.0, 50.0)
        return observation

    log = run_closed_loop(controller, ReferencePlant(walk), reference, fault=tighten).log
    assert np.abs(log["motor_current"][:500]).max() > 5 and not log["status"][50:].any()
    assert (
        np.abs(log["motor_current"][500:]).max() == pytest.approx(2)
        and np.abs(np.diff(log["motor_current"][500:])).max() <= 0.5 + 1e-9
    )


def test_soft_angle_limits_restrain_the_ankle(shipped, walk, reference):
    free, held = (
        simulate(Controller(shipped("gru"), reference, limits=limits), walk).log["true_angle"][300:]
        for limits in (None, Limits(min_angle=-0.12))
    )
    assert free.min() < -0.19 < -0.15 < held.min()


@pytest.mark.parametrize("name", ["gru", "hybrid", "analytical"])
@pytest.mark.parametrize("shift", [0.05, 0.45])
def test_standing_and_shifting_weight_bring_no_push_off(shipped, reference, name, shift):
    run = simulate(name, generate_walk(12, 0, weight_shift=shift), reference=reference)
    assert run.log["target_torque"][1:].min() > -0.45 * 85 and run.scores.current_rms < 2
    assert run.scores.fallback_share == 0 and np.abs(run.log["true_angle"]).max() < 0.15


@pytest.mark.parametrize("stop", np.arange(8.0, 9.2, 0.2))
def test_push_off_starts_and_stops_with_walking(reference, stop):
    walk = generate_walk(20, [(0, 0), (2, 1.0), (stop, 0), (13, 1.0)], seed=1)
    run = simulate("gru", walk, reference=reference)
    target, time = run.log["target_torque"] / 85, run.log["time"]
    assert target[(time > 5) & (time < 8)].min() < -1.2 and target[time > 16].min() < -1.2
    assert target[(time > stop + 0.85) & (time < 13)].min() > -0.5
    assert run.scores.fallback_share < 0.01 and np.abs(run.log["true_angle"]).max() < 0.42


def test_a_scuff_is_no_heel_strike(reference):
    smooth, scuffed = (simulate("gru", generate_walk(10, scuffs=scuffs), reference=reference) for scuffs in ([], [5.0]))
    assert np.abs(scuffed.log["true_force"] - smooth.log["true_force"]).max() > 200
    assert np.abs(scuffed.log["target_torque"] - smooth.log["target_torque"]).max() < 10


def test_no_push_off_without_load(controller, walk, reference):
    lifted = 300 + np.argmin(walk.record["ankle_torque"][300:420]) - 15

    def lift(observation):
        left = np.clip(1 - (observation.time * 100 - lifted) / 3, 0, 1)
        return observation.replace(grf_prosthesis=float(left * observation.grf_prosthesis))

    spy = Spy(controller)
    run_closed_loop(spy, ReferencePlant(walk, sensors=SensorModel(fitted=["load-cell"])), reference, fault=lift)
    assert spy.commands[lifted].target_torque < -70 and min(c.target_torque for c in spy.commands[lifted + 4 :]) > -4


@pytest.mark.parametrize("mass", [50.0, 120.0])
def test_a_shipped_model_serves_other_masses_with_the_built_in_reference(shipped, mass):
    walk = generate_walk(10, 1.1, mass=mass, person=3)
    reference = GaitReference.level_walking(mass=mass)
    mine, baseline = (simulate(name, walk, reference=reference).scores for name in ("gru", "feedforward-pd"))
    assert mine.fallback_share < 0.01 and mine.torque_rmse < 0.8 * baseline.torque_rmse


def test_an_impedance_law_is_rendered(shipped):
    run = simulate(
        Controller(shipped("gru"), ImpedanceReference(500.0, 3.0, 0.02, mass=85.0)),
        generate_walk(8, 0, weight_shift=0.3),
    )
    assert run.scores.torque_rmse < 0.02 and run.log["target_torque"].std() > 1


def test_the_intact_side_gives_the_same_stride(walk, reference):
    record = walk.record
    mirrored = record.with_signals(
        intact_ankle_angle=record["ankle_angle"],
        intact_ankle_torque=record["ankle_torque"],
        grf_intact=record["grf_prosthesis"],
        grf_prosthesis=record["grf_intact"],
        ankle_torque=0 * record["ankle_torque"],
    )
    assert GaitReference.from_intact_side(mirrored, 85.0).stride.torque == pytest.approx(
        reference.stride.torque, abs=0.03
    )


def test_the_plan_respects_the_supply(walk, reference):
    device = Device(motor=Motor(voltage=30.0))
    log = simulate(Controller(AnalyticalModel(Physics(device)), reference), walk, device=device).log.rows(300)
    volts = np.abs(0.8 * log["motor_current"] + 0.00775 * log["motor_velocity"])[
        log["motor_current"] * log["motor_velocity"] > 1
    ]
    # The bound errs 7.5% high on purpose, and the speed that it allows for is a forecast.
    assert 27 < volts.max() < 38 * 1.075


def test_a_hot_winding_derates_the_current(reference):
    device, walk = Device(thermal=Thermal(winding_resistance=30.0, winding_time=10.0)), generate_walk(40)
    controller = Controller(AnalyticalModel(Physics(device)), reference)
    current = simulate(controller, walk).log["motor_current"]
    assert 110 < controller.winding_temperature < 130
    assert np.abs(current[-500:]).max() < 0.5 * np.abs(current[:500]).max()


def test_the_winding_settles_where_a_hand_calculation_says():
    device = replace(Device(), thermal=Thermal(housing_time=1.0, winding_time=1.0))
    controller = Controller(AnalyticalModel(Physics(device)), TrajectoryReference.step(0.0))
    for tick in range(150):
        controller.step(standing(tick / 10), applied_current=4.0)
    cold_rise = 4.0**2 * 0.8 * 2.7
    assert controller.winding_temperature == pytest.approx(25 + cold_rise / (1 - 0.0039 * cold_rise), abs=0.1)


def test_two_controllers_share_no_state(shipped, logs, reference):
    alone, first, second = (Controller(shipped("hybrid"), reference, "mppi", clock=float) for _ in range(3))
    mine, theirs = (observations(log.rows(0, 500)) for log in logs[:2])
    expected = [alone.step(observation).current for observation in mine]
    assert [(first.step(a).current, second.step(b))[0] for a, b in zip(mine, theirs)] == expected


def test_reset_starts_again_and_stop_ramps_down(controller, walk):
    first = simulate(controller, walk).log["motor_current"]
    assert np.array_equal(simulate(controller, walk).log["motor_current"], first)
    controller.stop()
    currents = [first[-1]] + [controller.step(standing(10 + k / 100)).current for k in range(100)]
    assert np.abs(np.diff(currents)).max() <= 1.41 and not any(currents[30:])


def test_memory_is_flat(controller, walk):
    plant, sizes = ReferencePlant(generate_walk(31)), []
    tracemalloc.start()
    for tick in range(plant.ticks):
        plant.advance(controller.step(plant.observe()).current)
        if tick % 1024 == 1000:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 20_000
