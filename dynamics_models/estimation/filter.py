"""The estimator's Kalman filter: one tick of prediction, and of correction by each sensor."""

import math
from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip, is_finite
from dynamics_models.device import Device
from dynamics_models.device.motion import coordinates, delivered_torque
from dynamics_models.device.stepping import substeps
from dynamics_models.estimation.belief import Belief, Moving, Traits
from dynamics_models.estimation.currents import Currents
from dynamics_models.estimation.prior import HIGHEST, LOWEST, USUAL
from dynamics_models.estimation.process import Expected, Impedance, Known, motion_of, moved_on, sensed_speed, shortfall
from dynamics_models.estimation.tuning import TUNING, Tuning, tuning_for
from dynamics_models.kalman import Gaussian, Reading
from dynamics_models.records import flattened, mapped
from dynamics_models.signals import DEFAULT_MASS

_MOST_SAMPLES = 8  # of the filtered speed; at a high rate they cover less of a late velocity, and the filter the rest
_LOST = 0.02, 0.08  # rad from the encoder at which the filter starts again: on a rigid drive, and behind a spring
_RATTLES, _WIDEST_RATTLE = 4.0, 0.1  # times the RMS of a rattle that are added to that; rad of one that count
_LOUD_RATTLE = 0.02  # rad, RMS
_AFRESH = 0.003, 0.2, 30.0, 300.0, 1.0  # deviations then: angles, speeds, torque, its rate, and the offset
_WILDEST = 3.0  # standard deviations that count toward adapting a noise
_HIGHEST_SURPRISE, _HIGHEST_NOISINESS = 4.0, 9.0
_FASTEST = 50.0  # rad/s beyond which the filter has diverged


@dataclass
class Rattle:
    """A light foot swings on a series spring faster than ticks can follow. A law that answered that would sustain it.

    Attributes:
        miss: The encoder's last reading less its prediction, rad.
        square: The mean square of its change from tick to tick, rad².
    """

    miss: Expression = 0.0
    square: Expression = 0.0

    @property
    def quiet(self) -> Expression:
        """Whether it is too small to mislead a check that holds the motor's quick motion against anything else."""
        return self.square < _LOUD_RATTLE**2


@dataclass
class Filter:
    """The filter's state.

    Attributes:
        surprise: The logarithm of a factor on the wearer's variance, which follows how hard they are to foresee.
        noisiness: The logarithm of a factor on the velocity sensor's variance.
        error: The last error in the predicted velocity, in standard deviations.
        misfit: The recent mean of its square.
        encoder: The last reading.
    """

    belief: Gaussian[Belief]
    encoder: Reading
    surprise: Expression = 0.0
    noisiness: Expression = 0.0
    error: Expression = 0.0
    misfit: Expression = 0.0
    rattle: Rattle = field(default_factory=Rattle)

    @classmethod
    def first(cls, device: Device, period: float, mean: Traits, spread: Traits) -> Filter:
        """Before the first tick, which must be marked as following a gap."""
        still = _alike(device, period, 0.0, 0.0, 0.0, 0.0, 0.0)
        return cls(Gaussian.independent(Belief(still, mean), Belief(still, spread)), Reading())


@dataclass(frozen=True)
class Evidence:
    """One tick's input. `Sensed` and `Estimator` describe the fields that they share with it.

    Attributes:
        before: With `now`, what was expected of the wearer at the last tick, and is now.
        load: The most that there may be in this tick, body weights.
        guessed: Whether that is only the preview's.
        walking: Whether the wearer walks as they usually do, so that the reference foresees their motion.
        speed: The motor's velocity, as rad/s at the ankle.
        supply: The voltage over the described one.
    """

    currents: Currents
    drive_delay: Expression
    before: Expected
    now: Expected
    load: Expression
    guessed: Expression
    walking: Expression
    angle: Reading
    speed: Reading
    torque: Reading
    supply: Reading
    elapsed: Expression
    gap: Expression
    learn: Expression


