"""Checking, filtering and scaling a measured walk before anything is built from it."""

from dataclasses import replace

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.filters import low_pass
from dynamics_models.gait.events import FLAT, SHORTEST_STRIDE, true_phase
from dynamics_models.signals import GRAVITY, Array, require_mass

TRUTHS = "true_speed", "true_slope", "true_activity"  # of a generated walk: m/s, rad, and as in `ACTIVITY_CODES`
_FEWEST_ROWS = 10  # that can be filtered
CUTOFFS = {
    "ankle_angle": 6.0,
    "hip_angle": 6.0,
    "shank_angle": 6.0,
    "grf_prosthesis": 15.0,
    "grf_intact": 15.0,
    "ankle_torque": 15.0,
}


def prepare_record(record: Trial, mass: float, wearer_mass: float) -> Trial:
    """Low-pass a record, clip its forces at zero, and scale it from `mass` to `wearer_mass` (kg).

    Without a `shank_angle`, hip less knee gives one, shifted so that the foot lies level in mid-stance.
    """
    require_mass(mass)
    require_mass(wearer_mass)
    record.require("ankle_angle", "grf_prosthesis", "ankle_torque")
    if record.duration <= SHORTEST_STRIDE or len(record) < _FEWEST_ROWS:
        raise InputError(f"{record.name}: {len(record)} rows over {record.duration:.2f} s cannot hold a whole stride")
    signals = {name: low_pass(record[name], hz, record.rate) for name, hz in CUTOFFS.items() if name in record}
    if "shank_angle" not in record and "hip_angle" in record and "knee_angle" in record:
        signals |= _shank_from_joints(record, signals, mass)
    _check_conventions(replace(record, signals=signals), mass)
    for name, values in signals.items():
        if not name.endswith("angle"):
            signals[name] = (np.maximum(values, 0) if name.startswith("grf") else values) * wearer_mass / mass
    truths = {name: values for name, values in record.signals.items() if name in TRUTHS}
    return replace(record, signals=signals | truths)


def _shank_from_joints(record: Trial, signals: dict[str, Array], mass: float) -> dict[str, Array]:
    """It gives none if the knee's unit or sign is not this project's, since no one asked for that column."""
    shank = signals["hip_angle"] - low_pass(record["knee_angle"], CUTOFFS["shank_angle"], record.rate)
    phase = np.nan_to_num(true_phase(signals["grf_prosthesis"] / (mass * GRAVITY), record.rate))
    flat, trailing = (phase > FLAT[0]) & (phase < FLAT[1]), (phase > 0.6) & (phase < 0.8)
    if not flat.any():
        return {}
    shank -= (shank + signals["ankle_angle"])[flat].mean()
    return {"shank_angle": shank} if -1.6 < shank[trailing].mean() < -0.3 else {}


def _check_conventions(record: Trial, mass: float) -> None:
    """Refuse the slips of unit and sign that would otherwise become a dangerous target."""
    for name in ("ankle_angle", "hip_angle", "shank_angle"):
        if name in record and np.abs(record[name]).max() > 2:
            raise InputError(f"{record.name}: {name} reaches {np.abs(record[name]).max():.1f}; degrees for rad?")
    load = record["grf_prosthesis"] / (mass * GRAVITY)
    if not 0.7 < (peak := np.quantile(load, 0.95)) < 1.7:
        raise InputError(
            f"{record.name}: grf_prosthesis peaks near {peak:.2f} body weights at {mass:g} kg; "
            "check the mass, and that force is in N and positive upward"
        )
    torque = record["ankle_torque"][load > 0.5] / mass
    if torque.mean() > 0:
        raise InputError(f"{record.name}: ankle_torque is positive in stance; push-off torque must be negative")
    if not 0.1 < (peak := -np.quantile(torque, 0.02)) < 4:
        raise InputError(f"{record.name}: ankle_torque peaks near {peak:.3g} Nm/kg; it must be in Nm")
