"""The PyBullet plant against hand calculations and against its record."""

import numpy as np
import pytest
from PIL import Image

from dynamics_models import Device
from dynamics_models.device import Friction
from mpc import FeedforwardPD
from simulation import MultibodyPlant, run_closed_loop, simulate
from simulation.plants.multibody import leg as body


def hold(leg, push_down, steps=2500):
    """Stand on a straight leg whose joints are held by springs; the pelvis is free, so there is no shear."""
    leg.place(np.array([0, body.THIGH + body.SHANK + body.PYLON + body.ANKLE_HEIGHT, 0, 0, 0, 0, 0]), np.zeros(7))
    leg.run_belt(0.0)
    joints = [joint for joint in body.MOVING if joint not in (body.FORWARD, body.UP)]
    leg.call(
        "setJointMotorControlArray",
        leg.body,
        joints,
        leg.bullet.POSITION_CONTROL,
        targetPositions=[0] * 5,
        forces=[1e6] * 5,
    )
    for _ in range(steps):
        leg.push([0, -push_down, 0, 0, 0, 0, 0])
        leg.step()
    return leg.ground_reaction()


@pytest.mark.parametrize(("mass", "extra"), [(85.0, 0.0), (60.0, 200.0)])
def test_standing_weight_and_static_torque(mass, extra):
    force, torque = hold(body.Leg(Device(), mass, 0.001), extra)
    assert force == pytest.approx(mass * 9.81 + extra, rel=0.01)
    assert torque == pytest.approx(-force * (body.HEEL + body.TOE) / 2, rel=0.03)  # a level foot loads both pads alike


def in_the_air(walk, device):
    plant = MultibodyPlant(walk, device)
    still = np.array([0, 3.0, 0, 0, 0, 0, 0])
    plant._wishes = lambda times: np.tile(
        np.concatenate([still[:4], np.zeros(4), [0, 85 * 9.81, 0, 0]]), (len(times), 1)
    )
    plant.leg.place(still, np.zeros(7))
    plant._drive[:] = 0
    plant._read()
    return plant


def test_free_swing_has_the_rotors_inertia_and_no_hidden_motor(walk):
    plant, angles = in_the_air(walk, Device(friction=Friction(0, 0, 0))), []
    for _ in range(200):
        plant.advance(-0.5)
        angles.append(plant.angle)
    step = -0.5 * 0.75 * 1806.5 * 0.00775 - body.FOOT_MASS * 9.81 * body.FOOT_CENTRE[0]
    assert np.min(angles[120:]) == pytest.approx(2 * step / 250, rel=0.05)  # it still swings to twice the static angle
    troughs = [k for k in range(1, 199) if angles[k - 1] > angles[k] <= angles[k + 1]]
    assert np.diff(troughs).mean() / 100 == pytest.approx(2 * np.pi * np.sqrt(1.476 / 253), rel=0.025)
    assert plant.force == plant.torque == 0


def test_walking_resembles_the_record_and_makes_a_gif(walk, reference, tmp_path):
    plant = MultibodyPlant(walk, film=(4.0, 4.2))
    log = run_closed_loop(FeedforwardPD(Device(), reference), plant, reference).log.rows(300)
    force, recorded = log["true_force"], walk.record["grf_prosthesis"][300:]
    assert force.max() == pytest.approx(recorded.max(), rel=0.15)
    assert np.mean(force > 20) == pytest.approx(np.mean(recorded > 20), abs=0.05)
    assert not np.allclose(force, recorded[: len(force)], atol=20)
    plant.save_gif(tmp_path / "leg.gif")
    assert Image.open(tmp_path / "leg.gif").n_frames == 5


def test_a_shipped_model_does_not_ring_on_it(walk):
    mpc, passive = (simulate(name, walk, plant=MultibodyPlant).scores for name in ("gru", "motor-off"))
    assert mpc.torque_rmse < 0.55 * passive.torque_rmse and mpc.current_rms < 5.5 and mpc.fallback_share == 0
