"""C3D files: force plates, analog scaling, units, text and long files."""

import ezc3d
import numpy as np
import pytest

from dynamics_models import ColumnMap, InputError, import_trial
from dynamics_models.data.readers.column_map import Entry
from tests.c3d_files import write_c3d

pytestmark = pytest.mark.usefixtures("folder")

RAMP = np.arange(100.0)
STEP = 800 * np.sin(np.pi * np.clip(RAMP - 20, 0, 60) / 60)
LEVEL = np.array([[200.0, -300, 0], [-200, -300, 0], [-200, 300, 0], [200, 300, 0]]).T
SIX = ("Fx1", "Fy1", "Fz1", "Mx1", "My1", "Mz1")
EIGHT = ("x12", "x34", "y14", "y23", "z1", "z2", "z3", "z4")
MATRIX = np.diag([2.5, 2.5, 10, 1000, 1000, 500]) + 0.1 * np.tri(6, k=-1)
PLUG_IN_GAIT = {"POINT_MOMENTS": ["LAnkleMoment"], "POINT_MOMENT_UNITS": "Nmm"}


def read(path, column, signal="grf_prosthesis", mass=None, **entry):
    (trial,) = import_trial(path, map=ColumnMap({signal: Entry(column, **entry)}), mass=mass)
    return trial


def force(path, column, **entry):
    return read(path, column, **entry)["grf_prosthesis"]


def plate(kind, channels, corners=LEVEL, **changes):
    parameters = {
        "FORCE_PLATFORM_USED": 1,
        "FORCE_PLATFORM_TYPE": [kind],
        "FORCE_PLATFORM_CHANNEL": 1 + np.arange(len(channels))[:, None],
        "FORCE_PLATFORM_ORIGIN": np.zeros((3, 1)),
        "FORCE_PLATFORM_CORNERS": corners[:, :, None],
    }
    return write_c3d("plate.c3d", analogs=channels, **parameters | changes)


def pushed(fz):
    return dict.fromkeys(SIX, 0 * fz) | {"Fz1": -fz}


def along_x(values):
    return np.column_stack([values, 0 * values, 0 * values])


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_a_plates_force_is_what_ezc3d_computes(kind):
    channels = dict(zip(EIGHT if kind == 3 else SIX, np.random.default_rng(0).normal(0, 30, (8, 100))))
    turned = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]) @ LEVEL
    path = plate(kind, channels, turned, FORCE_PLATFORM_CAL_MATRIX=MATRIX[:, :, None])
    known = ezc3d.c3d(path, extract_forceplat_data=True)["data"]["platform"][0]["force"]
    for name, expected in zip(("Plate1.X", "Plate1.Y", "Plate1.Z", "Plate1"), known[[0, 1, 2, 2]]):
        assert force(path, name) == pytest.approx(expected, abs=1e-3)


def test_a_plate_is_upward_in_a_lab_whose_vertical_is_y():
    upright = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) @ LEVEL
    assert force(plate(2, pushed(STEP), upright), "plate 1") == pytest.approx(STEP, abs=1e-3)


def test_a_type_4_channel_is_calibrated_once():
    path = plate(4, pushed(STEP / 10), FORCE_PLATFORM_CAL_MATRIX=MATRIX[:, :, None], ANALOG_UNITS=["V"] * 6)
    assert force(path, "Fz1", sign=-1) == pytest.approx(STEP, abs=1e-3)
    assert force(path, "Fz1", sign=-1, scale=10) == pytest.approx(STEP, abs=1e-3)


def test_a_type_3_plate_is_never_read_from_one_corner():
    path = plate(3, dict(zip(EIGHT, np.outer([0, 0, 0, 0, -220, -180, -210, -190], np.ones(50)))))
    assert force(path, "Plate1") == pytest.approx(800)
    assert force(path, "", sum=EIGHT[4:], sign=-1) == pytest.approx(800)
    for column, cause in (EIGHT[4:], "could be any of"), ("z1", "one sensor of a type 3"):
        with pytest.raises(InputError, match=f"{cause}.*Plate1"):
            force(path, column, sign=-1)


@pytest.mark.parametrize("column", ["Fz1", "Plate1"])
@pytest.mark.parametrize(("kind", "cause"), [(4, "CAL_MATRIX is missing"), (6, "TYPE 6")])
def test_a_plate_that_cannot_be_calibrated_is_named(kind, cause, column):
    with pytest.raises(InputError, match=cause):
        force(plate(kind, pushed(STEP)), column)


def test_baseline_frames_count_only_if_the_plate_is_unloaded_in_them():
    assert force(plate(2, pushed(STEP + 25), FORCE_PLATFORM_ZERO=[1, 10]), "Plate1") == pytest.approx(STEP, abs=1e-3)
    for loaded in np.roll(STEP, -17), np.roll(STEP, -45), 700 + 0 * STEP:
        assert force(plate(2, pushed(loaded), FORCE_PLATFORM_ZERO=[1, 10]), "Plate1") == pytest.approx(loaded, abs=1e-3)


def test_a_file_with_no_points_takes_its_analog_rate():
    trial = read(write_c3d("a.c3d", analogs={"Fz": 2.0 * np.arange(300)}, rate=60.0, samples=10, POINT_RATE=0.0), "Fz")
    assert (len(trial), trial.rate, trial["grf_prosthesis"][-1]) == (300, 600, 598)


