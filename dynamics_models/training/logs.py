"""Checking logs, and bringing them to a model's rate without looking ahead."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.data.labels import require_measured_label
from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError
from dynamics_models.signals import DEFAULT_MASS, FEET, GRAVITY


def check_log(trial: Trial, signals: Sequence[str], device: Device) -> None:
    """Raise if a log lacks a signal, or has one in a unit that cannot be right."""
    trial.require(*signals, "motor_current", "ankle_torque")
    if (angle := np.abs(trial["ankle_angle"]).max()) > 2:
        raise InputError(f"{trial.name}: ankle_angle reaches {angle:.1f}; it must be in rad, not degrees")
    limit = device.motor.largest_current
    if (current := np.abs(trial["motor_current"]).max()) > 10 * limit:
        raise InputError(f"{trial.name}: motor_current reaches {current:.0f} on a {limit:g} A motor; mA for A?")
    require_measured_label(trial)


def common_sensors(trials: Sequence[Trial], names: Sequence[str]) -> list[str]:
    """Those of `names` that every trial has."""
    return [name for name in names if all(name in trial for trial in trials)]


def has_ground_force(trials: Sequence[Trial]) -> bool:
    """Whether the trials can show a wearer's mass."""
    return bool(common_sensors(trials, FEET))


def wearer_mass(trials: Sequence[Trial]) -> float:
    """The wearer's mass (kg) from the mean ground force, taking a foot with no sensor to carry half."""
    feet = common_sensors(trials, FEET)
    if not feet:
        return DEFAULT_MASS
    force = sum(trial[name].sum() for trial in trials for name in feet) / sum(map(len, trials))
    if not 10 < (mass := float(2 * force / len(feet) / GRAVITY)) < 300:
        raise InputError(f"the ground forces imply a wearer of {mass:.3g} kg; they must be in N, upward positive")
    return mass


def at_rate(trial: Trial, signals: Sequence[str], rate: float) -> Trial:
    """The trial as a slower controller would have logged it: unfiltered samples, and each tick's mean current."""
    ratio = trial.rate / rate
    if ratio < 0.99:
        raise InputError(f"{trial.name} was logged at {trial.rate:g} Hz, too slowly for a {rate:g} Hz model")
    if ratio < 1.01:
        return replace(trial, signals={name: trial[name] for name in (*signals, "motor_current")}, rate=rate)
    edges = np.arange(0, len(trial) + 1e-6, ratio)
    charge = np.interp(edges, np.arange(len(trial) + 1), np.concatenate([[0], np.cumsum(trial["motor_current"])]))
    columns = {name: np.interp(edges[:-1], np.arange(len(trial)), trial[name]) for name in signals}
    for name in {"foot_contact", "gait_phase"} & set(signals):  # these jump, so nothing lies between two samples
        columns[name] = trial[name][np.round(edges[:-1]).astype(int).clip(max=len(trial) - 1)]
    return replace(trial, signals={**columns, "motor_current": np.diff(charge) / ratio}, rate=rate)


def heads_of(trials: Sequence[Trial], held_out_shares: Sequence[float]) -> list[Trial]:
    """The part of each trial that is not held out."""
    pairs = zip(trials, held_out_shares)
    return [trial.rows(0, round(len(trial) * (1 - share))) for trial, share in pairs if share < 1]
