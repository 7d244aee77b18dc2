from pathlib import Path

import ezc3d
import h5py
import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from ankle_mpc_cli import main
from dynamics_models import InputError, import_trial, read_trial, read_trials, train
from dynamics_models.data.readers import formats
from mpc import GaitReference
from simulation import Run, generate_walk
from tests.recordings import ANGLE, FRAME, TIME, TORQUE, assert_clean, mapped, write

pytestmark = pytest.mark.usefixtures("folder")

MAPS = Path(__file__).parents[1] / "examples" / "maps"
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
BODY = CLEAN.partition("\n")[2]
DEGREES = FRAME.assign(time=1000 * TIME, ankle_angle=np.degrees(ANGLE)).to_csv(index=False, header=False)


RESAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "index": FRAME.to_csv(),
    "upper case": CLEAN.upper(),
    "title": "Subject 15, left leg\nMass,79.4,2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "comment header": "# " + CLEAN,
    "text column": FRAME.assign(note="level walking").to_csv(index=False),
    "repeated row": CLEAN + CLEAN.splitlines()[-1],
    "units in brackets": "Time [ms],Ankle Angle (deg),Ankle Torque (N·m)\n" + DEGREES,
    "units as suffixes": "time_ms,ankle_angle_deg,ankle_torque_Nm\n" + DEGREES,
    "row of units": "Time,AnkleAngle,AnkleTorque\nms,°,Nm\n" + DEGREES,
    "row of dashes": "time,ankle_angle,ankle_torque\n-,-,-\n" + BODY,
    "stacked headings": "Joint table,,\nTIME,ANKLE,\n,ANGLE,TORQUE\nMS,DEG,NM\n" + DEGREES,
    "words above the header": "Subject,Group A,\n" + CLEAN,
    "short row of units": "time,ankle_angle,ankle_torque\nms,deg\n" + DEGREES,
    "settings above the header": "Gain,1,1\nOffset,0,0\nSamples,200,200\nStep,0.01,0.01\n" + CLEAN,
    "stacked by pandas": ",ankle,ankle\n,angle,torque\ntime,,\n" + BODY,
    "units among others": "time,ankle_angle,ankle_torque,a,b,c,d\nms,deg,Nm,mm,V,m/s2,%\n" + DEGREES,
    "heading on two lines": 'Time (ms),"Ankle angle\n(deg)",Ankle torque\n' + DEGREES,
    "comment header and spaces": "# time (ms) ankle_angle (deg) ankle_torque\n" + DEGREES.replace(",", " "),
    "leading blank rows": CLEAN.replace("\n", "\n" + ",,\n" * 400 + "NaN,NaN,NaN\n", 1),
    "mostly text": FRAME.assign(a="x", b="y", c="z", d="w").to_csv(index=False),
    "dates": FRAME.assign(time=pd.date_range("2024-05-01", periods=200, freq="10ms")).to_csv(index=False),
    "times of day": FRAME.assign(time=[f"13:05:{t:05.2f}" for t in TIME]).to_csv(index=False),
    "opensim": "Coordinates\nnRows=200\ninDegrees=yes\nendheader\n"
    + FRAME.assign(ankle_angle=np.degrees(ANGLE)).to_csv(index=False, sep="\t"),
}


@pytest.mark.parametrize("kind", RESAVED)
def test_ordinary_resavings_read_alike(kind):
    assert_clean(read_trial(write(RESAVED[kind])))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("time,ankle_angle,ankle_torque\n" + DEGREES, "if it is in deg"),
        ("time,ankle_angle (deg),ankle_torque\n" + DEGREES, "time is in ms"),
        ("time,ankle_angle (V),ankle_torque\n" + BODY, "give its `scale`"),
        ("time,ankle_angle,ankle_torque (Nm/kg)\n" + BODY, "mass"),
        ("time,ankle_angle,Ankle Angle\n" + BODY, "could be any of"),
        ("frame,ankle_angle,ankle_torque\n" + BODY, "no column time"),
        (CLEAN.replace("\n1.5,", "\n1.5,oops"), "data row 151"),
        (CLEAN.replace("\n0.02,", "\npause,,\n0.02,"), "'pause' in data row 3"),
        (CLEAN.replace(f"1.5,{ANGLE[150]}", "1.5,").replace(",", " "), "line 152 has fewer cells"),
        ("time,ankle_angle,foot_contact\n" + BODY, "must lie from 0 to 1"),
        ("time,ankle_angle,shank_velocity\n" + BODY, "if it is in deg/s"),
        (CLEAN + BODY, "time runs backward"),
        (CLEAN + "2.0,0,0,0,0\n", "Expected 3 fields in line 202"),
        (
            FRAME[:120].to_csv(index=False) + FRAME[120:].drop(columns="ankle_angle").to_csv(index=False, header=False),
            "fewer cells",
        ),
    ],
    ids=lambda value: value[:18],
)
def test_what_cannot_be_read_safely_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_trial(write(text))


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read_trial(write(CLEAN))


