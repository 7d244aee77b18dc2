"""The first controller to run on a new device."""

from collections.abc import Mapping

import casadi as ca

from dynamics_models import Device, Physics
from dynamics_models.compiled import Expression
from dynamics_models.errors import require_non_negative
from dynamics_models.gait.preview import ANGLE, TORQUE
from mpc.conventional.law import Conventional, Moment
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
        self.stiffness = stiffness
        self.damping = damping
        super().__init__(device, reference, limits)

    def _gains(self) -> dict[str, float]:
        return {"stiffness": self.stiffness, "damping": self.damping}

    @classmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        gains = moment.gains
        period = moment.period
        angle = moment.wanted(ANGLE)
        next_angle = moment.wanted(ANGLE, period)
        torque = moment.wanted(TORQUE, period) - moment.spring(moment.angle) - moment.device.cam.torque(next_angle)
        torque += gains.stiffness * (angle - moment.angle)
        damping = 2 * gains.damping * ca.sqrt(gains.stiffness * moment.inertia)
        return torque + damping * ((next_angle - angle) / period - moment.velocity), {}
