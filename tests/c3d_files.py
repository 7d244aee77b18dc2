"""Writing C3D files byte by byte, since ezc3d's writer avoids the very forms that other software saves."""

import struct
from pathlib import Path

import numpy as np

BLOCK = 512


def write_c3d(name, points=None, analogs=None, rate=100.0, samples=1, scale=-1.0, first=1, **changes):
    """Save points of shape (frames, 3) and channels of `samples` values a frame, both by label, as they are stored.

    A positive `scale` makes an integer file. `changes` are parameters, as in POINT_UNITS="m"; None removes one.
    """
    points, analogs = points or {}, analogs or {}
    frames = len(next(iter(points.values()))) if points else len(next(iter(analogs.values()))) // samples
    parameters = {
        "POINT_USED": len(points),
        "POINT_FRAMES": min(frames, 0xFFFF),
        "POINT_SCALE": scale,
        "POINT_RATE": rate,
        "POINT_LABELS": list(points),
        "POINT_UNITS": "mm",
        "ANALOG_USED": len(analogs),
        "ANALOG_RATE": rate * samples,
        "ANALOG_GEN_SCALE": 1.0,
        "ANALOG_LABELS": list(analogs),
        "ANALOG_SCALE": [1.0] * len(analogs),
        "ANALOG_OFFSET": [0] * len(analogs),
        "ANALOG_UNITS": ["N"] * len(analogs),
    } | changes
    section = _section({key: value for key, value in parameters.items() if value is not None})
    last, start = min(first + frames - 1, 0xFFFF), 2 + len(section) // BLOCK
    words = len(points), len(analogs) * samples, min(first, 0xFFFF), last, 0
    header = struct.pack("<2B5Hf2Hf", 2, 0x50, *words, scale, start, samples, rate)
    columns = [np.column_stack([np.nan_to_num(xyz), -1.0 * np.isnan(xyz[:, 0])]) for xyz in points.values()]
    if analogs:
        columns.append(np.column_stack(list(analogs.values())).reshape(frames, -1))
    data = np.hstack(columns)
    data = data.astype("<f4") if scale < 0 else np.round(data).astype(int).astype("<u2")
    Path(name).write_bytes(_padded(header) + section + _padded(data.tobytes()))
    return name


def _padded(content):
    return content + bytes(-len(content) % BLOCK)


def _section(parameters):
    groups, records = {}, b""
    for key, value in parameters.items():
        group = "FORCE_PLATFORM" if key.startswith("FORCE_PLATFORM") else key.partition("_")[0]
        if group not in groups:
            groups[group] = len(groups) + 1
            records += _record(group, -groups[group], b"")
        pieces = [value]
        if isinstance(value, list):
            pieces = [value[first : first + 255] for first in range(0, len(value), 255)]
        for number, piece in enumerate(pieces):
            name = key[len(group) + 1 :] + (str(number + 1) if number else "")
            records += _record(name, groups[group], _value(piece))
    content = _padded(bytes(4) + records + bytes(2))
    return bytes([1, 0x50, len(content) // BLOCK, 84]) + content[4:]


def _record(name, group, body):
    return struct.pack("<2b", len(name), group) + name.encode() + struct.pack("<H", len(body) + 3) + body + b"\0"


def _value(value):
    array = np.asarray(value)
    if array.dtype.kind == "U":
        texts = [text.encode("latin-1") for text in array.ravel()]
        width = max(map(len, texts))
        shape, kind, data = (width, *array.shape), -1, b"".join(text.ljust(width) for text in texts)
    elif array.dtype.kind == "f":
        shape, kind, data = array.shape, 4, array.astype("<f4").tobytes("F")
    else:
        shape, kind, data = array.shape, 2, array.astype("<u2").tobytes("F")
    return struct.pack("<bB", kind, len(shape)) + bytes(shape) + data