def test_a_dataframe():
    assert_clean(read_trial(FRAME))
    assert_clean(read_trial(FRAME.set_index("time")))


def test_a_bare_matrix_with_sign_offset_unit_and_tare():
    np.savetxt("bare.txt", np.column_stack([90 - np.degrees(ANGLE), TORQUE / 2 + 3]))
    np.savetxt("unloaded.txt", np.tile([0.0, 3.0], (9, 1)))
    text = """source_rate = 100
        [columns]
        ankle_angle = { column = 0, unit = "deg", offset = 90, sign = -1 }
        ankle_torque = { column = 1, scale = 2, tare = "unloaded.txt" }"""
    assert_clean(*import_trial("bare.txt", map=mapped(text)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[columns]\nankle_angle = { column = "ankle_angle", units = "deg" }', "units: unknown key"),
        ('[columns]\nhip_angle = "hip"', "no column hip"),
        ('[columns]\nankle_angle = { column = "ankle_angle", unit = "deg" }', "but the map says deg"),
        ('[columns]\nankle_torque = "output_torque"', "computed from the motor current"),
        ('[columns]\nhip_angle = { column = ["time", "ankle_angle"] }', "could be any of"),
        ('[columns]\nhip_angle = { sum = ["ankle_angle", "knee"] }', "no column knee"),
        ("", "is empty"),
        ("[columns]\nrate = 100", "must stand above"),
        ('current = "estimated"', "commanded"),
    ],
)
def test_a_bad_map_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        import_trial(write("time,ankle_angle (rad),output_torque\n" + BODY), map=mapped(text))


UNTIMED = FRAME.drop(columns="time")
BY_POSITION = "source_rate = 100\n[columns]\nankle_angle = 0\nankle_torque = 1"


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("blank", ["", "NaN"])
def test_blank_rows_keep_their_time_in_a_file_with_no_time_column(blank, header):
    text = (
        UNTIMED.drop([0, 1, 2, 3, 4, 50, 51, 52]).reindex(FRAME.index).to_csv(index=False, header=header, na_rep=blank)
    )
    (trial,) = import_trial(write(text), map=mapped(BY_POSITION))
    assert (trial.start, len(trial)) == (pytest.approx(0.05), 195)
    assert trial["ankle_angle"] == pytest.approx(ANGLE[5:], abs=2e-3)


def test_empty_lines_in_a_file_with_no_time_column():
    lines = UNTIMED.to_csv(index=False).splitlines()
    assert_clean(*import_trial(write("\n\n".join(lines)), map=mapped(BY_POSITION)))
    with pytest.raises(InputError, match="line 51 is empty"):
        import_trial(write("\n".join([*lines[:50], "", *lines[50:]])), map=mapped(BY_POSITION))
    single = "\n".join(["ankle_angle", *map(str, ANGLE[:50]), "", *map(str, ANGLE[51:])])
    (trial,) = import_trial(write(single), map=mapped("source_rate = 100"))
    assert trial["ankle_angle"] == pytest.approx(ANGLE, abs=1e-3)


def test_numbers_for_headings_are_no_data():
    assert_clean(*import_trial(write(pd.DataFrame(UNTIMED.to_numpy()).to_csv(index=False)), map=mapped(BY_POSITION)))


def test_a_signal_that_starts_late_does_not_hide_the_header():
    late = "".join(f"{k / 100},,NaN\n" for k in range(-400, 0))
    assert_clean(*import_trial(write(CLEAN.replace("\n", "\n" + late, 1))))


