"""TDMS, MATLAB, Excel and Parquet files."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from dynamics_models import InputError, import_trial, read_trial
from dynamics_models.data.readers import table
from tests.recordings import ANGLE, FRAME, TIME, TORQUE, assert_clean, mapped, write

pytestmark = pytest.mark.usefixtures("folder")

NOON = np.datetime64("2024-05-01T12:00:00", "us")
HALF = np.timedelta64(500, "ms")


def tdms(name, **channels):
    with TdmsWriter(name) as writer:
        writer.write_segment([ChannelObject("Rig", key, *each) for key, each in channels.items()])
    return name


@pytest.mark.parametrize("apart", [False, True], ids=["one file", "two files"])
@pytest.mark.parametrize("start", [NOON, np.datetime64("1904-01-01", "us")], ids=["dated", "relative"])
def test_tdms_channels_keep_their_start_times(start, apart):
    current = {"motor_current": (5.0 * (TIME >= 1), {"wf_increment": 0.01, "wf_start_time": start})}
    torque = {"ankle_torque": (40.0 * (TIME >= 0.5), {"wf_increment": 0.01, "wf_start_time": start + HALF})}
    files = [tdms("b.tdms", **torque), tdms("a.tdms", **current)] if apart else [tdms("a.tdms", **current, **torque)]
    (trial,) = import_trial(*files)
    assert (trial.start, trial.duration) == pytest.approx((0.5, 1.5))
    assert trial["ankle_torque"] == pytest.approx(8 * trial["motor_current"])
    assert trial["time"][trial["ankle_torque"].argmax()] == pytest.approx(1.0)


def test_tdms_scales_time_units_and_stamps():
    linear = {"NI_Scale[0]_Linear_Slope": 2.0, "NI_Scale[0]_Linear_Y_Intercept": 1.0}
    timing = {"wf_increment": 10.0, "wf_xunit_string": "ms"}
    scaled = (TORQUE - 1) / 2, timing | linear | {"NI_Scale[0]_Scale_Type": "Linear"}
    assert_clean(read_trial(tdms("a.tdms", ankle_angle=(ANGLE, timing), ankle_torque=scaled)))
    stamps = NOON + np.arange(200) * np.timedelta64(10, "ms")
    assert_clean(read_trial(tdms("b.tdms", Time=(stamps,), ankle_angle=(ANGLE,), ankle_torque=(TORQUE,))))


@pytest.mark.parametrize(
    ("properties", "cause"),
    [({"NI_Scale[0]_Scale_Type": "Reciprocal"}, "Reciprocal"), ({"wf_xunit_string": "Hz"}, "Hz")],
)
def test_tdms_properties_that_cannot_be_honoured_are_named(properties, cause):
    path = tdms("a.tdms", ankle_torque=(TORQUE, {"wf_increment": 0.01} | properties))
    with pytest.raises(InputError, match=cause):
        import_trial(path, map=mapped("source_rate = 100"))


def classed(node, kind):
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


def save_structs(version, elements):
    """A struct array `log`, as MATLAB saves one."""
    if version == 5:
        savemat("log.mat", {"log": np.array([(*each.values(),) for each in elements], [(k, "O") for k in elements[0]])})
        return "log.mat"
    with h5py.File("log.mat", "w", userblock_size=512) as file:
        log, store = classed(file.create_group("log"), "struct"), file.create_group("#refs#")
        for key in elements[0]:
            references = log.create_dataset(key, (len(elements), 1), h5py.ref_dtype)
            for index, each in enumerate(elements):
                is_text = isinstance(each[key], str)
                values = np.array([*map(ord, each[key])], "u2") if is_text else each[key]
                stored = store.create_dataset(f"{key}{index}", data=np.atleast_2d(values))
                references[index, 0] = classed(stored, "char" if is_text else "double").ref
        classed(file.create_dataset("results", data=np.ones((1, 6), "u4")), "table")
    with Path("log.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "log.mat"


@pytest.mark.parametrize("version", [5, 7.3])
def test_matlab_struct_arrays(version):
    second = {name: FRAME[name].to_numpy() for name in FRAME} | {"note": "x" * 300}
    path = save_structs(version, [{name: values[:50] for name, values in second.items()}, second])
    assert_clean(*import_trial(path, map=mapped("[columns]\n" + "".join(f'{n} = "log.1.{n}"\n' for n in FRAME))))
    short = read_trial(save_structs(version, FRAME[:20].to_dict("records")))  # an element for each sample
    assert short["ankle_torque"] == pytest.approx(TORQUE[:20])


def test_matlab_cells_are_read_and_objects_are_named():
    cells = np.empty(2, object)
    cells[:] = [np.ones(3), FRAME.to_numpy()]
    savemat("cells.mat", {"runs": cells})
    columns = "".join(f'{name} = "runs.1.{index}"\n' for index, name in enumerate(FRAME))
    assert_clean(*import_trial("cells.mat", map=mapped(f"[columns]\n{columns}")))
    with pytest.raises(InputError, match="results could not be read; save tables"):
        read_trial(save_structs(7.3, [{"mass": 80.0}]))


def test_a_workbook_with_a_title_merged_headings_and_other_sheets():
    rows = [
        ["Subject 3", None, None],
        [None] * 3,
        ["Time", "Ankle", None],
        [None, "Angle", "Torque"],
        ["s", "deg", "Nm"],
    ]
    rows += FRAME.assign(ankle_angle=np.degrees(ANGLE)).to_numpy().tolist()
    with pd.ExcelWriter("walk.xlsx") as writer:
        pd.DataFrame([["Read me first"]]).to_excel(writer, sheet_name="Notes", header=False, index=False)
        pd.DataFrame().to_excel(writer, sheet_name="Empty")
        pd.DataFrame(rows).to_excel(writer, sheet_name="Walk", header=False, index=False)
    assert_clean(read_trial("walk.xlsx"))


def test_two_sheets_with_one_signal_need_a_choice():
    with pd.ExcelWriter("walk.xlsx") as writer:
        FRAME[:9].to_excel(writer, sheet_name="Slow")
        FRAME.to_excel(writer, sheet_name="Fast")
    with pytest.raises(InputError, match=r"Slow.*Fast.*sheet"):
        read_trial("walk.xlsx")
    entries = "".join(f'{name} = {{ column = "{name}", file = "fast" }}\n' for name in ("ankle_angle", "ankle_torque"))
    assert_clean(*import_trial("walk.xlsx", map=mapped(f"[columns]\n{entries}")))


def test_parquet_with_plain_nullable_and_dated_columns():
    dated = FRAME.drop(columns="time").set_index(pd.date_range("2024-05-01", periods=200, freq="10ms", tz="CET"))
    for frame in FRAME, FRAME.convert_dtypes().set_index("time"), dated:
        frame.to_parquet("walk.parquet")
        assert_clean(read_trial("walk.parquet"))


def test_compressed_files_are_refused_by_their_declared_size(monkeypatch):
    FRAME.to_parquet("a.parquet")
    FRAME.to_excel("a.xlsx")
    savemat("a.mat", {"log": FRAME.to_numpy()}, do_compression=True)
    monkeypatch.setattr(table, "MAX_CELLS", 500)
    for name in "a.parquet", "a.xlsx", "a.mat", save_structs(7.3, [{"time": TIME}]):
        with pytest.raises(InputError, match="limit"):
            read_trial(name)


@pytest.mark.parametrize("name", ["cut.xlsx", "cut.xls", "cut.parquet"])
def test_damaged_files(name):
    with pytest.raises(InputError, match="cannot be read as"):
        read_trial(write("not what its name says " * 40, name))
