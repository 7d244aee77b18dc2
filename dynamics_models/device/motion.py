"""Equations of motion of the ankle and its wearer, shared by the plants, the models and the observer."""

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

    def reaction(self, load: Expression, angle_error: Expression, velocity_error: Expression) -> Expression:
        """Extra ankle torque, Nm, under `load` body weights."""
        return load * (self.stiffness * angle_error + self.damping * velocity_error)


def coordinates(device: Device) -> int:
    """How many angles describe the device: the ankle's, and behind a series spring the drivetrain's."""
    return 1 if device.series_stiffness is None else 2


def accelerations(
    device: Device, angles: Expression, velocities: Expression, current: Expression, torque: Expression
) -> Expression:
    """Accelerations (rad/s²) of the device's coordinates while it delivers `torque` (Nm).

    Entry 0 is the ankle and entry -1 the drivetrain's output; on a rigid drive they are one.
    """
    drive = device.drive_torque(angles[-1], velocities[-1], current)
    foot = device.passive_torque(angles[0]) - torque
    rotor = device.rotor_inertia(angles[-1])
    if device.series_stiffness is None:
        return (drive + foot) / (rotor + device.foot_inertia)
    spring = device.series_stiffness * (angles[1] - angles[0])
    return ca.vertcat((spring + foot) / device.foot_inertia, (drive - spring) / rotor)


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