def test_stacked_headings_tell_joints_apart():
    body = FRAME.assign(a=1.0, b=np.degrees(2 * ANGLE), c=2.0)[["time", "ankle_angle", "a", "b", "c"]]
    head = "Joint table,,,,\nTIME,ANKLE,,KNEE,\n,ANGLE,SPEED,ANGLE,SPEED\nS,RAD,R/S,DEG,R/S\n"
    path = write(head + body.to_csv(index=False, header=False))
    (trial,) = import_trial(path, map=mapped('[columns]\nankle_angle = "ANKLE.ANGLE"'))
    assert trial["ankle_angle"] == pytest.approx(ANGLE) and trial["knee_angle"] == pytest.approx(2 * ANGLE)
    with pytest.raises(InputError, match=r"'ANKLE\.ANGLE', 'KNEE\.ANGLE'"):
        import_trial(path, map=mapped('[columns]\nankle_angle = "ANGLE"'))


def test_gait_sensors_are_converted_and_their_jumps_stay_sharp():
    phase = (TIME + 0.003) / 0.7 % 1
    sensors = {"Shank angle (deg)": 30 * TIME, "Shank velocity (deg/s)": 30.0, "Gait phase (%)": 100 * phase}
    path = write(FRAME.assign(**sensors, foot_contact=phase < 0.6).to_csv(index=False))
    (trial,) = import_trial(path, map=mapped('rate = 130\n[columns]\nankle_angle = "ankle_angle"'))
    assert trial["shank_angle"] == pytest.approx(np.radians(30) * trial["time"])
    assert trial["shank_velocity"] == pytest.approx(np.radians(30)) and set(trial["foot_contact"]) == {0, 1}
    error = (trial["gait_phase"] - (trial["time"] + 0.003) / 0.7 + 0.5) % 1 - 0.5
    assert np.abs(error).max() < 0.015 and np.median(np.abs(error)) < 1e-9


def test_a_recording_with_no_torque_is_opened_and_plotted():
    log = FRAME.assign(ankle_torque=np.nan, motor_current=1.0, target_torque=TORQUE, target_angle=0.0, status=0)
    path = write(log.to_csv(index=False))
    assert "ankle_torque" not in read_trial(path)
    run = Run.from_csv(path, None)
    assert run.plot("ankle_angle").lines[0].get_ydata() == pytest.approx(np.degrees(ANGLE))
    assert run.plot().lines[1].get_ydata() == pytest.approx(TORQUE) and "motor_current" in repr(run)
    with pytest.raises(InputError, match="no column ankle_torque"):
        Run(run.log.with_signals(**{name: np.tile(x, 2) for name, x in run.log.signals.items()}), None).to_dict()


