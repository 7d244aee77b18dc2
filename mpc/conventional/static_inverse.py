"""The paper's Equation 1, solved for the current."""

from dynamics_models.compiled import Expression
from dynamics_models.gait.preview import TORQUE
from mpc.conventional.law import Conventional, Tick


class StaticInverse(Conventional):
    """Asks the motor for the target torque less the cam's. It ignores the rotor, friction and the swing."""

    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        angle = tick.now["ankle_angle"]
        torque = tick.table[TORQUE, 1] - tick.spring(angle) - self.device.cam.torque(angle)
        return torque / self.device.torque_per_amp(angle), tick.memory
