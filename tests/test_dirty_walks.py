"""References from walks as labs record them: short, with crossed strides, and with blanks in swing."""

import warnings

import numpy as np
import pandas as pd
import pytest

from ankle_mpc_cli import main
from dynamics_models import InputError, import_trial
from dynamics_models.gait import typical_stride
from dynamics_models.gait.stride import PHASES
from mpc import GaitReference
from simulation import generate_walk
from tests.c3d_files import write_c3d
from tests.recordings import mapped, write

pytestmark = pytest.mark.usefixtures("folder")

MASS, PERIOD = 70.0, 1.1
WEIGHT, STRIDE = 9.81 * MASS, typical_stride()


def walk(seconds, start=-0.2):
    """Identical strides, with heel strikes at whole periods."""
    time = start + np.arange(round(100 * seconds)) / 100
    curves = {
        "ankle_angle": STRIDE.angle,
        "grf_prosthesis": WEIGHT * STRIDE.load,
        "grf_intact": WEIGHT * STRIDE.intact_load,
        "ankle_torque": MASS * STRIDE.torque,
    }
    return pd.DataFrame({"time": time} | {n: np.interp(time / PERIOD, PHASES, x, period=1) for n, x in curves.items()})


def stride_of(frame):
    return GaitReference.from_csv(write(frame.to_csv(index=False)), MASS).stride


def crossed(frame, strides, first, last, share):
    """With a share of the other foot's force on this belt, or if that is negative, of this foot's on the other."""
    cycle = frame["time"] / PERIOD
    during = sum((cycle > stride + first) & (cycle < stride + last) for stride in strides)
    moved = during * share * frame["grf_intact" if share > 0 else "grf_prosthesis"]
    return frame.assign(
        grf_prosthesis=frame["grf_prosthesis"] + moved,
        grf_intact=frame["grf_intact"] - moved,
        ankle_torque=frame["ankle_torque"] - 0.15 * moved,
    )


@pytest.mark.parametrize(
    ("strides", "first", "last", "share"),
    [
        ([2, 4], 0.5, 0.95, 0.5),
        ([0, 1, 3, 4, 6, 7], 0.5, 0.76, 0.6),
        ([3], 0.5, 1.15, 1.0),
        ([3], 0.85, 1.15, 0.7),
        ([1, 5], 0.1, 0.6, -0.2),
        ([3], -0.1, 0.7, -1.0),
    ],
    ids=["through swing", "most strides", "whole step", "before heel strike", "partly off", "wholly off"],
)
def test_crossed_strides_are_left_out_and_counted(strides, first, last, share):
    clean = stride_of(walk(10.4))
    with pytest.warns(UserWarning, match="leaves out . of . strides"):
        found = stride_of(crossed(walk(10.4), strides, first, last, share))
    assert clean.left_out == 0 and len(strides) <= found.left_out <= len(strides) + 1
    assert found.torque == pytest.approx(clean.torque, abs=0.01) and found.load == pytest.approx(clean.load, abs=0.01)


def test_crossing_is_found_from_one_belt_and_a_walk_of_nothing_else_is_refused():
    with pytest.warns(UserWarning, match=r"2 of 6 strides, from 2\.2 s, 4\.4 s"):
        stride_of(crossed(walk(7.2), [2, 4], 0.5, 0.95, 0.5).drop(columns="grf_intact"))
    with pytest.raises(InputError, match=r"every stride.*other belt"):
        stride_of(crossed(walk(7.2), range(7), 0.5, 0.95, 0.5))


@pytest.mark.parametrize("speed", [0.4, 1.8, [(0, 0.6), (10, 0.9), (20, 1.2), (30, 1.5)]], ids=str)
def test_ordinary_variation_loses_no_stride(speed):
    with warnings.catch_warnings(action="error"):
        assert generate_walk(40.0, speed, person=3).reference().stride.left_out == 0


@pytest.mark.parametrize("seconds", [1.6, 1.35])
def test_one_whole_stride_is_enough(seconds):
    found = stride_of(walk(seconds))
    assert found.period == pytest.approx(PERIOD, abs=0.005) and found.torque == pytest.approx(STRIDE.torque, abs=0.03)


