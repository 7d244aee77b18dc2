"""The paper's Equation 1, solved for the current."""

from collections.abc import Mapping

from dynamics_models.compiled import Expression
from dynamics_models.gait.preview import TORQUE
from mpc.conventional.law import Conventional, Moment


class StaticInverse(Conventional):
    """Asks the motor for the target torque less the cam's. It ignores the rotor, friction and the swing."""

    @classmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        target = moment.wanted(TORQUE, moment.period) - moment.spring(moment.angle)
        return target - moment.device.cam.torque(moment.angle), {}
