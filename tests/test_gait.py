"""The gait estimator: from each set of sensors, over terrain, and when the wearer does not walk forward."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest

from dynamics_models import InputError, load_model, train
from dynamics_models.gait import Activity, true_phase, typical_stairs, typical_stride
from dynamics_models.records import flattened, symbols
from mpc import Controller, GaitReference, MotorOff, Observation, ShapedReference, TerrainReference
from simulation import (
    Imperfections,
    ReferencePlant,
    SensorModel,
    Stretch,
    collect,
    generate_course,
    generate_walk,
    run_closed_loop,
    simulate,
    stop_dead,
    string_strides,
)
from simulation.faults import SensorFault
from simulation.logs import rms
from tests.helpers import Spy

LEVEL, TERRAIN = GaitReference.level_walking(85.0), TerrainReference(85.0)
BOTH = "load-cell", "imu"


def walked(walk, reference, fitted=BOTH, model="analytical", leg=1000, **options):
    plant = ReferencePlant(walk, leg=Imperfections.typical(leg), sensors=SensorModel(fitted=fitted))
    return run_closed_loop(Controller(load_model(model), reference), plant, reference, **options)


def followed(walk, reference, *signals, **fixed):
    """The gait at each row of a record, with no controller. Its activities are given as codes."""
    record, follower, rows = walk.record, reference.start(0.01, 2), []
    record = record.with_signals(shank_velocity=np.gradient(record["shank_angle"], 0.01))
    for values in np.column_stack([record[name] for name in signals]).tolist():
        follower(Observation(0.0, **dict(zip(signals, values)), **fixed), 0.01)
        rows.append(follower.gait.numbers)
    return np.transpose(rows)


@pytest.mark.parametrize(
    ("model", "fitted"),
    [
        ("gru", ("load-cell",)),
        ("gru", ("imu",)),
        ("da-gru", ("host-phase",)),
        ("hybrid", ("foot-switch", "imu")),
        ("ffn", ("imu",)),
    ],
)
def test_a_shipped_model_walks_on_a_legs_own_sensors(walk, reference, model, fitted):
    full, few = (walked(walk, reference, each, model).scores for each in (SensorModel().fitted, fitted))
    assert few.fallback_share == 0 and few.phase_rmse < 0.015
    assert few.torque_rmse < 1.5 * full.torque_rmse and few.push_off_work > 0.85 * full.push_off_work


def test_a_leg_with_no_way_to_the_phase_is_a_passive_foot_and_says_so(walk, reference):
    run = walked(walk.between(0, 4), reference, ("hip",))
    assert run.served_by == "damping" and "grf_prosthesis" in run.reason


@pytest.mark.parametrize(
    "signals", [("grf_prosthesis",), ("grf_prosthesis", "grf_intact"), ("shank_angle", "shank_velocity")]
)
def test_phase_is_continuous_and_follows_a_changing_cadence(reference, signals):
    walk = generate_walk(40, [(0, 0.7), (12, 1.4), (26, 0.9)], seed=1, person=5)
    phase, speed, _, activity = followed(walk, reference, *signals)
    error = (phase - true_phase(walk.record["grf_prosthesis"] / 85 / 9.81, 100) + 0.5) % 1 - 0.5
    assert activity[300:].all()
    assert np.sqrt(np.nanmean(error[300:] ** 2)) < 0.025
    assert (np.diff(phase[300:]) % 1).max() < 0.045
    assert speed[[1100, 2500, 3900]] == pytest.approx([0.7, 1.4, 0.9], abs=0.2)


@pytest.mark.parametrize("rate", [20, 30, 333])
def test_the_phase_holds_at_any_rate(walk, reference, rate):
    run = run_closed_loop(MotorOff(), ReferencePlant(walk.between(0, 8), rate=rate), reference)
    assert run.log["estimated_activity"][3 * rate :].all() and run.scores.phase_rmse < 0.015


def test_the_load_corrects_the_phase_within_a_stride():
    usual = typical_stride()
    walk = string_strides([usual] * 5 + [replace(usual, period=0.93 * usual.period)] * 2)
    phase, toe_off = followed(walk, LEVEL, "grf_prosthesis")[0], round(100 * usual.period * (5 + 0.93 * 0.7))
    assert phase[toe_off] == pytest.approx(0.7, abs=0.02)  # by the clock it would be 0.65


def test_symbols_survive_the_elimination_of_common_subexpressions():
    x = symbols(dict.fromkeys("abcd", 0.0))
    first, second = (x["c"] + x["d"] * x["b"] for _ in range(2))
    function = ca.Function("f", [flattened(x)], [x["a"] + x["b"] * (first - second)], {"cse": True})
    assert function([1, 2, 3, 4]) == 1


def test_the_ankles_motion_does_not_lead_the_phase(walk, reference):
    signals = "grf_prosthesis", "shank_angle", "shank_velocity", "ankle_angle"
    early = replace(walk, record=walk.record.with_signals(ankle_angle=np.roll(walk.record["ankle_angle"], -6)))
    usual, led = (followed(each, reference, *signals)[0] for each in (walk, early))
    assert np.abs((led - usual + 0.5) % 1 - 0.5)[300:].max() < 0.004


@pytest.mark.parametrize("fitted", [BOTH, ("imu",)])
def test_the_mixed_course_is_told_apart_and_followed(fitted):
    walk = generate_course(person=1001, asymmetry=0.5)
    run = walked(walk, TERRAIN, fitted)
    log, terrain = run.log, run.log["true_activity"] + 10 * np.round(run.log["true_slope"], 1)
    settled = np.array([row > 300 and np.ptp(terrain[row - 300 : row + 40]) == 0 for row in range(len(log))])
    assert set(log["true_activity"][settled]) == {0, 1, 2, 3}
    assert np.mean((log["estimated_activity"] == log["true_activity"])[settled]) > 0.97
    walking = settled & (log["true_activity"] == 1)
    assert rms((log["estimated_slope"] - log["true_slope"])[walking]) < math.radians(1.5)
    assert rms((log["estimated_speed"] - log["true_speed"])[walking]) < 0.15
    own, level = walk.record["ankle_torque"][: len(log)], walked(walk, LEVEL, ("load-cell",)).log["target_torque"]
    for part in (log["true_activity"] == 2, log["true_activity"] == 3, log["true_slope"] < -0.1):
        assert rms((log["target_torque"] - own)[part & settled]) < 0.75 * rms((level - own)[part & settled])
    assert run.scores.fallback_share == 0


@pytest.mark.parametrize("person", [303, 305])
def test_with_an_imu_alone_stairs_do_not_ring_and_an_early_toe_off_is_not_pushed(person):
    course = [Stretch(10), Stretch(8, "stairs-up"), Stretch(4), Stretch(6, "stairs-down"), Stretch(5, speed=0.6)]
    log = walked(generate_course(course, person=person), TERRAIN, ("imu",), leg=person).log
    climbing = log["true_activity"] == 2
    assert rms(np.diff(log["motor_current"])[climbing[1:]]) < 2.5
    assert log["true_angle"].min() > -0.39


@pytest.mark.parametrize("fitted", [("load-cell",), ("imu",), BOTH])
@pytest.mark.parametrize("after", [0.15, 0.3])
def test_a_dead_stop_gets_no_push_off(walk, reference, fitted, after):
    frozen = stop_dead(walk.between(0, 8), 5, after)
    needed, log = frozen.record["ankle_torque"], walked(frozen, reference, fitted).log
    stop = np.flatnonzero(np.abs(np.diff(needed)) > 1e-9)[-1]
    assert log["ankle_torque"][400:stop].min() < -100 and not log["estimated_activity"][stop + 60 :].any()
    assert needed[-1] - log["ankle_torque"][stop:].min() < 40


@pytest.mark.parametrize("doing", ["marching", "backward", "sitting"])
def test_only_stepping_forward_counts(doing):
    for person in range(3):
        walk = generate_course([Stretch(5), Stretch(2, "standing"), Stretch(8, doing, 0.7)], person=person)
        for load in (), ("grf_prosthesis",):
            activity = followed(walk, TERRAIN, "ankle_angle", "shank_angle", "shank_velocity", *load)[3]
            assert activity[300:500].all() and not activity[700:].any()


def test_a_level_reference_is_a_spring_on_stairs():
    walk = string_strides([typical_stride()] * 4 + [typical_stairs(Activity.STAIRS_DOWN)] * 4)
    spy = Spy(controller := Controller(load_model("analytical"), LEVEL))
    run_closed_loop(spy, ReferencePlant(walk), LEVEL)
    assert {each.gait.activity for each in spy.commands[300:450]} == {"walking"}
    assert {each.gait.activity for each in spy.commands[620:]} == {"stairs-down"}
    assert controller.preview.phase_step == 0 and controller.preview.stiffness > 0


@pytest.mark.parametrize(
    "fault", [("missing", ["shank_angle"], 4), ("missing", ["shank_velocity"], 0), ("implausible", ["shank_angle"], 0)]
)
def test_a_failed_imu_is_named_and_ends_assistance_only_where_stairs_rely_on_it(walk, fault):
    for reference, assisted in (LEVEL, True), (TERRAIN, False):
        controller = Controller(load_model("analytical"), reference)
        run = run_closed_loop(controller, ReferencePlant(walk.between(0, 7)), reference, fault=SensorFault(*fault, 9))
        assert (controller.preview.phase_step > 0) == assisted and run.log["status"][-1] == 1


@pytest.mark.parametrize("fitted", [("imu",), ("host-phase",)])
def test_a_late_shape_asks_for_no_push_off_in_the_air_even_with_no_load_cell(walk, fitted):
    log = walked(walk.between(0, 7), ShapedReference(85.0, timing=0.6, rise=0.6, fall=0.25), fitted).log.rows(300)
    assert log["target_torque"].min() < -70 and log["target_torque"][log["true_force"] < 1].min() > -25


def test_the_imus_mounting_is_not_taken_for_a_slope(walk):
    plant = ReferencePlant(walk, leg=Imperfections(imu_mounting=math.radians(3.5)))
    log = run_closed_loop(Controller(load_model("analytical"), TERRAIN), plant, TERRAIN).log
    assert np.mean(log["shank_angle"] - walk.record["shank_angle"][: len(log)]) > 0.04
    assert np.abs(log["estimated_slope"][400:]).max() < 0.025


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Stretch(5, slope=8), "degrees"),
        (lambda: Stretch(5, "running"), "unknown activity"),
        (lambda: SensorModel(fitted=("gyro",)), "unknown sensor"),
        (lambda: TerrainReference(85.0, height=175), "height"),
        (lambda: string_strides([]), "two strides"),
    ],
)
def test_slips_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_leg_with_only_an_imu_can_be_trained_for(walk, reference):
    sensors, leg = SensorModel(fitted=["imu"]), Imperfections(delay=0.02)
    logs = collect(generate_walk(20, seed=4), trials=2, sensors=sensors, leg=leg)
    with pytest.raises(InputError, match="give the mass"):
        train(logs, "analytical")
    model = train(logs, "analytical", mass=85.0)
    run = simulate(model, walk, sensors=sensors, leg=leg)
    assert model.physics.delay == pytest.approx(0.02, abs=0.003)
    assert run.scores.fallback_share == 0 and run.scores.torque_rmse < 0.05
