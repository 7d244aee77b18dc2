"""Tares that are constants, and tares that go with the motion."""

import numpy as np
import pandas as pd
import pytest

from dynamics_models import InputError, import_trial
from tests.recordings import mapped

pytestmark = pytest.mark.usefixtures("folder")


def bench(seconds, phase=0.0, hertz=0.8, reach=0.25):
    """A dynamometer whose cell feels its own arm: gravity, inertia and friction."""
    time = np.arange(round(200 * seconds)) / 200
    turn = 2 * np.pi * hertz * time + phase
    angle = reach * (np.sin(turn) + 0.3 * np.sin(2 * turn))
    speed = np.gradient(angle, time, edge_order=2)
    own = 3 + 9 * np.sin(angle) + 0.8 * np.gradient(speed, time, edge_order=2) + 2 * np.tanh(3 * speed)
    return pd.DataFrame({"time": time, "ankle_angle": angle, "cell": own})


RUN = bench(6.0)
TORQUE = 3 * np.sin(7 * RUN["time"].to_numpy())


def tared(tare, option=""):
    tare.to_csv("tare.csv", index=False)
    entry = f'[columns]\nankle_torque = {{ column = "cell", sign = -1, tare = "tare.csv"{option} }}'
    (trial,) = import_trial(RUN.assign(cell=RUN["cell"] - TORQUE), map=mapped(entry))
    return trial["ankle_torque"]


def test_a_waveform_is_not_taken_for_a_constant():
    with pytest.raises(InputError, match=r"no constant.*tare_by"):
        tared(RUN)


def test_noise_and_a_slight_wander_are_still_a_constant():
    noise = np.random.default_rng(0).normal(0, 2, len(RUN))
    for wobble in noise - noise.mean(), 0.05 * np.sin(2 * np.pi * RUN["time"]):
        assert tared(pd.DataFrame({"cell": 3 + wobble})) == pytest.approx(TORQUE - RUN["cell"] + 3)


def test_a_tare_by_time_on_a_clock_and_in_a_unit_of_its_own():
    tare = RUN.assign(time=RUN["time"] + 500, cell=1000 * RUN["cell"]).rename(columns={"cell": "cell (Nmm)"})
    assert tared(tare, ', tare_by = "time"') == pytest.approx(TORQUE, abs=1e-6)


@pytest.mark.parametrize(("seconds", "phase"), [(6.0, 0.0), (4.0, 2.0), (1.25, 1.0)])
def test_a_tare_by_the_motion_may_be_shorter_and_out_of_step(seconds, phase):
    torque = tared(bench(seconds, phase), ', tare_by = "ankle_angle"')
    error = torque - TORQUE[-len(torque) :]
    assert len(torque) > 0.96 * len(RUN)
    assert RUN["cell"].std() > 2 * TORQUE.std() and np.sqrt(np.mean(error**2)) < 0.02 * TORQUE.std()


@pytest.mark.parametrize(
    ("tare", "by", "cause"),
    [
        (bench(6.0, phase=1.0), "time", "at the same times"),
        (bench(2.0), "time", "the tare lasts"),
        (bench(6.0, hertz=0.4), "ankle_angle", "same range and speeds"),
        (bench(6.0, reach=0.15), "ankle_angle", "same range and speeds"),
        (bench(6.0).drop(columns="ankle_angle"), "ankle_angle", "tare.csv: no column ankle_angle"),
    ],
    ids=["out of step", "short", "slower", "narrower", "no motion"],
)
def test_a_tare_of_another_motion_is_refused(tare, by, cause):
    with pytest.raises(InputError, match=cause):
        tared(tare, f', tare_by = "{by}"')