def test_less_than_a_stride_is_named_and_gaps_are_walked_around():
    with pytest.raises(InputError, match="two heel strikes"):
        stride_of(walk(1.1))
    assert stride_of(walk(6.0).drop([*range(170, 210), *range(250, 300)])).torque == pytest.approx(
        STRIDE.torque, abs=0.03
    )


def test_a_force_blank_in_swing_is_zero_and_the_walk_can_be_compared_on(capsys, monkeypatch):
    monkeypatch.setenv("ANKLE_MPC_INTERPRET", "1")  # quicker than compiling, for four seconds
    frame = crossed(walk(4.0, start=-0.02), [1], 0.5, 0.84, 0.5)
    force = frame["grf_prosthesis"].where(frame["grf_prosthesis"] > 20)
    outputs = {"LAnkleAngles": np.degrees(frame["ankle_angle"]), "LAnkleMoment": -1000 * frame["ankle_torque"] / MASS}
    points = {name: np.tile(x, (3, 1)).T for name, x in (outputs | {"LGroundReactionForce": force / MASS}).items()}
    kinds = {"POINT_ANGLES": ["LAnkleAngles"], "POINT_MOMENTS": ["LAnkleMoment"], "POINT_FORCES": [[*points][2]]}
    units = {"POINT_ANGLE_UNITS": "deg", "POINT_MOMENT_UNITS": "Nmm", "POINT_FORCE_UNITS": "N"}
    path = write_c3d("walk.c3d", points, PROCESSING_Bodymass=MASS, **kinds, **units)
    columns = """[columns]
        ankle_angle = "LAnkleAngles.X"
        ankle_torque = { column = "LAnkleMoment.X", sign = -1 }
        grf_prosthesis = "LGroundReactionForce.Z" """
    assert main(["import", path, "--map", mapped(columns), "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["grf_prosthesis"].to_numpy() == pytest.approx(force.fillna(0), abs=1e-3)
    assert main(["compare", "--gait", "out.csv", "--mass", "70", "--models", "analytical"]) == 0
    assert capsys.readouterr().err.count("warning: out.csv: the mean stride leaves out 1 of 3") == 1


def test_other_blanks_in_a_force_are_not_zero():
    frame = walk(6.0)
    swingless = frame.assign(grf_prosthesis=frame["grf_prosthesis"].where(frame["grf_prosthesis"] > 20))
    amid_stance, missed_step = range(150, 162), range(230, 330)
    (trial,) = import_trial(swingless.assign(grf_prosthesis=swingless["grf_prosthesis"].drop(amid_stance)))
    assert trial["grf_prosthesis"][amid_stance].min() > 0.7 * WEIGHT
    for source, lost in (swingless, missed_step), (frame, range(235, 325)):
        first, second = import_trial(source.assign(grf_prosthesis=source["grf_prosthesis"].drop(lost)))
        assert first.start + first.duration < 2.2 and second.start > 2.9


def test_a_stride_over_phase_keeps_its_shank_its_period_and_its_blank_swing():
    profile = pd.DataFrame(
        {
            "Gait phase (%)": 100 * PHASES,
            "Time": 1.3 * PHASES,
            "Ankle torque (Nm/kg)": STRIDE.torque,
            "GRF prosthesis (BW)": np.where(STRIDE.load > 0.01, STRIDE.load, np.nan),
            "Shank angle (deg)": np.degrees(1.1 * STRIDE.shank),
        }
    )
    found = stride_of(profile)
    assert np.ptp(found.shank) == pytest.approx(1.1 * np.ptp(STRIDE.shank), rel=0.02)
    assert found.period == pytest.approx(1.3) and found.load == pytest.approx(STRIDE.load, abs=0.03)


def test_a_mapped_walk_keeps_its_knee_for_the_shank():
    frame = walk(4.0)
    shank = np.interp(frame["time"] / PERIOD, PHASES, STRIDE.shank, period=1)
    frame = frame.assign(**{"hip": 0.3, "Knee angle (deg)": np.degrees(0.3 - shank)})
    (trial,) = import_trial(frame, map=mapped('[columns]\nhip_angle = "hip"'))
    assert GaitReference.from_trial(trial, MASS).stride.shank == pytest.approx(STRIDE.shank, abs=0.05)
