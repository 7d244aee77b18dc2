"""Deciding whether a model knows what current does. Good prediction alone does not show that."""

from collections.abc import Sequence

import numpy as np

from dynamics_models.device import Device
from dynamics_models.models.info import Authority
from dynamics_models.signals import Array

LEAST_EXCITATION = 0.04  # of the motor's largest current
RESPONSE_RANGE = 0.4, 2.5  # multiples of the physical torque per amp
_ADVICE = "Collect again with random excitation of the current (`ankle-mpc collect`), or use the hybrid model"


def excitation_of(surprises: Sequence[Array]) -> float:
    """Typical unexplained current, A. It is a median, since a few jolts at heel strike teach little."""
    return float(1.4826 * np.median(np.abs(np.concatenate(surprises))))


def is_excited(excitation: float, device: Device) -> bool:
    """Whether that much unexplained current can show what current does."""
    return excitation >= LEAST_EXCITATION * device.motor.largest_current


def judge_physics(excitation: float, response: float) -> Authority:
    """The verdict on a response that comes from physics: fitted over described torque per amp."""
    low, high = RESPONSE_RANGE
    if low <= response <= high:
        return Authority(excitation, response)
    if abs(response) < 0.01:
        cause = "motor_current may be in mA rather than A"
    elif response < 0:
        cause = "the sign of motor_current or ankle_torque may be flipped; dorsiflexion is positive for both"
    else:
        cause = "check the device's ratio and torque constant, and the units of motor_current and ankle_torque"
    return Authority(excitation, response, f"its logs show {response:.3g} times the described torque per amp: {cause}")


def judge_network(physics: Authority, device: Device, learned: Array, physical: Array) -> Authority:
    """The verdict on a learned response, from each sample's torque per amp by the network and by physics."""
    if physics.refusal:
        return physics
    response = float(np.median(learned) / np.median(physical))
    low, high = RESPONSE_RANGE
    refusal = ""
    if not is_excited(physics.excitation, device):
        refusal = (
            f"only {physics.excitation:.2f} A of its logs' current is independent of gait, "
            f"so it cannot have learned what current does. {_ADVICE}"
        )
    elif not low <= response <= high or np.mean(learned > 0) < 0.95:
        refusal = (
            f"its torque per amp is {response:.2f} times the physical one, and has the right sign in "
            f"{np.mean(learned > 0):.0%} of stance. {_ADVICE}"
        )
    return Authority(physics.excitation, response * physics.response, refusal)


def step_response(with_step: Array, without: Array, rate: float) -> Array:
    """Each sample's mean torque (Nm) gained in the 50 ms after one more ampere, from two sets of outputs."""
    ticks = min(max(1, round(0.05 * rate)), with_step.shape[1] // 2)
    return (with_step - without)[:, :ticks].mean(axis=1)
