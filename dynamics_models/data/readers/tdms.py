"""LabVIEW's TDMS files, through npTDMS."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_models.data.readers.table import Column, Table
from dynamics_models.data.readers.units import lookup
from dynamics_models.errors import require_extra

_LABVIEW_ZERO = -2_082_844_800.0  # POSIX time of the start of 1904
_YEAR = 366 * 86_400.0  # s; a start time in 1904 is no date, but seconds since the run began

Timing = tuple[float, float, float | None]  # s between samples, s at the first, and the POSIX time that counts as 0


def read_tdms(path: Path) -> list[Table]:
    """Channels as GROUP/CHANNEL; a table for each length and waveform timing within a group."""
    require_extra("nptdms", "files")
    from nptdms import TdmsFile

    tables: dict[tuple[object, ...], Table] = {}
    file = TdmsFile.read(path)
    for group in file.groups():
        for channel in group.channels():
            cells, properties = channel[:], channel.properties
            if not len(cells) or cells.dtype.kind not in "fiubM":
                continue
            timing, refusal = _timing(properties)
            key = group.name, len(cells), timing
            if key not in tables:
                tables[key] = Table(str(path), [])
                if timing:
                    step, start, tables[key].epoch = timing
                    tables[key].time = start + step * np.arange(len(cells))
            unit = properties.get("unit_string") or properties.get("NI_UnitDescription", "")
            refusal = refusal or _unknown_scaling(properties, group.properties, file.properties)
            tables[key].columns.append(Column(f"{group.name}/{channel.name}", cells, unit, refusal=refusal))
    return list(tables.values())


def _timing(properties: Mapping[str, Any]) -> tuple[Timing | None, str]:
    """A waveform's timing, or why it has none."""
    axis = properties.get("wf_xunit_string") or "s"
    unit, factor, _ = lookup(axis) or ("", 1.0, False)
    if unit != "s":
        return None, f"runs along {axis!r} (wf_xunit_string), which is not time"
    step = factor * properties.get("wf_increment", 0.0)
    if step in (0, 1):  # LabVIEW writes 1 for "no timing"
        return None, ""
    start, epoch = factor * properties.get("wf_start_offset", 0.0), _LABVIEW_ZERO
    if isinstance(stamp := properties.get("wf_start_time"), np.datetime64):
        epoch = float((stamp - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if epoch < _LABVIEW_ZERO + _YEAR:
        return (step, start + round(max(epoch - _LABVIEW_ZERO, 0.0), 6), None), ""
    return (step, start, epoch), ""


def _unknown_scaling(*levels: Mapping[str, Any]) -> str:
    """npTDMS returns raw values where it does not know a scale's type."""
    from nptdms.scaling import get_scaling

    kinds = [
        kind
        for properties in levels
        if properties.get("NI_Scaling_Status") != "scaled" and properties.get("NI_Number_Of_Scales") != 0
        for key, kind in properties.items()
        if re.fullmatch(r"NI_Scale\[\d+\]_Scale_Type", key)
    ]
    if kinds and get_scaling(*levels) is None:
        return f"has an NI_Scale of type {', '.join(kinds)}, which cannot be applied"
    return ""
