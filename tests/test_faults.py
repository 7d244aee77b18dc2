"""The ladder: what moves a controller down it, and how it comes back."""

from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise, product

import numpy as np
import pytest

from dynamics_models import InputError, Preview, train
from dynamics_models.models.storage import MODEL_NAMES
from mpc import (
    CEM,
    MPPI,
    OPTIMIZERS,
    SQP,
    Controller,
    Fault,
    FeedforwardPD,
    Limits,
    MotorOff,
    Observation,
    Optimizer,
    PDObserver,
    Reference,
)
from simulation import Imperfections, ReferencePlant, SensorModel, generate_walk, run_closed_loop
from simulation.experiments.step_times import recorded_ticks
from simulation.faults import SensorFault
from tests.helpers import Flaky, Spy, standing
from tests.ordeals import OTHER_FAULTS, SENSOR_FAULTS, Campaign, hostile_run


@pytest.mark.parametrize(("name", "optimizer"), list(product(MODEL_NAMES, OPTIMIZERS)))
def test_hostile_observations_never_raise_or_pass_a_limit(shipped, walk, reference, name, optimizer):
    controller = Controller(shipped(name), reference, optimizer, clock=float)
    statuses = hostile_run(controller, walk, 200, seed=len(name + optimizer))
    assert statuses["ok"] + statuses["fallback"] > 20 and statuses["damping"]


def test_most_of_a_long_hostile_run_is_spent_in_mpc(shipped, walk, reference):
    statuses = hostile_run(Controller(shipped("gru"), reference, clock=float), walk, 4000, seed=0)
    assert statuses["ok"] > 0.5 * sum(statuses.values())


def test_a_conventional_controller_bears_them_too(shipped, walk, reference):
    statuses = hostile_run(PDObserver(shipped("analytical"), reference), walk, 5000, seed=0)
    assert statuses["ok"] > 0.5 * sum(statuses.values()) and statuses["off"]


@pytest.fixture(
    scope="module", params=product(["paper", "osl"], [None, Imperfections.typical(1002)]), ids=lambda p: p[0]
)
def campaign(request):
    walk = generate_walk(14, seed=3)
    return Campaign(walk, walk.reference(), *request.param)


@pytest.mark.parametrize("kind", ["nan", "frozen", "zero", "flipped", "spiking", "other"])
def test_no_fault_drops_the_wearer_or_is_blamed_on_another_part(campaign, kind):
    cases = [case for case in SENSOR_FAULTS if case[0] == kind and len(case[1]) == 1] or OTHER_FAULTS
    for index, case in enumerate(cases):
        duration = (0.2, 9.0)[(index + len(kind)) % 2]
        outcome = campaign.outcome(*case, (0.13 * len(kind) + 0.29 * index) % 1, duration)
        assert outcome.stop_margin > 0 and outcome.recovery <= 2, case
        assert outcome.error_ratio <= 1.25, case
        # An encoder that flips at a turning point near zero shows no jolt, so the velocity is presumed wrong at first.
        presumed = case == ("flipped", ("ankle_angle",)) and outcome.wrongly_named == {Fault.MOTOR_VELOCITY}
        assert outcome.misnamed_for <= 0.5 * presumed, case


