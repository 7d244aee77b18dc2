"""C3D, MATLAB and LabVIEW TDMS files, each through its field's own library."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_models.errors import require_extra
from dynamics_models.readers.table import Column, Table
from dynamics_models.signals import Array


def read_c3d(path: Path) -> list[Table]:
    """Points and model outputs as NAME.X, NAME.Y and NAME.Z, and the analog channels."""
    require_extra("ezc3d", "files")
    import ezc3d

    file = ezc3d.c3d(str(path))

    def values(group: str, key: str) -> list[Any]:
        return list(file["parameters"].get(group, {}).get(key, {}).get("value", []))

    mass = next(iter(values("PROCESSING", "Bodymass")), None)
    # Plug-in Gait divides its forces and moments by body mass, though the file's units do not say so.
    per_kg = "/kg" if mass and "vicon" in str(values("MANUFACTURER", "SOFTWARE")).lower() else ""
    units = dict.fromkeys(
        labels := values("POINT", "LABELS") + values("POINT", "LABELS2"), "".join(values("POINT", "UNITS")[:1])
    )
    for kind, suffix in ("ANGLE", ""), ("FORCE", per_kg), ("MOMENT", per_kg), ("POWER", per_kg):
        if stated := "".join(values("POINT", f"{kind}_UNITS")[:1]):
            units |= dict.fromkeys(values("POINT", f"{kind}S"), stated + suffix)
    units |= {label: "%BW" for label in labels if per_kg and label.endswith("NormalisedGRF")}
    points = [
        Column(f"{label}.{axis}", file["data"]["points"][row, index], units[label])
        for index, label in enumerate(labels)
        for row, axis in enumerate("XYZ")
    ]
    channels = zip(values("ANALOG", "LABELS"), file["data"]["analogs"][0], values("ANALOG", "UNITS") + [""] * 999)
    tables = []
    for header, columns in (
        (file["header"]["points"], points),
        (file["header"]["analogs"], [Column(*c) for c in channels]),
    ):
        if columns:
            time = (header["first_frame"] + np.arange(len(columns[0].cells))) / header["frame_rate"]
            tables.append(Table(str(path), columns, time, mass=None if mass is None else float(mass)))
    return tables


def read_mat(path: Path) -> list[Table]:
    """Vectors by name, fields as STRUCT.FIELD, and a matrix's columns as NAME.0, NAME.1, ...; a table a length."""
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(path)[0] < 2:
        arrays = list(_leaves(loadmat(path, simplify_cells=True), ""))
    else:
        require_extra("h5py", "files")
        import h5py

        with h5py.File(path) as file:
            arrays = list(_leaves(file, ""))
    lengths: dict[int, list[Column]] = defaultdict(list)
    for name, array in arrays:
        if array.ndim == 1:
            lengths[len(array)].append(Column(name, array))
        elif array.ndim == 2:
            for index, cells in enumerate(array.T if len(array) >= array.shape[1] else array):
                lengths[len(cells)].append(Column(f"{name}.{index}", cells))
    return [Table(str(path), lengths[length]) for length in sorted(lengths, reverse=True)]


def _leaves(node: Any, name: str) -> Iterator[tuple[str, Array]]:
    if hasattr(node, "keys"):
        for key in node:
            if not key.startswith(("__", "#")):
                yield from _leaves(node[key], f"{name}.{key}".lstrip("."))
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _leaves(item, f"{name}.{index}")
    elif hasattr(node, "dtype") and node.dtype.kind in "fiub":
        yield name, np.squeeze(node)


def read_tdms(path: Path) -> list[Table]:
    """Channels as GROUP/CHANNEL; a table for each length and waveform timing within a group."""
    require_extra("nptdms", "files")
    from nptdms import TdmsFile

    tables: dict[tuple[object, ...], Table] = {}
    for group in TdmsFile.read(path).groups():
        for channel in group.channels():
            cells, properties = channel[:], channel.properties
            if len(cells) and cells.dtype.kind in "fiub":
                step, start = properties.get("wf_increment", 1.0), properties.get("wf_start_offset", 0.0)
                time = None if step == 1 else start + step * np.arange(len(cells))  # LabVIEW writes 1 for "no timing"
                table = tables.setdefault((group.name, len(cells), step, start), Table(str(path), [], time))
                table.columns.append(Column(f"{group.name}/{channel.name}", cells, properties.get("unit_string", "")))
    return list(tables.values())
