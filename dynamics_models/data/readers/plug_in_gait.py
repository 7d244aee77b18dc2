"""The units of Vicon's Plug-in Gait, whose forces and moments are per kg though its files may not say so."""

import re

import numpy as np

from dynamics_models.data.readers.units import lookup
from dynamics_models.signals import Array

_OUTPUT = re.compile(r"(?:.*:)?[LR](?:Ankle|Knee|Hip|GroundReaction)(Angles|Force|Moment)(?:\.[XYZ])?")
_LARGEST_PER_KG = {"N": 60.0, "Nm": 10.0}  # twice a runner's; a larger output was not divided by mass
_STRAYS = 0.05  # share of the frames that may lie beyond those


def usual_unit(label: str, length_unit: str) -> str:
    """That of one of the leg's outputs, if the label is one; else empty."""
    output = _OUTPUT.fullmatch(label)
    return {"Angles": "deg", "Force": "N", "Moment": f"N{length_unit or 'mm'}"}[output[1]] if output else ""


def true_unit(label: str, unit: str, sizes: Array, *, by_vicon: bool = False) -> str:
    """The unit of a model's output with these magnitudes. In a file `by_vicon`, any force or moment may be per kg."""
    if label.partition(".")[0].endswith("NormalisedGRF"):
        return "%BW"
    si, factor, says_so = lookup(unit) or ("", 1.0, False)
    if says_so or si not in _LARGEST_PER_KG or not (by_vicon or _OUTPUT.fullmatch(label)):
        return unit
    is_small = np.count_nonzero(factor * sizes > _LARGEST_PER_KG[si]) <= _STRAYS * np.isfinite(sizes).sum()
    return f"{unit}/kg" if is_small else unit
