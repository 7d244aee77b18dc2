"""The first controller to run on a new device."""

import casadi as ca

from dynamics_models import Device, Physics
from dynamics_models.compiled import Expression
from dynamics_models.errors import require_non_negative
from dynamics_models.gait.preview import ANGLE, TORQUE
from mpc.conventional.law import Conventional, Tick
from mpc.limits import Limits
from mpc.references.reference import Reference


class ImpedanceController(Conventional):
    """The reference's torque, with a spring and damper about its angle. It needs only the datasheet.

    Args:
        stiffness: Nm/rad.
        damping: As a share of critical damping for that spring and the rotor's inertia.
    """

    def __init__(
        self,
        device: Device | Physics,
        reference: Reference,
        limits: Limits | None = None,
        *,
        stiffness: float = 100.0,
        damping: float = 0.7,
    ) -> None:
        require_non_negative(stiffness=stiffness, damping=damping)
        self.stiffness, self.damping = stiffness, damping
        super().__init__(device, reference, limits)

    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        device, table, angle = self.device, tick.table, tick.now["ankle_angle"]
        damping = 2 * self.damping * ca.sqrt(self.stiffness * (device.rotor_inertia(angle) + device.foot_inertia))
        torque = table[TORQUE, 1] - tick.spring(angle) - device.cam.torque(table[ANGLE, 1])
        torque += self.stiffness * (table[ANGLE, 0] - angle)
        torque += damping * ((table[ANGLE, 1] - table[ANGLE, 0]) / self.period - tick.now["velocity"])
        return torque / device.torque_per_amp(angle), tick.memory
