"""Residuals of what follows a command: does the ankle answer as the wiring, the load and the forecast say?"""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from dynamics_models import Device
from dynamics_models.compiled import Expression
from dynamics_models.device.response import LONGEST_DELAY, SLOWEST_PERIOD
from dynamics_models.estimation.estimator import Estimator, Sensed
from dynamics_models.estimation.process import shortfall
from dynamics_models.signals import GRAVITY
from mpc.supervision.checks import UNLOADED
from mpc.supervision.screen import Screen

_SMOOTHING = 0.03  # s
_MOTOR_DOUBT = 0.35  # of the motor's torque, which an unlearned gain, inertia or delay may misplace
_SUPPLY_DOUBT = 0.3  # of the supply, within which of its limit the current is not known
_WIRING_MEMORY = 0.3  # s
_LEAST_KINK = 0.015  # of the motor's largest current, RMS, that a verdict on the wiring needs
_DELAY_STEP = 0.005  # s between the delays that are tried
_NEAR = -0.02, 0.01  # s about the estimated delay; a filtered velocity answers quick changes sooner than its lag says
_MISTIMED = 3.0  # times better that another delay must fit than those
_CLEAR_FIT = 0.3  # the most misfit, over the answers
_CLEAR_KINK = 0.12  # their least RMS, over the largest current
_LEAD = 0.05  # s ahead at which a forecast is held to its word


@dataclass
class Balance:
    """Smoothed torques, Nm.

    Attributes:
        torque: By the drivetrain's balance.
        motor: The size of the motor's.
        gap: The torque sensor's less the balance's.
    """

    torque: Expression = 0.0
    motor: Expression = 0.0
    gap: Expression = 0.0


def unloaded(mass: Expression, screen: Screen, estimator: Estimator) -> Expression:
    """Whether the load cell says that the foot is in the air."""
    force = screen.sensors["grf_prosthesis"]
    zero = estimator.zeros["grf_prosthesis"]
    return (force.age == 0) * (force.value / (mass * GRAVITY) - zero.offset < UNLOADED)


def balanced(
    device: Device, mass: Expression, state: Balance, screen: Screen, estimator: Estimator, sensed: Sensed
) -> tuple[Balance, dict[str, Expression]]:
    """Hold the load cell and any torque sensor against the drivetrain's balance."""
    motion = estimator.motion
    traits = estimator.belief.traits
    sensor = screen.sensors["ankle_torque"]
    beyond = shortfall(device, traits, estimator.acted, device.ratio(motion.rotor) * motion.rotor_speed)
    known = beyond < -_SUPPLY_DOUBT * device.motor.voltage / device.motor.resistance
    known *= (
        (screen.agreement.strain < 0.5) * (screen.agreement.doubt == 0) * screen.sensors["ankle_angle"].reading.believed
    )
    known *= 1 - sensed.gap
    gap = sensor.value - estimator.balance + estimator.belief.moving.offset
    share = sensed.elapsed / (sensed.elapsed + _SMOOTHING)
    state = Balance(
        torque=unloaded(mass, screen, estimator) * (state.torque + share * (known * estimator.balance - state.torque)),
        motor=state.motor + share * (device.torque_per_amp(0.0) * ca.fabs(estimator.acted) - state.motor),
        gap=state.gap + share * (known * (sensor.age == 0) * gap - state.gap),
    )
    return state, {
        "unloaded torque": (ca.fabs(state.torque) - _MOTOR_DOUBT * state.motor) / mass,
        "torque disagrees": (ca.fabs(state.gap) - _MOTOR_DOUBT * state.motor) / mass,
        "offset": estimator.zeros["grf_prosthesis"].excess,
    }


@dataclass
class Wiring:
    """How well the motor's quick answers fit its quick commands, under each of some delays.

    Attributes:
        speeds: The last two of the drivetrain, newest first, rad/s.
        currents: For each delay, the mean current that acted in the last tick, A.
        forward: For each delay, the mean square misfit, A²; `backward` is the same with the sign flipped.
        answer: The mean square of the answers, A².
        sound: Ticks for which the velocity has been believed.
    """

    speeds: Expression
    currents: Expression
    forward: Expression
    backward: Expression
    answer: Expression = 0.0
    sound: Expression = 0.0

    @classmethod
    def first(cls) -> Wiring:
        """Before the first tick."""
        return cls(np.zeros(2), *np.zeros((3, round(LONGEST_DELAY / _DELAY_STEP) + 1)))


