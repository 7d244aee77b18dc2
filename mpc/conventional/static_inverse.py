"""The paper's Equation 1, solved for the current."""

from dynamics_models.compiled import Expression
from dynamics_models.gait.preview import ANGLE, TORQUE
from mpc.conventional.law import Conventional, Tick


class StaticInverse(Conventional):
    """Asks the motor for the target torque less the cam's. It ignores the rotor, friction and the swing."""

    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        angle = tick.now["ankle_angle"]
        spring = tick.stiffness * (angle - tick.table[ANGLE, 1]) + tick.damping * tick.now["velocity"]
        torque = tick.table[TORQUE, 1] - spring - self.device.cam.torque(angle)
        return torque / self.device.torque_per_amp(angle), tick.memory
