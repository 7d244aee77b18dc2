"""Checking the ankle's encoder and the motor's velocity against each other, and telling which of them is wrong."""

from dataclasses import dataclass, field

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression, clip
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.gait.preview import ANGLE, LOAD, Preview
from dynamics_models.kalman import Reading
from mpc.supervision.checks import UNLOADED
from mpc.supervision.spring import Interval, Spring, deflected

_DRIFT = 0.035, 0.07  # rad by which the two may drift apart, beyond what an uncertain lag or spring explains: on a
#                       rigid drive, and behind a series spring
_MEMORY = 0.2  # s over which drift and evidence are forgotten
_PROOF = 0.15  # rad of motion in agreement that restore trust
_OPPOSED = 1.0  # rad/s in opposite directions that renew a doubt, since a wound spring hides the drift
_CLEARING = 0.05  # rad of it over which the evidence then fades
_PARDON = 0.6  # s without drift that restore it too, unless it is lost again and again
_STRIKES, _STRIKE_MEMORY = 2.5, 20.0  # how often that is, and over how many seconds
_RECENT = 0.7  # strikes above which a verdict is kept between two doubts
_SMOOTHING = 0.015  # s, against the encoder's steps
_RESPONSE = 0.04  # s for which a change of current is expected to show in the speed
_NOISE = 0.06  # rad/s of difference that are no evidence
_CALM = 0.5  # strain below which a difference counts for less: a working spring sets the two apart as well
_CONVICTION = 0.3  # rad of evidence at most, so that a wrong verdict can be overturned
_SMOOTH = 0.25, 0.9  # rad/s by which one sensor's speed may change more than the other's in a tick: rigid, and sprung
_FINE = 0.01  # s of period beyond which that grows with its square: one speed is a tick's mean, and the other is not
_RATTLES, _RATTLE_MEMORY = 5.0, 0.3  # times the usual such change that is allowed besides a spring, over so many s
_JOLT, _JOLT_CONVICTION = 0.1, 0.2  # rad of evidence for each rad/s beyond that, and at most
_RATTLE_TIME = 0.015  # s; times that usual change, how far a rattling foot strays from its spring's deflection
_USUAL = 0.3  # share that the usual motion keeps as a witness, where a series spring is a better one
_FLUNG = 4.0  # rad/s above which a foot carries little, whatever load is expected
_LEAP = 0.025  # rad beyond such a change that convict the encoder at once
_WINDING = 0.1, 0.3  # rad more than the foot moved by which the motor's speed may imply that a spring wound in a tick:
#                      before that speed is the suspect in a doubt, and before it raises one
_ABSENCE = 2.0  # rad of evidence a second against the one sensor that is unusable by itself
_PRESUMPTION = 0.03, 0.01  # rad of evidence against the motor at first, since an encoder rarely fails without a jolt
_SPRING_DOUBT = 0.5  # of a series spring's recent deflection, which comes from an estimated torque
_LAG_DOUBT = 0.002, 0.25, 2.5  # a velocity's lag may be off by these: s, a share of it, and standard deviations


@dataclass
class Agreement:
    """Two sensors on one drivetrain must tell the same story. A locked joint does.

    Attributes:
        angle: The last usable reading, rad.
        reckoning: Whether the motor has moved that on. The step back to a reading is then no speed of the encoder's.
        speed: The last usable velocity, as rad/s at the ankle.
        anchor: On the tick when the encoder is given up, the angle as it would be without its drift.
        drift: Recent motion by the encoder less that by the motor, rad.
        strain: That drift over its tolerance.
        doubt: Motion in agreement that is still needed before both are believed again, rad.
        strikes: How often trust has been lost lately.
        evidence: How much further the motor has strayed from the expected speed than the encoder has, rad.
        jolts: The same from sudden changes of speed, which the sensor that fails shows and the other does not.
        rattle: The usual size of such a change, rad/s. A light foot rattles on a series spring.
        encoder_speed: In the last tick, rad/s.
        by_encoder: With `by_motor`, the smoothed speed, rad/s.
        cross: With `square`, the sums that give the ratio of the one to the other.
        recent_speed: The motor's, averaged over the drift's memory.
        wound_up: By how much a series spring's deflection changed in this tick, rad.
        wound: The largest recent change in a series spring's deflection, rad.
        response: The speed that recent changes of current should have caused, rad/s.
    """

    angle: Reading = field(default_factory=Reading)
    reckoning: Expression = 0.0
    speed: Reading = field(default_factory=Reading)
    anchor: Reading = field(default_factory=Reading)
    drift: Expression = 0.0
    strain: Expression = 0.0
    doubt: Expression = 0.0
    strikes: Expression = 0.0
    evidence: Expression = 0.0
    jolts: Expression = 0.0
    rattle: Expression = 4.0  # a run may begin with the foot on the rebound
    encoder_speed: Reading = field(default_factory=Reading)
    by_encoder: Expression = 0.0
    by_motor: Expression = 0.0
    cross: Expression = 0.0
    square: Expression = 0.0
    recent_speed: Expression = 0.0
    wound_up: Expression = 0.0
    spring: Spring = field(default_factory=Spring)
    recent_deflection: Expression = 0.0
    wound: Expression = 0.4  # a run may begin with the spring wound up, or about to be
    recent_current: Expression = 0.0
    response: Expression = 0.0
    bad_angle: Expression = 0.0
    bad_velocity: Expression = 0.0


