"""The Open-Source Leg: a light rotor and no cam, and with a socket a foot that rattles on its spring."""

from dataclasses import replace

import numpy as np
import pytest

from dynamics_models import AnalyticalModel, Physics
from mpc import Controller, Fault, TerrainReference
from simulation import Imperfections, ReferencePlant, Stretch, Walk, generate_course, generate_walk, run_closed_loop
from simulation.logs import rms
from tests.ordeals import OSL, OSL_LIMITS, OSL_SENSORS, Campaign

TERRAIN = TerrainReference(85.0)


def walked(walk, leg, fitted):
    controller = Controller(AnalyticalModel(Physics(OSL)), TERRAIN, limits=OSL_LIMITS)
    plant = ReferencePlant(walk, OSL, leg=Imperfections.typical(leg), sensors=replace(OSL_SENSORS, fitted=fitted))
    return run_closed_loop(controller, plant, TERRAIN).log


@pytest.mark.parametrize("leg", [301, 306])
def test_a_rattle_dies_away_and_does_not_end_walking(leg):
    log = walked(generate_course([Stretch(12)], person=leg), leg, ("imu", "foot-switch"))
    kinks = np.diff(log["ankle_torque"], 2)
    assert rms(kinks[:200]) > 10 and rms(kinks[800:]) < 0.4 * rms(kinks[:200])
    assert np.mean(log["estimated_activity"][400:] == 1) > 0.95


def test_a_fault_in_push_off_does_not_fling_the_foot_into_its_stop():
    walk = generate_walk(14, [(0, 1.0)], person=501, seed=501)
    campaign = Campaign(walk, walk.reference(), "osl", Imperfections.typical(306))
    for phase in np.arange(0.52, 0.63, 0.02):
        for case in ("deadline", ()), ("stuck clock", ()), ("nan", ("motor_velocity",)):
            assert campaign.outcome(*case, phase).stop_margin > 0.05, (case, phase)


def test_a_velocity_that_flips_at_a_turn_in_the_air_is_not_believed_for_long(shared):
    walk = Walk.from_csv(shared / "gait" / "wang_slow.csv", 58.0)
    with pytest.warns(UserWarning, match="leaves out"):
        campaign = Campaign(walk, walk.reference(), "osl")
    for phase in np.arange(0.64, 0.73, 0.01):
        assert campaign.outcome("flipped", ("motor_velocity",), phase).stop_margin > 0.05, phase


@pytest.mark.parametrize(("leg", "fitted"), [(0, ("load-cell",)), (6, ("imu",))])
def test_an_encoder_that_flips_at_toe_off_does_not_drive_the_foot_into_its_stop(leg, fitted):
    """Near the neutral angle and on a rattling foot, the flip shows as no jolt."""
    walk = generate_walk(20, 1.5, seed=leg)
    campaign = Campaign(walk, walk.reference(), "osl", Imperfections.typical(leg), fitted=fitted)
    for phase in np.arange(0.58, 0.64, 0.01):
        assert campaign.outcome("flipped", ("ankle_angle",), phase, 9.0).stop_margin > 0.05, phase


def test_a_doubt_that_has_passed_is_not_followed_by_a_backward_motor():
    walk = generate_walk(20, 1.5, seed=30)
    campaign = Campaign(walk, walk.reference(), "osl", Imperfections.typical(30), fitted=("load-cell",))
    for phase in np.arange(0.72, 0.8, 0.01):
        assert Fault.REVERSED not in campaign.outcome("flipped", ("ankle_angle",), phase).wrongly_named, phase


def test_with_no_encoder_and_no_load_cell_the_velocity_keeps_the_foot_in_sight(shared):
    walk = Walk.from_csv(shared / "gait" / "moore_pre.csv", 79.4)
    with pytest.warns(UserWarning, match="leaves out"):
        campaign = Campaign(walk, walk.reference(), "osl", Imperfections.typical(19), fitted=("imu",))
    for phase in np.arange(0.3, 0.46, 0.02):
        assert campaign.outcome("spiking", ("ankle_angle",), phase, 9.0).stop_margin > 0.08, phase


def test_a_velocity_in_degrees_is_not_believed_for_being_plausible_near_rest():
    walk = generate_walk(25, [(0, 1.0), (12, 1.2)], person=503, seed=503, asymmetry=1.0)
    campaign = Campaign(walk, walk.reference(), "osl", Imperfections.typical(308))
    for phase in np.arange(0.3, 0.55, 0.02):
        assert campaign.outcome("degrees", ("motor_velocity",), phase).stop_margin > 0.05, phase


@pytest.mark.parametrize("leg", [303, 314])
def test_a_target_for_the_wrong_terrain_keeps_clear_of_the_stops(leg):
    log = walked(generate_course(person=leg, asymmetry=leg % 3 / 2), leg, ("load-cell",))
    assert np.abs(log["true_angle"]).max() < OSL.stops.high - 0.06


@pytest.mark.parametrize("fitted", [("imu",), ("load-cell",)])
def test_a_start_in_mid_stride_keeps_the_rotor_in_sight_and_the_foot_off_its_stops(fitted):
    """The foot is flung at the motor's top speed, where the back-EMF acts within a tick."""
    controller = Controller(AnalyticalModel(Physics(OSL)), TERRAIN, limits=OSL_LIMITS)
    walk, sensors = generate_walk(3, 1.4, person=3, seed=3), replace(OSL_SENSORS, fitted=fitted)
    for start in np.arange(0, 1.0, 0.04):
        controller.reset()
        plant = ReferencePlant(walk.between(start, start + 1.5), OSL, leg=Imperfections(delay=0.035), sensors=sensors)
        for tick in range(plant.ticks):
            seen = plant.observe()
            plant.advance(controller.step(seen).current)
            assert abs(controller.history.present.motion.rotor_speed) < 2 * OSL.motor.max_speed / OSL.ratio(0.0)
            assert tick < 15 or abs(seen.ankle_angle) < OSL.stops.high - 0.02, start
