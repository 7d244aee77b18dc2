"""How a wearer yields, and the balance of torques at the ankle."""

from dataclasses import dataclass

import casadi as ca

from dynamics_models.compiled import Expression
from dynamics_models.device.description import Device
from dynamics_models.errors import require_non_negative
from dynamics_models.files import Strict


@dataclass(frozen=True)
class Wearer(Strict):
    """How a wearer yields under full load when the ankle departs from their usual motion.

    Attributes:
        stiffness: Nm/rad.
        damping: Nm s/rad.
    """

    stiffness: float = 400.0
    damping: float = 8.0

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))


def coordinates(device: Device) -> int:
    """How many angles describe the device: the ankle's, and behind a series spring the drivetrain's."""
    return 1 if device.series_stiffness is None else 2


def delivered_torque(
    device: Device, angle: Expression, velocity: Expression, acceleration: Expression, current: Expression
) -> Expression:
    """Ankle torque (Nm) that explains the drivetrain's speed and acceleration: the torque observer's law."""
    inertia = device.rotor_inertia(angle) + device.foot_inertia
    return device.drive_torque(angle, velocity, current) + device.passive_torque(angle) - inertia * acceleration


def mean_current(device: Device, command: Expression, previous: Expression, period: Expression) -> Expression:
    """Mean current (A) over `period` seconds after the command steps away from `previous`."""
    lag = device.motor.current_lag
    return command + (previous - command) * lag / period * (1 - ca.exp(-period / lag))