def filtered(device: Device, period: float, state: Filter, mass: Expression, spread: Traits, seen: Evidence) -> Filter:
    """Take in one tick, for a wearer of `mass` kg and traits that may wander by `spread`."""
    t = tuning_for(device)
    belief, elapsed, steps = state.belief, seen.elapsed, substeps(period)
    rough, traits = motion_of(belief.mean.moving), belief.mean.traits
    unsure = t.blur + t.supply_blur * belief.deviation(lambda mean: mean.traits.supply)
    doubt = unsure * device.motor.voltage / device.motor.resistance
    torque = belief.mean.moving.torque
    known = Known(rough, torque, doubt, seen.currents, seen.drive_delay, (seen.before, seen.now), elapsed)
    rates = Belief(_noise(device, period, mass, state, seen, known), _wander(t, spread, state.misfit))
    belief = belief.predicted(
        lambda mean: moved_on(device, mean, known, steps), mapped(lambda rate: rate * elapsed, rates)
    )
    belief, afresh = _restarted(device, period, spread, state, seen, belief)

    shares = _shares(t, belief.mean.moving, seen, seen.learn * (1 - afresh))
    jolt = device.acceleration_per_amp * (seen.currents.values[0] - seen.currents.values[1])
    noise = t.tachometer**2 * ca.exp(state.noisiness) + (t.late_noise * traits.velocity_delay * jolt) ** 2
    # With no encoder, nothing else would bring back a filter that takes the true velocity for an outlier.
    most = ca.if_else(seen.angle.believed, t.outlier, math.inf)
    belief, error = belief.corrected(lambda mean: sensed_speed(mean, elapsed / steps), seen.speed, noise, shares, most)
    rattle = _rattled(device, state.rattle, seen, belief.mean.moving)
    sensors = (
        (
            lambda mean: motion_of(mean.moving).foot,
            seen.angle,
            t.encoder**2 + t.rattle_noise * ca.fmax(rattle.square - t.quiet_miss**2, 0),
        ),
        (lambda mean: mean.moving.torque, seen.torque, t.torque_sensor**2),
    )
    for sensor, reading, variance in sensors:
        belief, _ = belief.corrected(sensor, reading, variance, shares, t.outlier)
    traits = belief.mean.traits
    supply = traits.supply + seen.supply.believed * ca.fmin(elapsed / t.supply_memory, 1) * (
        seen.supply.value - traits.supply
    )
    delay = clip(traits.delay, *(state.belief.mean.traits.delay + way * t.delay_pace * elapsed for way in (-1, 1)))
    # Beyond the currents that are remembered, nothing would show a delay to be too long.
    delay = ca.fmin(ca.if_else(afresh, traits.delay, delay), (seen.currents.values.numel() - 2) * period)
    mean = replace(belief.mean, traits=mapped(clip, replace(traits, supply=supply, delay=delay), LOWEST, HIGHEST))

    error = clip(error, -_WILDEST, _WILDEST)
    surprise = state.surprise + elapsed * t.surprise_rate * ca.fmin(seen.load, 1) * seen.speed.believed * (error**2 - 1)
    # Under a guessed load the errors come from the guess, and a filter that followed them more closely would ring.
    highest = ca.if_else(seen.guessed, -t.calmest, _HIGHEST_SURPRISE)
    # Errors that alternate in sign come from the sensor, and errors that persist from the model.
    noisiness = state.noisiness - elapsed * t.noisiness_rate * (error * state.error + t.noisiness_decay)
    return Filter(
        belief=replace(belief, mean=mean),
        encoder=seen.angle,
        surprise=clip(surprise, -t.calmest, highest),
        noisiness=clip(noisiness, 0, _HIGHEST_NOISINESS),
        error=error,
        misfit=state.misfit + (error**2 - state.misfit) * elapsed / (elapsed + t.misfit_memory),
        rattle=rattle,
    )


def _rattled(device: Device, state: Rattle, seen: Evidence, predicted: Moving) -> Rattle:
    """A tick later. Only the change in the encoder's miss counts, since a miss that lasts is the filter's own."""
    if device.series_stiffness is None:
        return state
    miss = seen.angle.believed * (seen.angle.value - motion_of(predicted).foot)
    square = ca.fmin((miss - state.miss) ** 2, _WIDEST_RATTLE**2)
    return Rattle(miss, state.square + (square - state.square) * seen.elapsed / (seen.elapsed + TUNING.rattle_memory))


def _alike(
    device: Device,
    period: float,
    angle: Expression,
    speed: Expression,
    torque: Expression,
    rate: Expression,
    offset: Expression,
) -> Moving:
    """A record with one value for all its angles and one for all its speeds; the limb's are 0."""
    motion = {"flex": 0.0, "limb_speed": 0.0}
    for part in ("rotor", "foot")[: coordinates(device)]:
        motion |= {part: angle, f"{part}_speed": speed}
    samples = min(math.ceil(HIGHEST.velocity_delay / period * substeps(period) - 1e-9) + 1, _MOST_SAMPLES)
    return Moving(motion, torque, rate, speed * np.ones(samples), offset)


