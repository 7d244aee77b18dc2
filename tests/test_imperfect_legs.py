"""Legs that depart from their datasheet: that the plant shows each departure, and that the controller finds it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from dynamics_models import Trial, Wearer
from mpc import Controller, GaitReference, IterativeLearning, MotorOff, PDObserver
from simulation import (
    EXTREME_LEGS,
    Imperfections,
    Lineup,
    ReferencePlant,
    SensorModel,
    Socket,
    Walk,
    generate_walk,
    run_closed_loop,
)
from tests.ordeals import ringing

EXACT = SensorModel(2**40, 0, 0, 0)
ZEROS = np.zeros(300)
SEATED = Walk(
    Trial(
        {"ankle_angle": ZEROS, "ankle_torque": ZEROS, "grf_prosthesis": ZEROS}
        | {"grf_intact": ZEROS + 150, "hip_angle": ZEROS + 0.3},
        100.0,
    )
)


def step_response(**departures):
    """The angle, the reported velocity and the force in each ms after 5 A is sent to a foot in the air."""
    plant, rows = ReferencePlant(SEATED, leg=Imperfections(**departures), sensors=EXACT, rate=1000), []
    for _ in range(60):
        seen = plant.observe()
        rows.append((seen.ankle_angle, seen.motor_velocity, seen.grf_prosthesis))
        plant.advance(5.0)
    return np.transpose(rows)


def test_the_plant_delays_filters_and_offsets_as_told():
    angle, velocity, force = step_response()
    assert angle[-1] > 0.02
    assert step_response(delay=0.012)[0][12:] == pytest.approx(angle[:-12], abs=1e-5)
    late = step_response(velocity_delay=0.007, force_offset=30.0)
    assert late[0] == pytest.approx(angle) and late[1][7:] == pytest.approx(velocity[:-7], abs=1)
    assert late[2] == pytest.approx(force + 30)
    filtered = step_response(velocity_cutoff=20.0)[1]
    undone = filtered + np.gradient(filtered, 0.001) / (math.tau * 20)
    assert undone[5:-1] == pytest.approx(velocity[5:-1], abs=0.03 * velocity.max())


def test_the_rotor_crosses_the_backlash_before_the_foot_moves():
    angle, velocity, _ = step_response(backlash=0.02)
    assert velocity[10] > 100 and abs(angle[10]) < 0.1 * step_response()[0][10] and angle[-1] > 0.01


def walked(controller, leg, seconds=8.0):
    walk = generate_walk(seconds, seed=3)
    return run_closed_loop(controller, ReferencePlant(walk, leg=leg), controller.reference)


@pytest.mark.parametrize(
    ("leg", "read", "truth", "tolerance"),
    [
        ("long-delay", lambda found: found.delay, 0.035, 0.004),
        ("late-velocity", lambda found: found.velocity_lag, 0.02, 0.004),
        ("filtered-velocity", lambda found: found.velocity_lag, 1 / (math.tau * 12), 0.003),
        ("weak-motor", lambda found: found.gain, 0.75, 0.08),
        # Walking hardly tells a wearer from a socket, so these are rough: a factor of two.
        ("soft-wearer", lambda found: math.log2(found.wearer.stiffness), math.log2(150), 0.74),
        ("damped-wearer", lambda found: math.log2(found.wearer.damping), math.log2(55), 1.08),
        ("load-cell-high", lambda found: found.offsets["grf_prosthesis"], 150, 10),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_eight_seconds_of_walking_reveal_the_leg(shipped, reference, leg, read, truth, tolerance):
    controller = Controller(shipped("gru"), reference)
    assert abs(read(controller.estimates) - truth) > 2 * tolerance
    run = walked(controller, EXTREME_LEGS[leg])
    assert read(controller.estimates) == pytest.approx(truth, abs=tolerance)
    assert np.mean(run.log["status"][100:] == 0) >= 0.99
    passive = run_closed_loop(MotorOff(), ReferencePlant(generate_walk(8, seed=3), leg=EXTREME_LEGS[leg]), reference)
    assert run.scores.torque_rmse < 0.6 * passive.scores.torque_rmse


@pytest.mark.parametrize(("believed", "truth"), [(0.0, 0.035), (0.06, 0.005)])
def test_an_estimate_that_is_sure_of_a_wrong_delay_starts_again(shipped, reference, believed, truth):
    controller = Controller(shipped("analytical"), reference)
    belief = controller._state.memory.estimator.filter.belief
    belief.mean.traits.delay = believed
    belief.triangle[:] *= 1e-4
    log = walked(controller, Imperfections(delay=truth), 3.0).log
    assert controller.delay == pytest.approx(truth, abs=0.004) and not log["status"][200:].any()


@pytest.mark.parametrize("leg", ["soft-socket", "stiff-wearer"])
def test_the_first_strides_do_not_ring_wherever_they_begin(shipped, walk, reference, leg):
    controller = Controller(shipped("hybrid"), reference)
    for seed, start in enumerate(np.arange(0, 1.2, 0.1)):
        controller.reset()
        plant = ReferencePlant(walk.between(start, start + 5), leg=EXTREME_LEGS[leg], seed=seed)
        assert ringing(run_closed_loop(controller, plant, reference).log) < 7, start  # half the limit


def test_a_ringing_current_lowers_the_gain_until_it_is_calm(shipped):
    def gains(amplitude):
        controller = Controller(shipped("analytical"), GaitReference.level_walking(85.0))
        plant = ReferencePlant(generate_walk(4, 0))
        for tick in range(plant.ticks):
            sent = amplitude * np.sin(tick * 0.8) * (100 < tick < 200)
            plant.advance(sent)
            controller.step(plant.observe(), sent_current=sent)
            yield controller.gain

    gentle, wild = (list(gains(amplitude)) for amplitude in (3.0, 13.0))
    assert wild[199] < 0.4 * gentle[199] and wild[-1] > 0.8 * gentle[-1]


def test_a_low_supply_is_blamed_on_no_sensor(shipped, reference):
    controller = Controller(shipped("gru"), reference)
    assert not walked(controller, Imperfections(supply=50 / 60)).log["status"][100:].any()
    assert controller.estimates.supply < 56


def test_fast_walking_trips_nothing(shipped):
    walk = generate_walk(8, 1.8, seed=1)
    reference = walk.reference()
    assert (
        not run_closed_loop(Controller(shipped("gru"), reference), ReferencePlant(walk), reference)
        .log["status"][100:]
        .any()
    )


@pytest.mark.parametrize("kind", [Controller, PDObserver])
@pytest.mark.parametrize(
    "leg", [Imperfections(wearer=Wearer(5000.0)), Imperfections(delay=0.02)], ids=["stiff", "late"]
)
def test_standing_is_quiet_from_the_first_tick_and_after_forgetting(shipped, kind, leg):
    controller = kind(shipped("gru"), GaitReference.level_walking(85.0))

    def forget(observation):
        if observation.time == 3.0:
            controller.forget()
        return observation

    log = run_closed_loop(
        controller, ReferencePlant(generate_walk(6, 0), leg=leg), controller.reference, fault=forget
    ).log
    assert np.abs(log["ankle_torque"] - log["target_torque"]).max() < 15 and not log["status"][50:].any()


def test_a_seated_wearers_foot_is_still_on_a_late_leg(shipped, reference):
    plant = ReferencePlant(SEATED, leg=Imperfections(delay=0.03))
    log = run_closed_loop(Controller(shipped("gru"), reference), plant, reference).log
    assert np.degrees(np.ptp(log["true_angle"])) < 3


@pytest.mark.parametrize("name", ["pd-observer", "iterative-learning"])
def test_a_fixed_gain_yields_on_a_socket_that_rings(reference, name):
    leg = Imperfections(wearer=Wearer(250.0, 5.0), socket=Socket(2500.0, 9.0), delay=0.002)
    assert walked(Lineup.shipped(["analytical"]).makers(reference)[name](), leg).scores.torque_rmse < 0.3


def test_iterative_learning_removes_an_error_that_repeats():
    walk, reference = generate_walk(12, seed=3, person=2, variation=0.2), GaitReference.level_walking(85.0)
    tuned = Lineup.shipped(["analytical"]).makers(reference)["iterative-learning"]()
    fixed = IterativeLearning(tuned.model, reference, gains=replace(tuned.gains, learning=0.0))
    learned, unlearned = (run_closed_loop(each, ReferencePlant(walk), reference).scores for each in (tuned, fixed))
    assert learned.torque_rmse < 0.85 * unlearned.torque_rmse
