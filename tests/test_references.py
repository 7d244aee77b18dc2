"""What the terrain and shaped references ask for, and changing the reference while the wearer walks."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from dynamics_models import InputError, load_model
from dynamics_models.gait import Activity, typical_stairs, typical_stride
from dynamics_models.gait.stride import PHASES
from mpc import Controller, GaitReference, ShapedReference, TerrainReference, TrajectoryReference
from simulation import ReferencePlant, generate_walk


def asked(reference, speed=1.1, slope=0.0, activity=1):
    """Over one cycle, Nm/kg."""
    gait = (np.full(len(PHASES), value) for value in (speed, slope, activity))
    return reference.profile(85.0).torque_at(PHASES, *gait) / reference.mass


def test_the_terrain_profile_varies_smoothly_and_stays_within_the_devices_range():
    reference = TerrainReference(85.0)
    by_speed = np.array([asked(reference, speed) for speed in np.linspace(0.2, 2.0, 37)])
    by_slope = np.array([asked(reference, slope=slope) for slope in np.linspace(-0.25, 0.25, 51)])
    for curves in by_speed, by_slope:
        assert np.abs(np.diff(curves, axis=0)).max() < 0.05 and np.ptp(curves.min(axis=1)) > 0.25
        assert np.all(np.diff(curves.min(axis=1)) < 0.005) and np.array_equal(curves[0], curves[1])
    stops, knots = load_model("analytical").physics.device.stops, reference.profile(85.0).repertoire.knots
    assert stops.low + 0.08 < knots[:, 1::5].min() and knots[:, 1::5].max() < stops.high - 0.08
    assert np.isnan(asked(reference, activity=0)).all() and np.isnan(asked(ShapedReference(85.0), activity=3)).all()


def test_a_labs_strides_are_passed_through_and_the_rest_stays_built_in():
    level, uphill, stairs = typical_stride(1.0), typical_stride(1.0, 0.1), typical_stairs(Activity.STAIRS_UP)
    own = [replace(each, torque=share * each.torque) for each, share in ((level, 0.7), (uphill, 0.9), (stairs, 0.5))]
    reference, built_in = TerrainReference(85.0, own), TerrainReference(85.0)
    assert asked(reference, 1.0) == pytest.approx(own[0].torque, abs=0.03)
    assert asked(reference, 1.0, 0.1) == pytest.approx(own[1].torque, abs=0.03)
    assert asked(reference, activity=2) == pytest.approx(own[2].torque, abs=0.01)
    assert asked(reference, activity=3) == pytest.approx(asked(built_in, activity=3), abs=1e-4)
    trends = (asked(each, 1.6) - asked(each, 1.2) for each in (reference, built_in))
    assert next(trends) == pytest.approx(next(trends), abs=0.01)


def test_a_shape_is_its_four_numbers():
    torque = asked(ShapedReference(70.0, peak=1.1, timing=0.55, rise=0.3, fall=0.1))
    assert (torque.min(), PHASES[torque.argmin()]) == pytest.approx((-1.1, 0.55))
    assert PHASES[torque < -1e-9][[0, -1]] == pytest.approx([0.25, 0.65], abs=0.006)
    with pytest.raises(InputError, match="timing"):
        ShapedReference(70.0, timing=55)


def targets(first, second=None, at=0):
    controller, plant, rows = Controller(load_model("gru"), first, clock=float), ReferencePlant(generate_walk(9)), []
    program = controller._program
    for tick in range(plant.ticks):
        if tick == at and second:
            controller.reference = second
        command = controller.step(plant.observe())
        plant.advance(command.current)
        rows.append((command.target_torque, command.gait.phase, command.status == "ok"))
    assert controller._program is program and controller.reference is (second or first)
    return np.transpose(rows)


@pytest.mark.parametrize("second", [ShapedReference(85.0, 0.7, 0.45), TerrainReference(85.0, strength=0.5)])
def test_a_new_reference_takes_over_by_the_next_heel_strike_without_a_jump(second):
    first = GaitReference.level_walking(85.0)
    old, phase, _ = targets(first)
    pushing = 400 + np.argmin(old[400:520]) - 8
    strike = pushing + np.argmax(np.diff(phase[pushing:]) < 0) + 1
    changed, _, ok = targets(first, second, pushing)
    assert changed[: pushing + 20] == pytest.approx(old[: pushing + 20], abs=1e-6)
    # Two closed loops estimate slightly different phases, which shows on the steep flanks.
    assert np.abs(changed - targets(second)[0])[strike + 15 :].mean() < 1.5
    assert changed[strike:].min() > 0.6 * old.min() and ok[100:].all()
    assert np.abs(np.diff(changed)).max() <= np.abs(np.diff(old)).max() + 1e-6


def test_a_reference_in_python_can_take_over_and_give_way():
    level, steady = GaitReference.level_walking(85.0), TrajectoryReference.step(-20.0)
    old = targets(level)[0]
    pushing = 400 + np.argmin(old[400:520])
    changed = targets(level, steady, pushing)[0]
    assert changed[pushing + 30 :] == pytest.approx(-20) and np.abs(np.diff(changed[pushing - 1 :])).max() < 12
    assert targets(steady, level, 300)[0][600:].min() < -100


def test_a_new_reference_lasts_through_a_copy_and_a_reset_and_must_be_for_the_same_wearer():
    controller, shape = (
        Controller(load_model("analytical"), GaitReference.level_walking(85.0)),
        ShapedReference(85.0, 0.6),
    )
    controller.reference = shape
    twin = copy.deepcopy(controller)
    controller.reset()
    for each in controller, twin:
        each.clock, plant, least = float, ReferencePlant(generate_walk(5)), 0.0
        for tick in range(plant.ticks):
            command = each.step(plant.observe())
            plant.advance(command.current)
            least = min(least, command.target_torque) if tick > 300 else 0.0
        assert least == pytest.approx(-0.6 * 85, abs=1)
    for wrong, cause in (GaitReference.level_walking(40.0), "85 kg"), (None, "reference"):
        with pytest.raises(InputError, match=cause):
            controller.reference = wrong
    assert controller.reference is shape