def wired(
    device: Device,
    period: float,
    state: Wiring,
    screen: Screen,
    estimator: Estimator,
    elapsed: Expression,
    swinging: Expression,
) -> tuple[Wiring, Expression]:
    """Compare changes of acceleration with changes of current, in which the wearer's smooth forces count for little.

    The estimator cannot do this, since to it a backward motor looks like a delay of half a cycle of the ringing.

    Args:
        swinging: Whether a law is driving a foot that bears no load. Then the whole current must show, too.
    """
    if period > SLOWEST_PERIOD:
        return state, 0.0
    agreement = screen.agreement
    motor = screen.sensors["motor_velocity"]
    speed = agreement.speed.value
    sound = motor.reading.believed * (agreement.strain < 0.5) * (elapsed < 2 * period) * (state.sound + 1)
    amps = 1 / device.acceleration_per_amp
    answer = (sound > 3) * amps * (speed - 2 * state.speeds[0] + state.speeds[1]) / period
    delays = np.linspace(0, LONGEST_DELAY, state.currents.numel()) + device.motor.current_lag
    currents = ca.vertcat(*(estimator.flowed.means(delay, elapsed)[0] for delay in delays))
    change = (sound > 3) * (currents - state.currents)
    # A doubt empties the means. The tick after it weighs no more than any other: one sample fits some delay by chance.
    weight = elapsed / (elapsed + _WIRING_MEMORY)
    keep = (1 - weight) * (agreement.doubt == 0)
    resisting = device.friction.torque(speed, 0.0) - device.cam.torque(estimator.motion.foot)
    implied = amps * (speed - state.speeds[0]) / period + resisting / device.torque_per_amp(0.0)
    free = swinging * (sound > 3)
    state = Wiring(
        speeds=ca.vertcat(speed, state.speeds[0]),
        currents=currents,
        forward=keep * state.forward + weight * ((answer - change) ** 2 + free * (implied - currents) ** 2),
        backward=keep * state.backward + weight * ((answer + change) ** 2 + free * (implied + currents) ** 2),
        answer=keep * state.answer + weight * (answer**2 + free * implied**2),
        sound=ca.fmin(sound, 4),
    )
    floor = (_LEAST_KINK * device.motor.largest_current) ** 2
    return state, ca.fmin(ca.mmin(state.forward), 2 * state.answer) / (ca.mmin(state.backward) + floor)


def mistimed(device: Device, state: Wiring, estimator: Estimator) -> tuple[Expression, Expression]:
    """Whether the motor clearly answers later or sooner than the estimator believes, and the delay (s) that fits best.

    The estimator only moves downhill, so it can settle on a wrong delay. This tries them all.
    """
    traits = estimator.belief.traits
    lag = traits.velocity_filter + traits.velocity_delay - estimator.drive_delay
    delays = ca.DM(np.linspace(0, LONGEST_DELAY, state.forward.numel()))
    least = ca.mmin(state.forward)
    beyond = delays - ca.fmin(traits.delay + lag, LONGEST_DELAY)
    near = ca.mmin(ca.if_else((beyond >= _NEAR[0]) * (beyond <= _NEAR[1]), state.forward, np.inf))
    clear = (least < _CLEAR_FIT * state.answer) * (state.answer > (_CLEAR_KINK * device.motor.largest_current) ** 2)
    # A rattle fits as well a whole cycle later, and only the encoder shows whether there is one.
    clear *= estimator.filter.rattle.quiet * estimator.filter.encoder.believed
    return clear * (near > _MISTIMED * least), ca.fmax(ca.mmax(delays * (state.forward == least)) - lag, 0)


@dataclass
class Promise:
    """A forecast of the angle that is waiting to come true.

    Attributes:
        tolerance: rad.
        plan: The currents (A) that it still assumes, next first.
        unplanned: How far the currents that were sent in their place would move a free rotor by then, rad.
        left: Ticks until it is due; 0 if there is none.
        miss: The last one's error over the tolerance.
    """

    tolerance: Expression
    plan: Expression
    angle: Expression = 0.0
    unplanned: Expression = 0.0
    left: Expression = 0.0
    miss: Expression = 0.0

    @classmethod
    def first(cls, period: float, horizon: int, tolerance: float) -> Promise:
        """Before the first tick."""
        return cls(tolerance, np.zeros(min(max(round(_LEAD / period), 1), horizon)))


def kept(device: Device, period: float, state: Promise, estimator: Estimator) -> Promise:
    """A tick later."""
    traits = estimator.belief.traits
    per_amp = (
        traits.gain * device.torque_per_amp(0.0) / (traits.inertia * device.rotor_inertia(0.0) + device.foot_inertia)
    )
    reach = ca.fmax((state.left - 0.5) * period - traits.delay, 0) * period * per_amp
    unplanned = state.unplanned + (estimator.sent.values[0] - state.plan[0]) * reach
    # A load holds the ankle back, so anything from none of that to all of it is in order.
    miss = (ca.fabs(estimator.motion.foot - state.angle - unplanned / 2) - ca.fabs(unplanned) / 2) / state.tolerance
    return replace(
        state,
        plan=ca.vertcat(state.plan[1:], 0) if state.plan.numel() > 1 else state.plan,
        unplanned=unplanned,
        left=ca.fmax(state.left - 1, 0),
        miss=ca.if_else(state.left == 1, miss, state.miss),
    )


def promised(state: Promise, plan: Expression, angles: Expression, served: Expression) -> Promise:
    """Take a new forecast if none is waiting. One from a rung that no longer serves is dropped."""
    lead = state.plan.numel()
    new = served * (state.left == 0)
    return replace(
        state,
        plan=ca.if_else(new, plan[:lead], state.plan),
        angle=ca.if_else(new, angles[lead - 1], state.angle),
        unplanned=ca.if_else(new, 0, state.unplanned),
        left=served * ca.if_else(new, lead, state.left),
        miss=served * state.miss,
    )