def agreed(
    device: Device,
    period: float,
    state: Agreement,
    angle: Reading,
    motor: Reading,
    estimator: Estimator,
    preview: Preview,
    flowed: Expression,
    returning: Expression,
    garbled: Expression,
    elapsed: Expression,
    timely: Expression,
) -> Agreement:
    """Take the two readings (rad, and rad/s of the rotor), with the last tick's estimator and preview.

    Args:
        flowed: The mean current since then, A.
        returning: Whether the encoder was implausible in the last tick.
        garbled: Whether it keeps giving implausible numbers. Then a plausible one must first agree with the motor.
        timely: Whether `elapsed` can be trusted, and is short enough to compare them over.
    """

    def toward(old: Expression, new: Expression, time: float) -> Expression:
        return old + (new - old) * elapsed / (time + elapsed)

    belief = estimator.filter.belief
    place = clip(angle.value, device.stops.low, device.stops.high)
    speed = motor.value / device.ratio(place)
    both = timely * angle.believed * state.angle.believed * motor.believed * state.speed.believed
    lag = belief.mean.traits.velocity_filter + belief.mean.traits.velocity_delay
    driven = (speed + state.speed.value) / 2 * elapsed + lag * (speed - state.speed.value)
    moved = angle.value - state.angle.value
    spring = state.spring
    springy = device.series_stiffness is not None
    jolt = ca.fabs(speed - state.speed.value) - ca.fabs(moved / elapsed - state.encoder_speed.value)
    smooth = _SMOOTH[springy] * max(period / _FINE, 1) ** 2 + _RATTLES * springy * state.rattle
    leapt = both * ca.fmax(state.encoder_speed.believed, returning) * (-(jolt + smooth) * elapsed > _LEAP)
    deflection = wound_up = mirrored = 0.0
    if springy:
        late = ca.fmax(belief.mean.traits.delay - estimator.drive_delay, 0) + device.motor.current_lag + lag
        command = estimator.flowed.after(flowed, elapsed).means(late, elapsed)[0]
        usable = timely * motor.believed * state.speed.believed
        interval = Interval(
            place, moved / elapsed, (state.speed.value, speed), command, usable, both * (1 - leapt), elapsed
        )
        spring = deflected(device, belief.mean.traits, spring, interval)
        deflection = spring.read.deflection
        mirrored = spring.mirrored * estimator.filter.rattle.quiet
        wound_up = state.spring.sound * (deflection - state.spring.read.deflection)
    unshown = timely * motor.believed * state.speed.believed * (ca.fabs(wound_up) - ca.fabs(moved))
    overwound = unshown > _WINDING[1]
    lurched = ca.logic_or(overwound, both * (unshown > _WINDING[0]) * (state.doubt == 0))
    # While the encoder is away the motor keeps the reckoning, so that it must come back to the right place.
    reckoning = timely * (1 - angle.believed) * state.angle.believed * motor.believed * state.speed.believed
    reckoning *= 1 - overwound
    passed_on = driven - wound_up
    reckoned = Reading(
        ca.if_else(reckoning, state.angle.value + passed_on, angle.value), ca.fmax(reckoning, angle.believed)
    )
    drift = toward(state.drift, 0, _MEMORY) + both * (moved - passed_on)

    recent_speed = toward(state.recent_speed, speed, _MEMORY)
    recent_deflection = toward(state.recent_deflection, deflection, _MEMORY)
    wound = ca.fmax(toward(state.wound, 0, _MEMORY), ca.fabs(deflection - recent_deflection))
    unsure = belief.deviation(lambda mean: mean.traits.velocity_filter + mean.traits.velocity_delay)
    lag_doubt = _LAG_DOUBT[0] + _LAG_DOUBT[1] * lag + _LAG_DOUBT[2] * unsure
    tolerance = _DRIFT[springy] + lag_doubt * ca.fabs(speed - recent_speed) + _SPRING_DOUBT * wound
    tolerance += springy * _RATTLE_TIME * state.rattle
    strain = ca.fabs(drift) / tolerance

    by_encoder = ca.if_else(both, toward(state.by_encoder, moved / elapsed, _SMOOTHING), state.by_encoder)
    by_motor = ca.if_else(both, toward(state.by_motor, driven / elapsed, _SMOOTHING), state.by_motor)
    matching = both * (ca.fabs(by_encoder - by_motor) < 0.5 * ca.fabs(by_encoder))
    opposed = both * (state.doubt > 0) * (by_encoder * by_motor < -(_OPPOSED**2))
    disagree = ca.mmax(ca.vertcat(strain > 1, opposed, mirrored, leapt, overwound, garbled))
    strikes = toward(state.strikes, 0, _STRIKE_MEMORY) + disagree * (state.doubt == 0)
    proof = matching * ca.fabs(moved) + both * (strain < 0.5) * (strikes < _STRIKES) * _PROOF * elapsed / _PARDON
    doubt = ca.if_else(disagree, _PROOF, ca.fmax(state.doubt - proof, 0))

    # In walking the wearer's usual motion is the third witness, and otherwise the answer to the current.
    recent_current = toward(state.recent_current, estimator.acted, _RESPONSE)
    per_amp = device.acceleration_per_amp
    response = toward(state.response, _RESPONSE * per_amp * (estimator.acted - recent_current), _RESPONSE)
    usual = (preview.table[1, ANGLE] - preview.table[0, ANGLE]) / period
    expected = ca.if_else(preview.phase_step > 0, usual, response)
    against = ca.fabs(by_motor - expected) - ca.fabs(by_encoder - expected)
    if springy:
        flung = (ca.fabs(speed) > _FLUNG) * (speed * spring.speed < 0)  # in one direction, only the unit may be wrong
        free = ca.logic_or(estimator.outlook[0, LOAD] < UNLOADED, flung)
        against = _USUAL * against + spring.against_motor + free * spring.against_motor_if_free
    against -= clip(against, -_NOISE, _NOISE)
    against *= ca.fmin(ca.fmax(strain / _CALM, doubt > 0), 1) ** 2
    rattle = toward(state.rattle, both * state.encoder_speed.believed * ca.fmin(ca.fabs(jolt), smooth), _RATTLE_MEMORY)
    jolt = state.encoder_speed.believed * (jolt - clip(jolt, -smooth, smooth))
    evidence = ca.if_else(ca.fmax(doubt, strikes > _RECENT), state.evidence, toward(state.evidence, 0, _MEMORY))
    evidence += (both * against + _ABSENCE * (angle.believed - motor.believed)) * elapsed
    # Only the jolts that lead up to a first doubt count, since a sound foot jolts too.
    settled = ca.logic_or(state.doubt > 0, state.strikes > _RECENT)
    jolts = ca.if_else(settled, state.jolts, toward(state.jolts, 0, _MEMORY) + both * _JOLT * jolt)
    jolts = ca.if_else(leapt * (state.doubt == 0), -_JOLT_CONVICTION, jolts)
    jolts, evidence = (ca.if_else(lurched, _JOLT_CONVICTION, each) for each in (jolts, evidence))
    # Motion in agreement clears both, so that an old verdict does not decide a new fault.
    clearing = 1 + (doubt == 0) * matching * ca.fabs(moved) / _CLEARING
    evidence = clip(evidence / clearing, -_CONVICTION, _CONVICTION)
    jolts = clip(jolts / clearing, -_JOLT_CONVICTION, _JOLT_CONVICTION)
    encoder_to_blame = evidence + jolts + _PRESUMPTION[springy] < 0
    # A doubt that is running out is no ground to accuse the other sensor.
    encoder_to_blame = ca.if_else((state.doubt > 0) * (doubt < state.doubt), state.bad_angle, encoder_to_blame)
    return Agreement(
        angle=reckoned,
        reckoning=reckoning,
        speed=Reading(speed, motor.believed),
        anchor=Reading(
            angle.value - drift, both * (1 - state.bad_angle) * (doubt > 0) * encoder_to_blame * (1 - leapt)
        ),
        drift=clip(drift, -2 * tolerance, 2 * tolerance),
        strain=strain,
        doubt=doubt,
        strikes=strikes,
        evidence=evidence,
        jolts=jolts,
        rattle=rattle,
        encoder_speed=Reading(ca.if_else(reckoning, passed_on, moved) / elapsed, both * (1 - state.reckoning)),
        by_encoder=by_encoder,
        by_motor=by_motor,
        cross=toward(state.cross, by_encoder * by_motor, 2 * _SMOOTHING),
        square=toward(state.square, by_motor**2, 2 * _SMOOTHING),
        recent_speed=recent_speed,
        wound_up=wound_up,
        spring=spring,
        recent_deflection=recent_deflection,
        wound=wound,
        recent_current=recent_current,
        response=response,
        bad_angle=(doubt > 0) * encoder_to_blame,
        bad_velocity=(doubt > 0) * (1 - encoder_to_blame),
    )
