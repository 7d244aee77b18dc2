"""How bold a control law may be, given what the estimator knows and does not yet know."""

from dataclasses import dataclass

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.estimation.process import Impedance
from mpc.supervision.checks import BRIDGE

# Each is the size at which it alone takes a factor down to 1/√2. They were tuned with the estimator's constants.
_UNSURE_LAG = 0.0023  # s, standard deviation of the whole lag
_UNSURE_SWING_LAG = 0.0017  # the same in swing, on the paper's device
_UNSURE_WEARER = 1.8  # standard deviation of the logarithms of stiffness and damping
_LAG = 0.05  # s
_UNWEIGHED = 0.6  # added to the square of the wearer's firmness with no load cell, since it is then underestimated
_FIRM = Impedance(stiffness=1000.0, damping=250.0, socket=4500.0)
_RINGING = 0.06  # of `Caution.unrest` beyond the calm

_CALM = 0.04  # of that unrest, which walking itself needs
_TREND, _UNREST_MEMORY = 0.03, 0.2  # s over which the current is averaged, and its departure from that


@dataclass
class Caution:
    """Two factors from 0 to 1, and what they remember.

    Attributes:
        torque: On the torque's error.
        swing: On the angle's error in swing.
        trend: The recent current, over the motor's largest.
        unrest: The mean square of the current's departure from that.
    """

    torque: Expression = 1.0
    swing: Expression = 1.0
    trend: Expression = 0.0
    unrest: Expression = 0.0


def nimbleness(device: Device) -> float:
    """How hard one ampere accelerates the ankle, as a multiple of what it does on the paper's device."""
    return device.acceleration_per_amp / Device().acceleration_per_amp


def caution_of(device: Device, before: Caution, estimator: Estimator, elapsed: Expression) -> Caution:
    """Lower on a leg that is late or firm, and while the estimator is unsure whether it is.

    The estimator can also be sure and wrong. Then the current rings, so that lowers both factors too.
    """
    departure = estimator.sent.values[0] / device.motor.largest_current - before.trend
    trend = before.trend + departure * elapsed / (elapsed + _TREND)
    unrest = before.unrest + (departure**2 - before.unrest) * elapsed / (elapsed + _UNREST_MEMORY)
    ringing = 1 + (ca.fmax(unrest - _CALM, 0) / _RINGING) ** 2

    belief = estimator.filter.belief
    traits = belief.mean.traits
    wearer = Impedance.of(belief.mean.traits).felt(device)
    unsure = belief.deviation(lambda mean: mean.traits.delay + mean.traits.velocity_filter + mean.traits.velocity_delay)
    vague = belief.deviation(lambda mean: mean.traits.stiffness) ** 2
    vague += belief.deviation(lambda mean: mean.traits.damping) ** 2
    late = 1 + ((traits.delay + traits.velocity_filter + traits.velocity_delay) / _LAG) ** 2
    shares = (getattr(wearer, name) / getattr(_FIRM, name) for name in ("stiffness", "damping", "socket"))
    firm = 1 + sum(share**2 for share in shares) + _UNWEIGHED * (estimator.unweighed > BRIDGE)
    torque = 1 / ca.sqrt((1 + (unsure / _UNSURE_LAG) ** 2 + vague / _UNSURE_WEARER**2) * firm * late * ringing)
    swing = 1 / ca.sqrt((1 + (nimbleness(device) * unsure / _UNSURE_SWING_LAG) ** 2) * late * ringing)
    return Caution(torque, swing, trend, unrest)