def _noise(device: Device, period: float, mass: Expression, state: Filter, seen: Evidence, known: Known) -> Moving:
    """The variance that each moving quantity gains in a second."""
    t, mean, rough, elapsed = tuning_for(device), state.belief.mean, known.rough, seen.elapsed
    traits = mean.traits
    # A firmer wearer turns the same stray motion into more torque.
    firm = Impedance.of(traits)
    firmness = (firm.stiffness / t.stiff) ** 2 + (firm.damping / t.damped) ** 2 + (firm.socket / t.socketed) ** 2
    firmness += (mass / DEFAULT_MASS) ** 2
    flank = (seen.now.load - seen.before.load) / elapsed
    flank *= 1 + seen.guessed * t.guessed_flank
    wearer = ((t.stance_noise * seen.load) ** 2 + (t.flank_noise * flank) ** 2) * firmness * ca.exp(state.surprise)
    wearer *= ca.if_else(seen.walking, 1, t.idle_noise)
    # Backlash opens where the drivetrain passes on no torque.
    passed_on = (mean.moving.torque - device.passive_torque(rough.foot)) / t.play_width
    torque = t.level_noise**2 * wearer + t.play_noise**2 * seen.load / (1 + passed_on**2)
    offset = 2 * ca.if_else(seen.torque.believed, t.sensed_offset, t.offset) ** 2 / t.offset_memory
    noise = _alike(device, period, t.angle_noise**2, 0.0, torque, t.swing_noise**2 + wearer, offset)

    currents = seen.currents
    speed = device.ratio(rough.rotor) * rough.rotor_speed
    beyond = shortfall(device, traits, currents.means(traits.delay - seen.drive_delay, elapsed)[0], speed)
    unsure = (t.clip_noise * known.doubt * clip(beyond / known.doubt / t.clip_reach + 1, 0, 1)) ** 2
    unsure += (t.drive_noise * (currents.values[0] - currents.values[1])) ** 2
    rotor = (t.speed_noise**2 + unsure * elapsed) * device.acceleration_per_amp**2
    return replace(noise, motion=noise.motion | {"rotor_speed": rotor, "limb_speed": t.limb_noise**2})


def _wander(t: Tuning, spread: Traits, misfit: Expression) -> Traits:
    """The variance that each trait gains in a second."""
    excess = ca.fmax(misfit - 1, 0)
    lags = dict.fromkeys(("delay", "velocity_filter", "velocity_delay"), t.lag_wander / (1 + t.lag_haste * excess))
    wearer = dict.fromkeys(("stiffness", "damping", "socket"), t.wearer_wander / (1 + t.wearer_haste * excess))
    times = replace(mapped(lambda _: t.wander, spread), supply=t.supply_wander, **lags, **wearer)
    return mapped(lambda deviation, time: deviation**2 / time, spread, times)


def _shares(t: Tuning, moving: Moving, seen: Evidence, learn: Expression) -> Belief:
    """How much of its correction each quantity takes.

    The drivetrain shows best in swing, and the wearer while the reference knows what they are about to do.
    """
    free = 1 / (1 + (seen.load / t.free_load) ** 2)
    loaded = (1 - free) * ca.if_else(seen.walking, 1, t.idle_drive)
    drive = ca.fmin(free + loaded * t.stance_share, 1)
    cam = ca.fmin(free + loaded * t.cam_share + seen.torque.believed, 1)
    stiffness, quick = (ca.if_else(seen.walking, 1, idle) for idle in (t.idle_stiffness, t.idle_damping))
    sure = 1 - seen.guessed * (1 - t.guessed_share * (seen.now.load > t.full_load))
    stiffness, quick = sure * stiffness, sure * quick
    traits = Traits(1, 1, 1, drive, drive, 1, cam, cam, stiffness, quick, quick, quick)
    return Belief(mapped(lambda leaf: ca.SX.ones(leaf.shape), moving), mapped(lambda share: learn * share, traits))


def _restarted(
    device: Device, period: float, spread: Traits, state: Filter, seen: Evidence, belief: Gaussian[Belief]
) -> tuple[Gaussian[Belief], Expression]:
    """The prediction, or else the sensors' own word if it has lost them; and whether it had."""
    before, predicted = motion_of(state.belief.mean.moving), motion_of(belief.mean.moving)
    encoder, springy = seen.angle, device.series_stiffness is not None
    broken = 1 - is_finite(ca.sumsqr(flattened(state.belief)))
    lost = encoder.believed * (
        ca.fabs(encoder.value - predicted.foot) > _LOST[springy] + _RATTLES * ca.sqrt(state.rattle.square)
    )
    lost = ca.logic_or(lost, 1 - (ca.fabs(predicted.rotor_speed) < _FASTEST))
    afresh = ca.logic_or(ca.logic_or(seen.gap, lost), broken)

    angle = ca.if_else(encoder.believed, encoder.value, clip(before.foot, device.stops.low, device.stops.high))
    moved = encoder.believed * state.encoder.believed * (encoder.value - state.encoder.value) / seen.elapsed
    speed = ca.if_else(seen.speed.believed, seen.speed.value, moved)
    torque = delivered_torque(device, angle, speed, 0, seen.currents.values[0])
    torque = ca.if_else(
        seen.torque.believed, seen.torque.value, torque * ca.fmin(seen.load / tuning_for(device).light_load, 1)
    )
    moving = _alike(device, period, angle, speed, torque, 0.0, 0.0)
    if device.series_stiffness is not None:
        moving.motion["rotor"] = angle + (torque - device.passive_torque(angle)) / device.series_stiffness
    variances = Belief(_alike(device, period, *np.square(_AFRESH)), mapped(lambda deviation: deviation**2, spread))
    which = Belief(
        mapped(lambda leaf: afresh * ca.SX.ones(ca.SX(leaf).shape), moving), mapped(lambda _: broken, spread)
    )
    return belief.restarted(which, Belief(moving, USUAL), variances), afresh
