import numpy as np
import pytest

from dynamics_models import InputError
from dynamics_models.gait.events import cycles, strides
from simulation import Walk, generate_walk


def load(walk, name="grf_prosthesis"):
    return walk.record[name] / (walk.mass * 9.81)


def test_seed_mass_and_speed_do_what_they_say():
    usual = generate_walk(20)
    assert np.array_equal(usual.record["ankle_angle"], generate_walk(20).record["ankle_angle"])
    assert not np.array_equal(usual.record["ankle_angle"], generate_walk(20, seed=1).record["ankle_angle"])
    assert generate_walk(20, mass=42.5).record["ankle_torque"] == pytest.approx(usual.record["ankle_torque"] / 2)
    assert generate_walk(20, 1.4).reference().stride.period < 0.9 * usual.reference().stride.period
    assert np.mean(load(usual) + load(usual, "grf_intact")) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("name", "mass", "speed"), [("moore_pre", 79.4, 0.8), ("wang_slow", 58.0, 1.0)])
def test_the_built_in_walk_resembles_the_measured_training_walks(shared, name, mass, speed):
    walks = Walk.from_csv(shared / "gait" / f"{name}.csv", mass), generate_walk(60, speed)
    for signal, tolerance in ("ankle_angle", 0.07), ("ankle_torque", 11), ("grf_prosthesis", 55):
        real, made = (cycles(each.record[signal], strides(load(each), 100), 100) for each in walks)
        assert np.sqrt(np.mean((real.mean(0) - made.mean(0)) ** 2)) < tolerance
        assert 0.6 < made.std(0).mean() / real.std(0).mean() < 1.6


@pytest.mark.parametrize(
    ("signal", "factor", "cause"),
    [
        ("ankle_angle", 57.3, "degrees"),
        ("ankle_torque", -1, "negative"),
        ("ankle_torque", 1 / 85, "in Nm"),
        ("grf_prosthesis", -1, "upward"),
    ],
)
def test_a_record_in_other_conventions_is_refused(walk, signal, factor, cause):
    with pytest.raises(InputError, match=cause):
        Walk.from_trial(walk.record.with_signals(**{signal: walk.record[signal] * factor}), 85.0)