def test_matlab_files():
    savemat("named.mat", {"data": {"time": TIME, "ankle_angle": ANGLE, "ankle_torque": TORQUE}, "mass": 80})
    assert_clean(read_trial("named.mat"))
    savemat("bare.mat", {"log": FRAME.to_numpy()})
    assert_clean(*import_trial("bare.mat", map=mapped('[columns]\ntime = 0\nankle_angle = 1\nankle_torque = "log.2"')))
    with h5py.File("new.mat", "w", userblock_size=512) as file:
        file.update({name: FRAME[name].to_numpy()[None] for name in FRAME})
    with Path("new.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_clean(read_trial("new.mat"))


def test_tdms_with_two_rates():
    with TdmsWriter("run.tdms") as writer:
        writer.write_segment([
            ChannelObject("Encoder", "Ankle Angle", np.degrees(ANGLE), {"unit_string": "deg", "wf_increment": 0.01}),
            ChannelObject("Cell", "Ankle Torque", np.repeat(TORQUE, 5), {"unit_string": "Nm", "wf_increment": 0.002}),
        ])  # fmt: skip
    assert_clean(read_trial("run.tdms"))


@pytest.mark.parametrize("name", ["cut.mat", "cut.tdms", "cut.c3d"])
def test_damaged_binary_files(name):
    with pytest.raises(InputError):
        read_trial(write("not what its name says " * 40, name))


def test_a_visual3d_export():
    head = "\twalk.c3d\twalk.c3d\n\tAngle\tMoment\n\tLINK_MODEL_BASED\tLINK_MODEL_BASED\n\tORIGINAL\tORIGINAL\nITEM\tX\tX\n"
    body = FRAME.assign(time=np.arange(200) + 1, ankle_torque=TORQUE / 80).to_csv(index=False, header=False, sep="\t")
    text = 'source_rate = 100\nmass = 80\n[columns]\nankle_angle = "Angle.X"\nankle_torque = { column = "Moment.X", unit = "Nm/kg" }'
    assert_clean(*import_trial(write(head + body, "v3d.txt"), map=mapped(text)))


def test_a_vicon_export_with_two_blocks():
    devices = "".join(f"{k // 10 + 1},{k % 10},{-k / 2}\n" for k in range(2000))
    outputs = "".join(f"{k + 1},0,{np.degrees(angle)},0\n" for k, angle in enumerate(ANGLE))
    text = f"Devices\n1000\n,,Plate - Force\nFrame,Sub Frame,Fz\n,,N\n{devices}\nModel Outputs\n100\n,,S:LAnkleAngles,\nFrame,Sub Frame,X,Y\n,,deg,deg\n{outputs}"
    columns = '[columns]\nankle_angle = "LAnkleAngles.X"\ngrf_prosthesis = { column = "Plate - Force.Fz", sign = -1 }'
    (trial,) = import_trial(write(text), map=mapped(columns))
    assert trial["ankle_angle"] == pytest.approx(ANGLE) and trial["grf_prosthesis"] == pytest.approx(500 * TIME)


def test_a_vicon_export_whose_moment_is_per_kg_without_saying_so():
    rows = "".join(f"{k + 1},0,{np.degrees(q)},{-1000 * m / 70}\n" for k, (q, m) in enumerate(zip(ANGLE, TORQUE)))
    path = write(f"Model Outputs\n100\n,,S:LAnkleAngles,S:LAnkleMoment\nFrame,Sub Frame,X,X\n,,deg,N.mm\n{rows}")
    columns = '[columns]\nankle_angle = "LAnkleAngles.X"\nankle_torque = { column = "LAnkleMoment.X", sign = -1 }'
    assert_clean(*import_trial(path, map=mapped(columns), mass=70))


def test_an_opensourceleg_log_with_a_failed_read():
    rows = [f"{1.8e9 + t},{'ERROR' if k == 50 else angle},{1000 * t}" for k, (t, angle) in enumerate(zip(TIME, ANGLE))]
    text = '[columns]\ntime = "Time"\nankle_angle = "ankle.output_position"\nmotor_current = { column = "ankle.motor_current", unit = "mA" }'
    (trial,) = import_trial(
        write("\n".join(["Time,ankle.output_position,ankle.motor_current", *rows])), map=mapped(text)
    )
    assert trial["ankle_angle"] == pytest.approx(ANGLE, abs=1e-3) and trial["motor_current"] == pytest.approx(TIME)
    assert trial.start == 0


def test_a_measured_current_tells_of_the_command_before_it():
    (trial,) = import_trial(FRAME.assign(motor_current=np.arange(200.0)), map=mapped('current = "measured"'))
    assert trial["motor_current"][:-1] == pytest.approx(np.arange(1, 200))


def test_torque_from_a_load_cell_or_a_spring():
    frame = FRAME.drop(columns="ankle_torque").assign(m=TORQUE - 0.2 * 30, f=30.0, rotor=(ANGLE + TORQUE / 500) * 40)
    assert_clean(
        *import_trial(frame, map=mapped('[columns]\ncell_moment = "m"\ncell_shear = "f"\n[load_cell]\nheight = 0.2'))
    )
    assert_clean(
        *import_trial(
            frame, map=mapped('[columns]\nmotor_angle = "rotor"\n[series_spring]\nstiffness = 500\nratio = 40')
        )
    )


def test_a_label_made_from_the_current_is_refused(logs):
    with pytest.raises(InputError, match="computed from the motor current"):
        train(logs[0].with_signals(ankle_torque=10.5 * np.roll(logs[0]["motor_current"], 1)), "analytical")


def test_short_gaps_are_filled_and_long_ones_split_for_good(capsys):
    frame = FRAME.copy()
    frame.loc[[20, 21, *range(100, 108)], "ankle_angle"] = np.nan
    assert (
        main(["import", write(frame.to_csv(index=False)), "--map", mapped("max_gap = 0.05"), "--out", "out.csv"]) == 0
    )
    first, second = read_trials("out.csv")
    assert (len(first), second.start, len(second)) == (100, pytest.approx(1.08), 92) and Path("out.png").is_file()
    assert first["ankle_angle"] == pytest.approx(ANGLE[:100], abs=1e-3)
    with pytest.raises(InputError, match="gap"):
        read_trial("out.csv")


def two_clocks(walk, drift=0.0):
    record = walk.record.to_dataframe()
    own = np.arange(0, walk.duration - 12, 1 / 250)
    device = {
        name: np.interp(7.013 + own * (1 + drift), record["time"], record[name])
        for name in ("ankle_angle", "grf_prosthesis")
    }
    device["grf_prosthesis"] = -0.9 * device["grf_prosthesis"] + np.random.default_rng(0).normal(0, 5, len(own))
    return record.drop(columns="ankle_angle"), pd.DataFrame({"time": 500 + own, **device})


@pytest.mark.parametrize(("seconds", "drift"), [(40, 0.0), (600, 2e-4)])
def test_clocks_are_aligned_on_a_shared_signal(seconds, drift):
    walk = generate_walk(seconds)
    (trial,) = import_trial(*two_clocks(walk, drift), map=mapped('align = "grf_prosthesis"'))
    assert (trial.start, trial.duration) == pytest.approx((7.013, (seconds - 12) * (1 + drift)), abs=0.02)
    assert trial["ankle_angle"] == pytest.approx(
        np.interp(trial["time"], walk.record["time"], walk.record["ankle_angle"]), abs=0.006
    )


def test_periodic_motion_is_ambiguous_and_unaligned_clocks_are_noticed():
    files = two_clocks(generate_walk(40, variation=0))
    with pytest.raises(InputError, match="ambiguous"):
        import_trial(*files, map=mapped('align = "grf_prosthesis"'))
    with pytest.raises(InputError, match="align"):
        import_trial(*files)


def test_a_reference_from_a_profile_over_phase(reference):
    stride = reference.stride
    profile = pd.DataFrame({"Gait cycle (%)": np.arange(100), "Ankle torque (Nm/kg)": stride.torque[::2]})
    assert GaitReference.from_csv(write(profile.to_csv(index=False)), mass=70).stride.torque == pytest.approx(
        stride.torque, abs=0.04
    )


@pytest.mark.parametrize(
    ("files", "map_name", "answer"), [("moore-csv", "moore", "moore_pre"), ("wang-opensim", "opensim", "wang_slow")]
)
def test_lab_files_give_the_known_walks(shared, files, map_name, answer):
    (trial,) = import_trial(*(shared / "lab-files" / files).iterdir(), map=MAPS / f"{map_name}.toml")
    known = pd.read_csv(shared / "gait" / f"{answer}.csv")
    first = round((known["time"][0] - trial.start) * 100)
    for name in known:
        assert trial[name][first : first + len(known)] == pytest.approx(known[name], abs=2e-5)


def test_a_real_c3d_file_reads_as_ezc3d_reads_it(shared):
    path = shared / "lab-files" / "c3d" / "test_small.c3d"
    raw = ezc3d.c3d(str(path))
    labels = raw["parameters"]["POINT"]["LABELS"]["value"]
    angle, moment = (raw["data"]["points"][0, labels.index(name)] for name in ("LAnkleAngles", "LAnkleMoment"))
    for trial in import_trial(path, map=MAPS / "plug_in_gait.toml"):
        rows = np.round(trial["time"] * 100).astype(int) - 248
        assert trial["ankle_angle"] == pytest.approx(np.radians(angle[rows]))
        assert trial["ankle_torque"] == pytest.approx(-moment[rows] * 63.6 / 1000)
    (forces,) = import_trial(path, map=mapped('[columns]\ngrf_prosthesis = "Force.Fz1"'))
    assert forces.rate == 1000 and forces["grf_prosthesis"] == pytest.approx(raw["data"]["analogs"][0, 2])


def test_a_real_vicon_export(shared):
    (trial,) = import_trial(
        shared / "lab-files" / "vicon" / "Movement_trial.csv", map=MAPS / "plug_in_gait.toml", mass=70
    )
    assert trial.rate == 120 and trial["ankle_torque"].min() / 70 == pytest.approx(-1.636, abs=5e-4)
