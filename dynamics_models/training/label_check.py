"""Deciding whether the torque label can be believed, and naming the likely cause if it cannot.

A wrong gain on the label scales the motor's, the inertia's and the cam's terms together. A leg's own departures
from its datasheet move them one at a time.
"""

import math
from collections.abc import Sequence

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.signals import Array
from dynamics_models.training.balance import Balance
from dynamics_models.training.walking import in_swing

# Shares of the label's standard deviation, which is about 45 Nm in walking.
_MOST_NOISE = 0.18
_MOST_SWING_OFFSET = 0.1
_MOST_BENCH_OFFSET = 0.2  # wider, since a shifted cam looks the same
_MOST_MISFIT = 0.3  # a leg with 35 ms of delay or a low supply leaves 0.15
_HARMLESS = 4.0  # Nm of noise, offset or misfit that pass however small the label is

# Gains that pass, by how many terms show one. A torque constant alone may be 0.75 to 1.15 times the datasheet's.
_GAIN_RANGES = {1: (0.6, 1.25), 2: (0.82, 1.18), 3: (0.85, 1.12)}
_REVERSED = -0.4  # times the described motor torque, below which a sign is flipped
_OTHER_UNIT = 5.0  # a factor, either way, that no calibration is off by
_MOST_EFFICIENCY = 1.25  # as implied; an ideal drivetrain with a strong motor and a high label shows 1.18


def label_refusal(trials: Sequence[Trial], balance: Balance, device: Device) -> str:
    """Why no controller may rest on these trials' labels; empty if one may."""

    def exceeds(error: float, share: float) -> bool:
        return abs(error) > max(share * balance.spread, _HARMLESS)

    for trial in trials:
        if exceeds(noise := _white_noise(trial["ankle_torque"]), _MOST_NOISE):
            return f"ankle_torque in {trial.name} has {noise:.3g} Nm of noise; check the sensor, or low-pass the label"
    for trial in trials:
        swinging = trial["ankle_torque"][in_swing(trial)]
        if len(swinging) and exceeds(offset := float(np.median(swinging)), _MOST_SWING_OFFSET):
            return (
                f"ankle_torque in {trial.name} is {offset:.3g} Nm in swing, where it must be 0: "
                "the label has an offset; zero the sensor with the foot in the air"
            )
        if len(swinging) and exceeds(scatter := float(swinging.std()), _MOST_NOISE):
            return (
                f"ankle_torque in {trial.name} varies by {scatter:.3g} Nm in swing, where it must be 0: "
                "the label has noise or drift, or its timing is not that of the other signals"
            )
    if balance.motor < _REVERSED:
        return f"the torque opposes the current: the sign of {_flipped(balance)} is flipped; dorsiflexion is positive"
    if exceeds(misfit := max(balance.misfits), _MOST_MISFIT):
        return (
            f"the device's physics leaves {misfit:.3g} Nm of ankle_torque in "
            f"{trials[balance.misfits.index(misfit)].name} unexplained: "
            "the label has noise, or its timing or gain is not that of the other signals and trials"
        )
    if refusal := _scale_refusal(balance, device):
        return refusal
    if balance.offset is not None and exceeds(balance.offset, _MOST_BENCH_OFFSET):
        return (
            f"ankle_torque is {balance.offset:.3g} Nm from the device's physics throughout: "
            "the label or ankle_angle has an offset, or the cam is not as described"
        )
    return ""


def _scale_refusal(balance: Balance, device: Device) -> str:
    terms = {"motor torque": balance.motor, "inertia": balance.inertia, "cam": balance.cam}
    shown = {name: factor for name, factor in terms.items() if factor is not None}
    low, high = _GAIN_RANGES[len(shown)]
    if max(shown.values()) < low or min(shown.values()) > high:
        gain = float(np.median(list(shown.values())))
        factors = ", ".join(f"{name} {factor:.3g}" for name, factor in shown.items())
        evidence = f"these multiples of the datasheet ({factors})"
        if not 1 / _OTHER_UNIT < gain < _OTHER_UNIT:
            return f"ankle_torque shows {evidence}: its unit must be Nm, not Nm/kg, Nmm or volts"
        otherwise = ", or the device's ratio and torque constant" if len(shown) == 1 else ""
        return (
            f"ankle_torque shows {evidence}: the label has a gain of about {gain:.2f}; check its calibration{otherwise}"
        )
    if (efficiency := balance.motor * device.efficiency) > _MOST_EFFICIENCY:
        return (
            f"its logs imply an efficiency of {efficiency:.2f}: "
            "check the device's ratio and torque constant, and the gain of motor_current"
        )
    return ""


def _flipped(balance: Balance) -> str:
    passive = balance.inertia if balance.cam is None else balance.cam
    if passive is None:
        return "motor_current or ankle_torque"
    return "ankle_torque" if passive < 0 else "motor_current"


def _white_noise(values: Array) -> float:
    """Standard deviation of the noise, from fourth differences, in which a smooth signal all but vanishes."""
    median_to_deviation = 1.4826
    return float(median_to_deviation * np.median(np.abs(np.diff(values, 4))) / math.sqrt(math.comb(8, 4)))
