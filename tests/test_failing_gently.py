"""What keeps a wearer up through a late solve, a bad sample, a hold or a hard stop, and copies of a controller."""

import copy
import pickle

import numpy as np
import pytest

from dynamics_models import AnalyticalModel, Physics
from mpc import Assisted, Command, Controller, Fault, GaitReference, MotorOff, PDObserver
from simulation import Imperfections, ReferencePlant, generate_walk, run_closed_loop
from simulation.faults import SensorFault
from tests.helpers import Spy, observations, standing
from tests.ordeals import OSL, OSL_LIMITS, OSL_SENSORS, Campaign


def test_a_late_solve_is_served_from_the_last_plan(shipped, logs, reference):
    now, cost = [0.0], [0.0]

    def clock():
        now[0] += cost[0]
        return now[0]

    controller, commands = Controller(shipped("gru"), reference, clock=clock), []
    late = 300 + int(np.argmin(logs[0]["ankle_torque"][300:420])) - 10
    for tick, seen in enumerate(observations(logs[0].rows(0, late + 5))):
        cost[0] = 0.02 * (tick == late)
        commands.append(controller.step(seen, applied_current=logs[0]["motor_current"][tick - 1]))
    assert (commands[late].status, commands[late].faults) == ("fallback", {Fault.DEADLINE})
    assert commands[late].current == pytest.approx(commands[late - 1].plan[1], abs=1e-6)
    assert commands[late + 3].status == "ok"


@pytest.mark.parametrize("signal", ["grf_prosthesis", "ankle_angle", "motor_velocity"])
def test_one_bad_sample_is_bridged_on_a_leg_with_no_spring(walk, reference, signal):
    model, onset = AnalyticalModel(Physics(OSL)), 3 + np.argmin(walk.record["ankle_torque"][300:420]) / 100 - 0.1
    sound, spoiled = (
        run_closed_loop(
            Controller(model, reference, limits=OSL_LIMITS),
            ReferencePlant(walk.between(0, 5), OSL, sensors=OSL_SENSORS),
            reference,
            fault=fault,
        )
        for fault in (None, SensorFault("nan", [signal], onset, 0.01))
    )
    assert not spoiled.log["status"][100:].any()
    assert 0 < np.abs(spoiled.log["true_angle"] - sound.log["true_angle"]).max() < 0.02


def test_a_held_leg_with_no_spring_carries_the_wearer(walk, reference):
    controller = Controller(AnalyticalModel(Physics(OSL)), reference, limits=OSL_LIMITS)

    def hold(observation):
        if observation.time == 2.0:
            controller.hold("between stages")
        return observation

    spy = Spy(controller)
    held, limp = (
        run_closed_loop(each, ReferencePlant(walk.between(0, 6), OSL, sensors=OSL_SENSORS), reference, fault=fault).log
        for each, fault in ((spy, hold), (MotorOff(), None))
    )
    assert held["true_angle"].max() < OSL.stops.high - 0.05 < limp["true_angle"].max()
    assert {(c.status, c.faults, c.reason) for c in spy.commands[201:]} == {
        ("damping", frozenset({Fault.HELD}), "between stages")
    }


class Pushing:
    """A user's own controller, which cannot be held."""

    def step(self, observation):
        return Command(3.0)


@pytest.mark.parametrize("base", [None, Pushing()], ids=["no base", "own base"])
def test_a_held_blend_is_a_whole_passive_foot(reference, base):
    alone, inner = (Controller(AnalyticalModel(Physics(OSL)), reference, limits=OSL_LIMITS) for _ in range(2))
    blend = Assisted(inner, base, level=0.0)
    alone.hold()
    blend.hold()
    for tick in range(60):
        seen = standing(tick / 100).replace(ankle_angle=0.1 + 4e-4 * (tick % 2), motor_velocity=0.1 * (tick % 2))
        wanted, sent = alone.step(seen), blend.step(seen)
    assert wanted.current < -3 and sent.current == pytest.approx(wanted.current, rel=0.1) and sent.status == "damping"


def test_the_analytical_forecast_stays_near_a_stop_that_it_touches(shipped, reference):
    model = shipped("analytical")
    controller = Controller(model, reference, clock=float)
    for tick in range(40):
        controller.step(standing(tick / 100).replace(ankle_angle=0.4 + 1e-4 * (tick % 2), motor_velocity=tick % 2))
    angles = model.forecast(controller.history).rollout(np.full((1, 10), 14.0))[0, 10:]
    assert model.physics.device.stops.high - 0.05 < angles.max() < model.physics.device.stops.high + 0.1


def test_a_drive_that_is_silent_from_the_start_is_found_out(shipped, walk, reference):
    def silence(observation):
        return observation.replace(ankle_angle=0.0, motor_velocity=0.0)

    run = run_closed_loop(Controller(shipped("gru"), reference), ReferencePlant(walk), reference, fault=silence)
    assert run.log["status"][300:].all() and any("frozen" in reason for reason in run.reasons)
    assert np.abs(run.log["motor_current"][300:]).max() < 0.1


def test_a_load_cells_offset_is_taken_out_or_named(shipped, walk):
    reference = GaitReference.level_walking(85.0)
    zeroed, offset, too_large = (
        run_closed_loop(Controller(shipped("gru"), reference), ReferencePlant(walk, leg=leg), reference)
        for leg in (Imperfections(force_offset=newtons) for newtons in (0.0, 150.0, 400.0))
    )
    assert offset.scores.torque_rmse < 1.25 * zeroed.scores.torque_rmse
    assert any("zero the load cell" in reason for reason in too_large.reasons)


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize(
    ("kind", "name"), [(Controller, "gru"), (Controller, "analytical"), (PDObserver, "analytical")]
)
def test_a_clone_goes_on_as_the_original_would(shipped, reference, kind, name, clone):
    controller, plant = kind(shipped(name), reference), ReferencePlant(generate_walk(4, seed=3))
    controller.clock = float
    seen = []
    currents = []
    for tick in range(400):
        if tick == 250:
            twin = clone(controller)
        seen.append(plant.observe())
        currents.append(controller.step(seen[-1]).current)
        plant.advance(currents[-1])
    assert [twin.step(each).current for each in seen[250:]] == pytest.approx(currents[250:], abs=1e-6)


def test_a_light_rotor_under_a_ringing_socket_raises_no_false_alarm_and_survives_a_flipped_velocity(walk, reference):
    campaign = Campaign(walk, reference, "osl", Imperfections.typical(1003))
    sound = run_closed_loop(
        Controller(AnalyticalModel(Physics(OSL)), reference, limits=OSL_LIMITS), campaign.plant(), reference
    )
    assert sound.scores.fallback_share == 0 and sound.scores.current_change < 1.5
    for phase in 0.1, 0.35, 0.6, 0.85:
        assert campaign.outcome("flipped", ("motor_velocity",), phase, 9.0).stop_margin > 0.05