@pytest.mark.parametrize("scale", [-1.0, 1.0], ids=["floats", "integers"])
@pytest.mark.parametrize(
    ("offset", "form"), [(2048, None), (-10, "SIGNED"), (32768, "UNSIGNED"), (33000, "UNSIGNED"), (32767, None)]
)
def test_analog_offsets_and_unsigned_values(offset, form, scale):
    scaling = {"ANALOG_OFFSET": [offset], "ANALOG_SCALE": [0.5], "ANALOG_GEN_SCALE": 4.0, "ANALOG_FORMAT": form}
    path = write_c3d("a.c3d", analogs={"Fz": RAMP - 50 + offset}, scale=scale, **scaling)
    assert force(path, "Fz") == pytest.approx(2 * (RAMP - 50))


def test_lists_past_255_and_text_in_latin_1():
    channels = {f"c{index}": RAMP for index in range(299)} | {"Cheville é": RAMP}
    path = write_c3d("a.c3d", analogs=channels, ANALOG_UNITS=["V"] * 299 + ["°"])
    assert read(path, "Cheville é", "ankle_angle")["ankle_angle"] == pytest.approx(np.radians(RAMP))
    points = {f"p{index}": along_x(RAMP[:5] + index / 100) for index in range(520)}
    path = write_c3d("p.c3d", points, POINT_ANGLES=["p519"], POINT_ANGLE_UNITS="deg")
    assert read(path, "p519.X", "ankle_angle")["ankle_angle"] == pytest.approx(np.radians(RAMP[:5] + 5.19))


@pytest.mark.parametrize(
    ("stated", "mass"),
    [
        (PLUG_IN_GAIT | {"MANUFACTURER_SOFTWARE": "Vicon Nexus"}, 70),
        (PLUG_IN_GAIT | {"PROCESSING_BODYMASS": 70.0}, None),
        ({"POINT_UNITS": None}, 70),
    ],
)
def test_plug_in_gait_moments_are_per_kg_whoever_saved_them(stated, mass):
    path = write_c3d("a.c3d", {"LAnkleMoment": along_x(15 * RAMP)}, **stated)
    assert read(path, "LAnkleMoment.X", "ankle_torque", mass)["ankle_torque"] == pytest.approx(1.05 * RAMP)


def test_per_kg_needs_a_mass_and_a_whole_moment_does_not():
    with pytest.raises(InputError, match="mass"):
        read(write_c3d("a.c3d", {"LAnkleMoment": along_x(15 * RAMP)}, **PLUG_IN_GAIT), "LAnkleMoment.X", "ankle_torque")
    path = write_c3d("a.c3d", {"LAnkleMoment": along_x(1000 * RAMP)}, **PLUG_IN_GAIT)
    assert read(path, "LAnkleMoment.X", "ankle_torque", 70)["ankle_torque"] == pytest.approx(RAMP)


@pytest.mark.parametrize(
    "count",
    [
        {},
        {"POINT_LONG_FRAMES": 70000.0},
        {"TRIAL_ACTUAL_START_FIELD": [1, 0], "TRIAL_ACTUAL_END_FIELD": [70000 - 2**16, 1]},
    ],
    ids=["unstated", "long frames", "trial"],
)
def test_a_long_file_is_read_to_its_last_frame_and_no_further(count):
    assert force(write_c3d("a.c3d", analogs={"Fz": np.arange(70000.0)}, **count), "Fz")[-2:].tolist() == [69998, 69999]


def test_a_late_start_counts_and_a_stale_one_does_not():
    late = {"TRIAL_ACTUAL_START_FIELD": [70001 - 2**16, 1], "TRIAL_ACTUAL_END_FIELD": [70100 - 2**16, 1]}
    assert read(write_c3d("a.c3d", analogs={"Fz": RAMP}, first=70001, **late), "Fz").start == pytest.approx(700)
    assert read(write_c3d("a.c3d", analogs={"Fz": RAMP}, first=11, **late), "Fz").start == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ANALOG_SCALE": None}, "ANALOG:SCALE has 0 values"),
        ({"ANALOG_RATE": 500.0}, "ANALOG:RATE"),
        ({"ANALOG_RATE": 1080.0}, "ANALOG:RATE is 1080"),
        ({"POINT_FRAMES": 500}, "declares 500 frames.*cut short"),
        ({"POINT_FRAMES": 10, "POINT_LONG_FRAMES": 2.0**16 + 10}, "declares 65,546 frames"),
    ],
)
def test_a_file_that_contradicts_itself_is_named(changes, cause):
    with pytest.raises(InputError, match=cause):
        force(write_c3d("a.c3d", analogs={"Fz": np.ones(100)}, samples=10, **changes), "Fz")


def test_a_file_cut_within_its_parameters_is_refused(tmp_path):
    path = tmp_path / write_c3d("a.c3d", analogs={f"channel {index}": RAMP for index in range(200)})
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut short"):
        force(path, "channel 1")


def test_a_long_file_that_ezc3d_stops_reading_is_refused():
    rotations = {"ROTATION_USED": 0, "ROTATION_DATA_START": 1, "ROTATION_RATIO": 0}
    with pytest.raises(InputError, match="ROTATION"):
        force(write_c3d("a.c3d", analogs={"Fz": np.ones(70000)}, **rotations), "Fz")


def test_what_ezc3d_writes_is_read():
    file = ezc3d.c3d(write_c3d("a.c3d", {"heel": along_x(RAMP)}, {"Fz": np.repeat(STEP, 5)}, samples=5))
    file.write("b.c3d")
    assert force("b.c3d", "Fz") == pytest.approx(np.repeat(STEP, 5), abs=1e-3)
