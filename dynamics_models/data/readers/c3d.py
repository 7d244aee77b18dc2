"""C3D files, through ezc3d, with the parts of the specification that it leaves to its callers."""

from pathlib import Path
from typing import Any

import numpy as np

from dynamics_models.data.readers.c3d_layout import BLOCK, WORD, Layout, read_layout
from dynamics_models.data.readers.c3d_parameters import Parameters
from dynamics_models.data.readers.force_plates import with_plates
from dynamics_models.data.readers.plug_in_gait import true_unit, usual_unit
from dynamics_models.data.readers.table import Column, Table
from dynamics_models.errors import InputError, require_extra
from dynamics_models.signals import Array

_FULL = WORD - 1  # a count that may stand for any larger one


def read_c3d(path: Path) -> list[Table]:
    """Points and model outputs as NAME.X, NAME.Y and NAME.Z; then the analog channels, and the force plates."""
    require_extra("ezc3d", "files")
    import ezc3d

    layout = read_layout(path)
    file = ezc3d.c3d(str(path))
    parameters = Parameters(file["parameters"])
    points, analogs = file["data"]["points"][:3], file["data"]["analogs"][0]
    samples = file["header"].header.nbAnalogByFrame() if len(analogs) else 0
    if len(analogs) * samples % WORD != layout.analog_values:
        raise InputError(
            f"{path}: its header has {layout.analog_values} analog values a frame, but ANALOG:USED, ANALOG:RATE and "
            f"POINT:RATE give {len(analogs) * samples}"
        )
    stored = _stored_analogs(analogs, parameters)
    first, frames = _span(path, file, layout, parameters, stored)
    point_rate, analog_rate = _rates(path, file, parameters, samples)
    mass = parameters.number("PROCESSING:BODYMASS") or None

    def table(columns: list[Column], each_frame: int, rate: float) -> Table:
        time = ((first - 1) * each_frame + np.arange(frames * each_frame)) / rate if rate else None
        return Table(str(path), columns, time, mass=mass)

    tables = []
    if points.shape[1]:
        tables.append(table(_points(points[:, :, :frames], parameters), 1, point_rate))
    if len(analogs):
        channels = _channels(analogs[:, : frames * samples], stored[:, : frames * samples], parameters)
        tables.append(table(with_plates(channels, parameters, samples), samples, analog_rate))
    return tables


def _rates(path: Path, file: Any, parameters: Parameters, samples: int) -> tuple[float, float]:
    """Of frames and of analog samples, Hz. A file with no points may state only the second."""
    point_rate, analog_rate = file["header"]["points"]["frame_rate"], parameters.number("ANALOG:RATE")
    if point_rate and samples and not np.isclose(analog_rate, point_rate * samples, rtol=1e-3):
        raise InputError(
            f"{path}: ANALOG:RATE is {analog_rate:g} Hz, but it has {samples} samples a frame at {point_rate:g} Hz"
        )
    return point_rate, point_rate * samples or analog_rate


def _span(path: Path, file: Any, layout: Layout, parameters: Parameters, stored: Array) -> tuple[int, int]:
    """The first frame's number and the count of frames.

    Past 16 bits they are in the TRIAL group or in POINT:LONG_FRAMES. Editors leave those stale when they crop a file,
    so they count only where the header is full or has wrapped around.
    """

    def extended(short: int, long: int) -> int:
        return long if long >= _FULL and short in (_FULL, long % WORD) else short

    start, end = (
        sum(int(word) % WORD * WORD**place for place, word in enumerate(parameters.values(key)[:2]))
        for key in ("TRIAL:ACTUAL_START_FIELD", "TRIAL:ACTUAL_END_FIELD")
    )
    long = int(parameters.number("POINT:LONG_FRAMES")) or end - start + 1
    first, frames = extended(layout.first, start), extended(layout.frames, long)
    points, header = file["data"]["points"], file["header"].header
    found = points.shape[2]
    frame_bytes = (4 * points.shape[1] + layout.analog_values) * (2 if parameters.number("POINT:SCALE") > 0 else 4)
    if frames == _FULL and long < _FULL:  # nothing says how many there are
        spare = path.stat().st_size - (header.dataStart() - 1) * BLOCK - found * frame_bytes
        if header.hasRotationalData() and found == _FULL and spare >= max(BLOCK, frame_bytes):
            raise InputError(f"{path} has a ROTATION group and no count of its frames past {_FULL:,}; export it anew")
        used = np.nan_to_num(points[:3]).any(axis=(0, 1)) | (abs(stored) > 1e-6).any(axis=0).reshape(found, -1).any(1)
        padding = min(int(np.argmax(used[::-1])), BLOCK // frame_bytes)  # zeros fill the file's last block
        frames = max(found - padding, _FULL)
    if found < frames:
        cause = "it is cut short" if found not in (_FULL, layout.frames) else "export it in shorter parts"
        raise InputError(f"{path} declares {frames:,} frames, but only {found:,} can be read; {cause}")
    return first, frames


def _points(points: Array, parameters: Parameters) -> list[Column]:
    labels = parameters.texts("POINT:LABELS", points.shape[1])
    kinds = {
        label: parameters.text(f"POINT:{kind}_UNITS")
        for kind in ("ANGLE", "FORCE", "MOMENT", "POWER")
        for label in parameters.texts(f"POINT:{kind}S")
    }
    makers = parameters.text("MANUFACTURER:COMPANY") + parameters.text("MANUFACTURER:SOFTWARE")
    length_unit, columns = parameters.text("POINT:UNITS"), []
    for label, xyz in zip(labels, points.swapaxes(0, 1)):
        unit = kinds.get(label) or usual_unit(label, length_unit) or length_unit
        unit = true_unit(label, unit, np.abs(xyz).max(axis=0), by_vicon="vicon" in makers.lower())
        columns += [Column(f"{label}.{axis}", cells, unit) for axis, cells in zip("XYZ", xyz)]
    return columns


def _scaling(parameters: Parameters, channels: int) -> tuple[Array, Array]:
    """Each channel's gain and offset, as columns."""
    scales, offsets = (np.array(parameters.values(f"ANALOG:{key}")[:channels])[:, None] for key in ("SCALE", "OFFSET"))
    return scales * parameters.number("ANALOG:GEN_SCALE"), offsets


def _stored_analogs(analogs: Array, parameters: Parameters) -> Array:
    """The numbers in the file. ezc3d takes them all as signed, and subtracts the offset's magnitude."""
    gains, offsets = _scaling(parameters, len(analogs))
    return np.asarray(analogs / np.where(gains == 0, 1.0, gains) + np.abs(offsets))


def _channels(analogs: Array, stored: Array, parameters: Parameters) -> list[Column]:
    gains, offsets = _scaling(parameters, len(analogs))
    stated = parameters.text("ANALOG:FORMAT").upper()
    integers = parameters.number("POINT:SCALE") > 0
    labels, units = (parameters.texts(f"ANALOG:{key}", len(analogs)) for key in ("LABELS", "UNITS"))
    columns = []
    for label, unit, cells, raw, (gain,), (offset,) in zip(labels, units, analogs, stored, gains, offsets):
        # Files from before ANALOG:FORMAT show a 16-bit unsigned converter by an offset near the middle of its range.
        if stated == "UNSIGNED" or (not stated and abs(offset) > WORD // 4):
            cells = ((np.round(raw) % WORD if integers else raw) - offset % WORD) * gain
        elif offset < 0:
            cells = (raw - offset) * gain
        columns.append(Column(label, cells, unit))
    return columns