def test_an_encoder_that_is_left_alone_may_repeat_a_count(shipped, reference):
    controller = Controller(shipped("analytical"), reference)
    for tick in range(60):
        velocity, load = (np.sin(tick), 400.0) if tick < 40 else (np.nan, 400.0 + 380 * (tick >= 52))
        angle = 0.0015 * (tick // 6 % 2) + 0.0015 * (tick < 48) * (tick % 2)
        command = controller.step(Observation(tick / 100, angle, motor_velocity=velocity, grf_prosthesis=load + tick))
    assert command.faults == {Fault.MOTOR_VELOCITY} and command.status == "damping"


def commands_under(controller, walk, reference, fault=None, plant=ReferencePlant):
    spy = Spy(controller)
    run_closed_loop(spy, plant(walk), reference, fault=fault)
    return spy.commands


def rungs(commands):
    return [str(status) for status, _ in groupby(command.status for command in commands)]


@pytest.mark.parametrize(
    ("kind", "signals", "expected", "reason"),
    [
        ("nan", ["shank_angle"], ["fallback"], "shank_angle is not a finite number"),
        ("flipped", ["shank_velocity"], ["fallback"], "disagrees with shank_velocity"),
        ("missing", ["grf_prosthesis", "shank_angle"], ["damping", "fallback"], "grf_prosthesis is missing"),
        ("frozen", ["grf_prosthesis"], ["fallback"], "grf_prosthesis is frozen"),
        ("frozen", ["motor_velocity"], ["damping", "fallback"], "motor_velocity is frozen"),
        ("frozen", ["ankle_angle"], ["damping", "fallback"], "ankle_angle is frozen"),
        ("spiking", ["grf_prosthesis"], ["fallback"], "grf_prosthesis jumped"),
        ("missing", ["ankle_angle", "motor_velocity"], ["off", "damping", "fallback"], "is missing"),
    ],
)
def test_each_fault_goes_to_its_rung_and_says_why(shipped, walk, reference, kind, signals, expected, reason):
    onset = 3 + np.argmin(walk.record["ankle_torque"][300:420]) / 100 - 0.25
    fault = SensorFault(kind, signals, onset, 0.25)  # a velocity that freezes in steady motion takes 0.2 s to show
    commands = commands_under(Controller(shipped("gru"), reference), walk, reference, fault)
    assert rungs(commands[100:]) == ["ok", *expected, "ok"]
    assert any(reason in command.reason for command in commands)
    for before, after in pairwise(commands):
        if {before.status, after.status} & {"damping", "off"}:
            assert abs(after.current - before.current) < 1.5


@pytest.mark.parametrize(
    ("signal", "factor", "cause"),
    [
        ("ankle_angle", 57.3, "degrees"),
        ("shank_angle", 57.3, "degrees"),
        ("ankle_angle", -1, "sign"),
        ("motor_velocity", -1, "sign"),
        ("motor_velocity", 9.55, "rpm"),
        ("grf_prosthesis", -1, "sign"),
    ],
)
def test_a_wrong_unit_or_sign_is_named(shipped, walk, reference, signal, factor, cause):
    def fault(observation):
        return observation.replace(**{signal: factor * getattr(observation, signal)})

    commands = commands_under(Controller(shipped("gru"), reference), walk, reference, fault)
    assert np.mean([cause in command.reason for command in commands[100:]]) > 0.4
    assert np.mean([command.status == "ok" for command in commands[100:]]) < 0.25


def test_a_dead_load_cell_is_not_taken_for_swing(shipped, walk, reference):
    swing = 300 + np.argmin(walk.record["ankle_torque"][300:420]) + 35  # in stance it would be caught as a jump

    def fault(seen):
        return seen.replace(grf_prosthesis=float(np.sin(1e3 * seen.time))) if seen.time > swing / 100 else seen

    dead, passive = (
        run_closed_loop(c, ReferencePlant(walk, sensors=SensorModel(fitted=["load-cell"])), reference, fault=fault)
        for c in (Controller(shipped("gru"), reference), MotorOff())
    )
    assert dead.reasons["grf_prosthesis shows no load, yet the ankle carries torque"] > 100
    assert not any("sign of the current" in reason for reason in dead.reasons)
    assert dead.scores.torque_rmse < 1.25 * passive.scores.torque_rmse


def test_a_frozen_encoder_is_noticed_without_a_motor_velocity(logs, walk, reference):
    controller = Controller(train(logs, "analytical", signals=["grf_prosthesis"]), reference)
    frozen = SensorFault("frozen", ["ankle_angle"], 4.0, 9.0)
    commands = commands_under(controller, walk, reference, lambda seen: frozen(seen).replace(motor_velocity=None))
    assert all("ankle_angle is frozen" in command.reason for command in commands[425:])


def test_milliamps_are_named(shipped, reference):
    controller = Controller(shipped("gru"), reference)
    assert "mA" in [controller.step(standing(k / 100), applied_current=2500) for k in range(60)][-1].reason


@pytest.mark.parametrize("kind", [Controller, PDObserver, FeedforwardPD])
def test_a_motor_wired_backward_is_switched_off(shipped, walk, reference, kind):
    class Backward(ReferencePlant):
        def advance(self, current):
            super().advance(-current)

    commands = commands_under(kind(shipped("gru"), reference), walk, reference, plant=Backward)
    assert all(command.current == 0 and "sign of the current" in command.reason for command in commands[-300:])


@pytest.mark.parametrize(
    ("trouble", "reason", "delay"),
    [("raise", "out of order", 0), ("nan", "not finite", 0), ("wrong", "persistently", 50)],
)
def test_a_failing_model_hands_the_same_tick_to_the_analytical_one(shipped, walk, reference, trouble, reason, delay):
    model = Flaky(shipped("gru"))

    def fault(observation):
        model.trouble = trouble if 4 <= observation.time < 5 else None
        return observation

    commands = commands_under(Controller(model, reference), walk, reference, fault)
    failed = next(tick for tick in range(100, 999) if commands[tick].status != "ok")
    assert 400 <= failed <= 400 + delay
    assert (
        commands[failed].status == "fallback"
        and reason in commands[failed].reason
        and commands[failed].plan is not None
    )
    assert commands[-1].status == "ok"


def test_a_failed_solve_falls_back(shipped, reference):
    class Hopeless(Optimizer):
        def start(self, problem):
            return lambda forecast, time_is_up: (np.full(10, np.nan), np.zeros(20))

    controller = Controller(shipped("gru"), reference, Hopeless(), clock=float)
    assert [controller.step(standing(k / 100)) for k in range(60)][-1].status == "fallback"


def test_a_failing_reference_damps(shipped):
    class Broken(Reference):
        def start(self, period, horizon):
            return lambda seen, elapsed: Preview.of(horizon, np.nan if 0.5 < seen.time < 0.6 else 1 / (seen.time < 2))

    controller = Controller(shipped("gru"), Broken(), clock=float)
    commands = [controller.step(standing(k / 100), applied_current=0.0) for k in range(220)]
    assert [commands[k].status for k in (45, 55, 190, 210)] == ["ok", "damping", "ok", "damping"]
    assert "ZeroDivisionError" in commands[-1].reason and np.isfinite([c.target_torque for c in commands]).all()


def test_unfamiliar_input_falls_back(shipped, reference):
    model = Flaky(shipped("gru"))
    model.info = replace(model.info, ranges={"hip_angle": (0.5, 0.7)})
    controller = Controller(model, reference, clock=float)
    command = [controller.step(standing(k / 100)) for k in range(60)][-1]
    assert command.status == "fallback" and "training data" in command.reason


def test_the_start_climbs_the_ladder(shipped, reference):
    controller = Controller(shipped("gru"), reference, clock=float)
    commands = [controller.step(standing(k / 100)) for k in range(40)]
    assert rungs(commands) == ["damping", "fallback", "ok"] and "filling" in commands[0].reason


def test_one_bad_sample_poisons_nothing(shipped, walk, reference):
    """In replay, since two closed loops part for good at the encoder's next step."""
    ticks, runs = recorded_ticks(shipped("gru"), walk), []
    for fault in lambda seen: seen, SensorFault("nan", ["ankle_angle", "grf_prosthesis"], 5.0, 0.01):
        controller = Controller(shipped("gru"), reference, clock=float)
        runs.append([controller.step(fault(seen), sent_current=sent).current for seen, sent in ticks])
    gap = np.subtract(*runs)
    assert gap[500] != 0 and np.sqrt(np.mean(gap[560:] ** 2)) < 0.1


@pytest.mark.parametrize(
    "optimizer", [SQP(iterations=500, tolerance=1e-300), MPPI(rounds=500), CEM(rounds=500), "ipopt"], ids=str
)
def test_an_iterative_optimizer_returns_its_best_plan_in_time(shipped, reference, optimizer):
    readings = iter(np.arange(0, 1e3, 0.001).tolist())  # each look at the clock takes a millisecond
    controller = Controller(shipped("hybrid"), reference, optimizer, clock=lambda: next(readings))
    command = [controller.step(standing(k / 100), applied_current=0.0) for k in range(40)][-1]
    assert command.status == "ok" and command.solve_time < 0.009


def test_a_missed_deadline_is_reported(shipped, reference):
    readings = iter(np.arange(0, 1e3, 0.02).tolist())
    controller = Controller(shipped("gru"), reference, clock=lambda: next(readings))
    command = [controller.step(standing(k / 100)) for k in range(40)][-1]
    assert command.status == "damping" and "deadline" in command.reason


def test_one_late_tick_costs_two_more_at_most(shipped, reference):
    now = [0.0, 0.0]

    def clock():
        now[0] += now[1]
        return now[0]

    controller, statuses = Controller(shipped("analytical"), reference, clock=clock), []
    for tick in range(60):
        now[1] = 0.02 * (tick == 40)
        statuses.append(controller.step(standing(tick / 100)).status)
    assert statuses[40] == "fallback" and set(statuses[43:]) == {"ok"}


def test_a_bare_observation_is_safe(shipped, reference):
    command = Controller(shipped("gru"), reference).step(Observation(time=0.0))
    assert (command.current, command.status) == (0.0, "off") and "ankle_angle is missing" in command.reason


@pytest.mark.parametrize(
    "mistake",
    [
        {"model": "gru"},
        {"reference": None},
        {"optimizer": "newton"},
        {"limits": 14.0},
        {"weights": {"torque": 1}},
        {"horizon": 0},
        {"horizon": 11},
        {"deadline": -1},
        {"actuation_delay": 20},
        {"clock": 0.0},
    ],
    ids=str,
)
def test_mistakes_raise_at_construction(shipped, reference, mistake):
    with pytest.raises(InputError):
        Controller(**{"model": shipped("gru"), "reference": reference, **mistake})


@pytest.mark.parametrize(
    "mistake",
    [{"max_current": -1}, {"max_current": 14000}, {"max_current_rate": 0}, {"min_current": 1}, {"max_angle": 20}],
    ids=str,
)
def test_bad_limits_raise(mistake):
    with pytest.raises(InputError, match=next(iter(mistake))):
        Limits(**mistake)


@pytest.mark.parametrize("kind", ["spiking", "nan"])
def test_a_failed_stand_in_for_the_load_cell_is_named_and_the_rungs_do_not_flicker(shipped, walk, reference, kind):
    """A rung that returned for a moment could carry a push-off's current into swing."""
    plant = partial(ReferencePlant, sensors=SensorModel(fitted=["imu"]))
    controller, fault = (
        Controller(shipped("analytical"), reference, clock=float),
        SensorFault(kind, ["shank_angle"], 5.3, 0.2),
    )
    commands = commands_under(controller, walk, reference, fault, plant)[400:]
    spells = [len(list(ticks)) for passive, ticks in groupby(commands, lambda c: c.status == "damping") if passive]
    assert spells and min(spells) >= 8
    assert set().union(*(command.faults for command in commands)) == {Fault.IMU}
