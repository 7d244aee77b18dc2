"""The force on each plate of a C3D file, from its analog channels and the FORCE_PLATFORM group.

ezc3d can compute this too, but only from its own reading of the channels, and for all plates or none.
"""

from dataclasses import replace

import numpy as np

from dynamics_models.data.readers.c3d_parameters import Parameters
from dynamics_models.data.readers.table import Column
from dynamics_models.data.readers.units import lookup
from dynamics_models.signals import Array

# For each type of plate, the channels that add up to its force along x, y and z.
_SENSORS = {1: ([0], [1], [2]), 2: ([0], [1], [2]), 3: ([0, 1], [2, 3], [4, 5, 6, 7]), 4: ([0], [1], [2])}
_CHANNELS = {1: 6, 2: 6, 3: 8, 4: 6}
_LARGEST_BASELINE = 150.0  # N; with more, someone stood on the plate
_BASELINE_NOISE = 15.0  # N by which an unloaded plate may read less than its baseline


class _UnreadableError(Exception):
    """Why a plate's force cannot be computed."""


def with_plates(channels: list[Column], parameters: Parameters, samples: int) -> list[Column]:
    """The channels, calibrated where a plate says so; then Plate1, Plate1.X, Plate1.Y, Plate1.Z, Plate2 and so on.

    A plate's own name is its upward force, and its components are along the lab's axes.

    Args:
        samples: Analog samples a frame.
    """
    channels, plates = list(channels), []
    wiring = parameters.array("FORCE_PLATFORM:CHANNEL")
    kinds = parameters.values("FORCE_PLATFORM:TYPE")[: int(parameters.number("FORCE_PLATFORM:USED"))]
    for index, kind in enumerate(map(int, kinds)):
        name = f"Plate{index + 1}"
        numbers = _own(wiring, wiring.shape[:1], index).astype(int)[: _CHANNELS.get(kind)]
        own = [number - 1 for number in numbers if 0 < number <= len(channels)]
        try:
            _prepare(channels, own, kind, index, parameters, name)
            force = _force([channels[each] for each in own], kind, parameters)
            plates += _in_lab(_less_baseline(force, parameters, samples), index, parameters, name)
        except _UnreadableError as error:
            plates.append(Column(name, np.full(len(channels[0].cells), np.nan), refusal=str(error)))
    return channels + plates


def _own(values: Array, shape: tuple[int, ...], index: int) -> Array:
    """One plate's part of a parameter that has this shape for each; empty if it is not there."""
    size = int(np.prod(shape))
    part = values.ravel("F")[index * size : (index + 1) * size]
    return part.reshape(shape, order="F") if part.size == size else np.empty(0)


def _prepare(channels: list[Column], own: list[int], kind: int, index: int, parameters: Parameters, name: str) -> None:
    """Calibrate one plate's channels in place, and mark those that are no force by themselves."""
    matrices = parameters.array("FORCE_PLATFORM:CAL_MATRIX")
    matrix = _own(matrices, matrices.shape[:2] if matrices.ndim > 1 else (6, 6), index)
    refusal = ""
    if kind not in _SENSORS:
        refusal = f"needs the CAL_MATRIX of a FORCE_PLATFORM:TYPE {kind} plate, and only types 1 to 4 are read"
    elif len(own) < _CHANNELS[kind]:
        refusal = f"belongs to a plate whose FORCE_PLATFORM:CHANNEL does not name {_CHANNELS[kind]} analog channels"
        if kind != 4:
            raise _UnreadableError(refusal)
    elif kind == 4 and not (matrix.ndim == 2 and min(matrix.shape) >= 6 and matrix.any()):
        refusal = "belongs to a type 4 plate whose FORCE_PLATFORM:CAL_MATRIX is missing"
    if refusal:
        for each in own:
            channels[each] = replace(channels[each], refusal=refusal)
        raise _UnreadableError(refusal)
    if kind == 3:
        for each in own:
            channels[each] = replace(channels[each], part_of=name)
    if kind == 4:
        force_unit = parameters.text("FORCE_PLATFORM:UNITS") or "N"
        units = [force_unit] * 3 + [force_unit + parameters.text("POINT:UNITS")] * 3
        for each, cells, unit in zip(own, matrix[:6, :6] @ [channels[each].cells for each in own], units):
            channels[each] = replace(channels[each], cells=cells, unit=unit, uncalibrated=channels[each].cells)


def _force(channels: list[Column], kind: int, parameters: Parameters) -> Array:
    """N, along the plate's own axes. Some software labels channels in volts although its scales give newtons."""

    def newtons(channel: Column) -> Array:
        units = map(lookup, (channel.unit, parameters.text("FORCE_PLATFORM:UNITS")))
        return np.asarray(channel.cells * next((unit[1] for unit in units if unit and unit[0] == "N"), 1.0))

    return np.array([sum(newtons(channels[each]) for each in axis) for axis in _SENSORS[kind]])


def _less_baseline(force: Array, parameters: Parameters, samples: int) -> Array:
    """FORCE_PLATFORM:ZERO names frames with no load, but it is often a default, so the force must bear it out."""
    first, last = map(int, [*parameters.values("FORCE_PLATFORM:ZERO"), 0, 0][:2])
    frames = force[:, (max(first, 1) - 1) * samples : max(last, 0) * samples]
    if not frames.size:
        return force
    baseline = frames.mean(axis=1, keepdims=True)
    reach = np.abs(np.nanpercentile(force[2] - baseline[2], (2, 98)))
    unloaded = abs(baseline[2, 0]) < _LARGEST_BASELINE and reach.min() < _BASELINE_NOISE
    return force - baseline if unloaded else force


def _in_lab(force: Array, index: int, parameters: Parameters, name: str) -> list[Column]:
    corners = _own(parameters.array("FORCE_PLATFORM:CORNERS"), (3, 4), index).T
    if not corners.size or not (z := np.cross(x := corners[0] - corners[1], corners[0] - corners[3])).any():
        raise _UnreadableError("has no FORCE_PLATFORM:CORNERS to give its axes; name its channel instead")
    axes = np.column_stack([x, np.cross(z, x), z])
    lab = axes / np.linalg.norm(axes, axis=0) @ force
    vertical = np.abs(z).argmax()
    upward = -np.sign(z[vertical]) * lab[vertical]  # a plate's own z points into the floor
    return [Column(name, upward, "N"), *(Column(f"{name}.{axis}", cells, "N") for axis, cells in zip("XYZ", lab))]
