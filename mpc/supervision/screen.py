"""The `screen` stage: deciding, each tick, which readings can be believed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression, is_finite
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.gait.preview import LOAD, Preview
from dynamics_models.kalman import Reading
from dynamics_models.records import select
from dynamics_models.signals import FEET, GRAVITY, IMU
from mpc.supervision.agreement import Agreement, agreed
from mpc.supervision.checks import BRIDGE, CHECKS

_ANKLE = "ankle_angle", "motor_velocity"
_RANGE_MARGIN = 0.5  # of a signal's training range, added on each side before a value counts as unfamiliar
_BEYOND_STOPS = 0.15  # rad
_FASTEST_JOINT, _FASTEST_RATTLE = 15.0, 25.0  # rad/s; the second is a light foot's on a series spring
_FASTEST_SHANK = 20.0  # rad/s
_HARDEST_WEARER = 3.5  # Nm/kg
_STALE, _FROZEN = 0.004, 0.02  # rad that one ankle sensor may show while the other repeats itself: before that
#                                 one is passed over, and before it is frozen
_SPRUNG = 3.0  # times those behind a series spring, whose deflection is known only roughly
_STILL_LOAD, _STILL_TORQUE = 0.4, 0.3  # changes, in body weights and Nm/kg, that no ankle sits through unmoved
_TURNING = 0.08  # s for which a sound encoder may still repeat itself through those
_EXPECTED_LOAD = 0.3  # body weights under which a load cell that repeats its idle value is dead
_SUPPORT = 0.8  # body weights on both feet in walking, below which the other foot's must not repeat itself
_IMU_MEMORY = 0.3  # s over which a difference between the IMU's two signals is forgotten
_LONGEST_SWING = 1.2  # s


@dataclass(frozen=True)
class Bounds:
    """What one sensor can plausibly read, in its own unit.

    Attributes:
        fall: With `rise`, its fastest change in a second.
        patience: Seconds for which it may repeat itself in walking.
        idle: A size up to which it may repeat itself longer, as a force in swing does.
    """

    low: Expression = -1e9
    high: Expression = 1e9
    fall: Expression = 1e12
    rise: Expression = 1e12
    patience: float = math.inf
    idle: Expression = 0.0


def bounds_of(signal: str, device: Device, mass: Expression) -> Bounds:
    """For a wearer of `mass` kg."""
    weight = mass * GRAVITY
    motor = device.motor
    stops = device.stops
    hardest = device.torque_per_amp(0.0) * motor.largest_current + _HARDEST_WEARER * mass
    jerk = hardest / device.inertia * device.ratio(0.0)
    force = Bounds(-0.25 * weight, 3 * weight, 45 * weight, 80 * weight, 0.035, 0.05 * weight)
    ankle = _FASTEST_JOINT if device.series_stiffness is None else _FASTEST_RATTLE
    return {
        "ankle_angle": Bounds(stops.low - _BEYOND_STOPS, stops.high + _BEYOND_STOPS, ankle, ankle, 0.16, -1.0),
        "hip_angle": Bounds(-1.2, 2.4, _FASTEST_JOINT, _FASTEST_JOINT, 0.11),
        "shank_angle": Bounds(-2.5, 2.5, _FASTEST_SHANK, _FASTEST_SHANK, 0.11, -1.0),
        "shank_velocity": Bounds(-_FASTEST_SHANK, _FASTEST_SHANK, patience=0.11, idle=-1.0),
        **dict.fromkeys(("foot_contact", "gait_phase"), Bounds(0.0, 1.0)),
        "motor_velocity": Bounds(-2 * motor.max_speed, 2 * motor.max_speed, jerk, jerk, 0.16, -1.0),
        "ankle_torque": Bounds(-5 * mass, 5 * mass, 100 * mass, 100 * mass, 0.035, 0.05 * mass),
        **dict.fromkeys(FEET, force),
    }.get(signal, Bounds())


@dataclass
class Sensor:
    """One sensor's state, in its own unit.

    Attributes:
        low: With `high`, its range in the model's training data, widened.
        raw: The last reading, whatever it was.
        value: The last plausible one, `age` seconds ago.
        heard: Whether it has ever given a number.
        jumped: Whether it came too far too fast. That stands for as long as it repeats itself.
        repeated: Seconds for which it has not changed, counting only those in walking.
        same: Seconds for which it has not changed.
        missed: For an ankle sensor, how far the other says that the ankle has moved meanwhile, rad.
        stale: Whether that has been too far. It stands until the sensor changes, though the ankle may come back.
        reading: What later stages get. Its value is the last one believed, `doubted` seconds ago.
    """

    low: Expression = -math.inf
    high: Expression = math.inf
    raw: Expression = math.nan
    value: Expression = 0.0
    age: Expression = 1e3
    heard: Expression = 0.0
    jumped: Expression = 0.0
    repeated: Expression = 0.0
    same: Expression = 0.0
    missed: Expression = 0.0
    stale: Expression = 0.0
    frozen: Expression = 0.0
    reading: Reading = field(default_factory=Reading)
    doubted: Expression = 1e3


@dataclass
class Screen:
    """The stage's state.

    Attributes:
        still_load: With `still_current`, the load (body weights) and command (A) when an ankle sensor last changed.
        clean: Each signal for the reference: zeroed, bridged for a moment by its last value, and otherwise NaN.
        imu_drift: The shank's recent motion by its angle less that by its velocity, rad.
    """

    sensors: dict[str, Sensor]
    clean: dict[str, Expression]
    agreement: Agreement = field(default_factory=Agreement)
    still_load: Expression = 0.0
    still_current: Expression = 0.0
    imu_drift: Expression = 0.0

    @property
    def heard(self) -> dict[str, Expression]:
        """By signal, whether it has ever given a number."""
        return {name: sensor.heard for name, sensor in self.sensors.items()}

    @classmethod
    def first(cls, signals: tuple[str, ...], ranges: Mapping[str, tuple[float, float]]) -> Screen:
        """Before the first tick, given the lowest and highest of each signal that a model was trained on."""
        sensors = {name: Sensor() for name in signals}
        for name, (low, high) in ranges.items():
            sensors[name] = Sensor(low - _RANGE_MARGIN * (high - low), high + _RANGE_MARGIN * (high - low))
        return cls(sensors, dict.fromkeys(signals, math.nan))


@dataclass(frozen=True)
class Context:
    """What the stage needs beside the readings. The estimator and the preview are the last tick's.

    Attributes:
        timely: Whether the host's clock has been sound since the last tick.
        flowed: The mean current since the last tick, A.
        distrusted: By signal, whether a later check has tripped on it.
    """

    mass: Expression
    elapsed: Expression
    timely: Expression
    estimator: Estimator
    preview: Preview
    flowed: Expression
    distrusted: Mapping[str, Expression]


def screened(device: Device, period: float, state: Screen, raw: Mapping[str, Expression], context: Context) -> Screen:
    """Take a tick's readings, with NaN for any that is missing."""
    sensors = {
        name: _sampled(bounds_of(name, device, context.mass), period, sensor, raw[name], context)
        for name, sensor in state.sensors.items()
    }
    state, sensors = _against_each_other(device, state, sensors, context)
    usable = {name: (sensor.age == 0) * (1 - sensor.frozen) for name, sensor in sensors.items()}
    for name in _ANKLE:
        usable[name] *= 1 - context.distrusted[name]
        usable[name] *= 1 - sensors[name].stale
    angle, motor = (Reading(sensors[name].value, usable[name]) for name in _ANKLE)
    agreement = agreed(
        device,
        period,
        state.agreement,
        angle,
        motor,
        context.estimator,
        context.preview,
        context.flowed,
        state.sensors["ankle_angle"].age > 0,
        is_finite(raw["ankle_angle"]) * (sensors["ankle_angle"].age > BRIDGE) * motor.believed,
        context.elapsed,
        context.timely,
    )
    imu_drift = _imu_drift(state, sensors, context)
    distrusted = {**context.distrusted, "ankle_angle": agreement.bad_angle, "motor_velocity": agreement.bad_velocity}
    distrusted["shank_angle"] = ca.fmax(distrusted["shank_angle"], CHECKS["imu at odds"].exceeded(ca.fabs(imu_drift)))

    clean = {}
    for name, sensor in sensors.items():
        believed = usable[name] * (1 - distrusted[name])
        reading = Reading(ca.if_else(believed, sensor.value, sensor.reading.value), believed)
        doubted = (1 - believed) * (sensor.doubted + context.elapsed)
        sensors[name] = replace(sensor, reading=reading, doubted=doubted)
        offset = context.estimator.zeros[name].offset * context.mass * GRAVITY if name in FEET else 0
        bridge = 0.0 if name == "grf_intact" else BRIDGE  # the phase does better without it than with an old value
        clean[name] = ca.if_else(doubted > bridge, math.nan, reading.value - offset)
    sensors["ankle_angle"] = select(
        agreement.anchor.believed, replace(sensors["ankle_angle"], reading=agreement.anchor), sensors["ankle_angle"]
    )
    return replace(state, sensors=sensors, clean=clean, agreement=agreement, imu_drift=imu_drift)


def _imu_drift(state: Screen, sensors: dict[str, Sensor], context: Context) -> Expression:
    """While the angle is away the velocity keeps the reckoning, so that it must come back to the right place."""
    (old_angle, old_velocity), (angle, velocity) = ([each[name] for name in IMU] for each in (state.sensors, sensors))
    reckoned = context.timely * (old_velocity.age + velocity.age == 0) * (old_angle.age < _IMU_MEMORY)
    drift = angle.value - old_angle.value - (velocity.value + old_velocity.value) / 2 * context.elapsed
    return reckoned * (state.imu_drift + drift) / (1 + (angle.age == 0) * context.elapsed / _IMU_MEMORY)


def misled(state: Screen, elapsed: Expression) -> Expression:
    """Whether an ankle sensor has just been given up, so that what the estimator made of its last readings must go."""
    doubted = state.sensors["motor_velocity"].doubted
    patience = BRIDGE * (1 - state.agreement.bad_velocity)
    return ca.logic_or(state.agreement.anchor.believed, (doubted > patience) * (doubted - elapsed <= patience))


def screen_residuals(state: Screen) -> dict[str, Expression]:
    """For the supervisor."""
    residuals = {
        "ankle_angle disagrees": state.agreement.bad_angle,
        "motor_velocity disagrees": state.agreement.bad_velocity,
        "imu at odds": ca.fabs(state.imu_drift) * (state.sensors["shank_angle"].age == 0),
    }
    for name, sensor in state.sensors.items():
        outside = ca.logic_or(sensor.value < sensor.low, sensor.value > sensor.high)
        residuals[f"{name} unusable"] = sensor.age > 0
        residuals[f"{name} frozen"] = sensor.frozen
        residuals[f"{name} unfamiliar"] = sensor.reading.believed * outside
    angle, motor = (state.sensors[name] for name in _ANKLE)
    residuals["blind"] = (1 - angle.reading.believed) * (1 - motor.reading.believed)
    return residuals


def _sampled(bounds: Bounds, period: float, state: Sensor, raw: Expression, context: Context) -> Sensor:
    """Judge one reading by itself."""
    age = state.age + context.elapsed
    same = raw == state.raw
    span = ca.fmax(age, period)
    too_fast = ca.logic_or(raw - state.value > bounds.rise * span, state.value - raw > bounds.fall * span)
    jumped = ca.if_else(same, state.jumped, too_fast)
    plausible = is_finite(raw) * (raw >= bounds.low) * (raw <= bounds.high) * (1 - jumped)
    repeated = same * (state.repeated + context.elapsed * (context.preview.phase_step > 0))
    patience = ca.if_else(ca.fabs(raw) > bounds.idle, bounds.patience, max(bounds.patience, _LONGEST_SWING))
    return replace(
        state,
        raw=raw,
        value=ca.if_else(plausible, raw, state.value),
        age=(1 - plausible) * age,
        heard=ca.logic_or(state.heard, is_finite(raw)),
        jumped=jumped,
        repeated=repeated,
        same=same * plausible * (state.same + context.elapsed),
        frozen=same * plausible * ca.logic_or(state.frozen, repeated > patience),
    )


def _slack(device: Device, context: Context) -> Expression:
    """How far a drivetrain can wind up its spring against a fixture that holds the foot still, rad."""
    if device.series_stiffness is None:
        return 0.0
    hardest = device.torque_per_amp(0.0) * device.motor.largest_current
    return (
        (context.preview.phase_step == 0)
        * (context.estimator.outlook[0, LOAD] > 0.1)
        * 2
        * hardest
        / device.series_stiffness
    )


def _against_each_other(
    device: Device, state: Screen, sensors: dict[str, Sensor], context: Context
) -> tuple[Screen, dict[str, Sensor]]:
    """Find the sensors that repeat themselves although others show that they should not."""
    (angle, motor) = (sensors[name] for name in _ANKLE)
    force = sensors["grf_prosthesis"]
    moved = (
        (angle.age == 0) * (state.sensors["ankle_angle"].age == 0) * (angle.value - state.sensors["ankle_angle"].value)
    )
    driven = (motor.age == 0) * motor.value / device.ratio(context.estimator.motion.rotor) * context.elapsed
    # A velocity that froze first says nothing against the encoder.
    witness = (motor.same <= angle.same + 1.5 * context.elapsed) * (1 - state.agreement.bad_velocity)
    missed = (angle.same > 0) * (angle.missed + witness * (driven - state.agreement.wound_up))
    unmatched = (motor.same > 0) * (motor.missed + state.sensors["ankle_angle"].reading.believed * (moved - driven))
    unmatched += (
        (motor.same > 0) * (1 - state.sensors["ankle_angle"].reading.believed) * (angle.same > 0) * witness * -driven
    )

    load = force.value / (context.mass * GRAVITY)
    current = context.estimator.sent.values[0]
    still = (angle.same > 0) * ca.logic_or(motor.same > 0, motor.age > 0)
    pushed = ca.fabs(current - state.still_current) * device.torque_per_amp(0.0) > _STILL_TORQUE * context.mass
    silent = still * (force.age == 0) * ca.logic_or(ca.fabs(load - state.still_load) > _STILL_LOAD, pushed)
    # An encoder that is left alone repeats a count at every turn, so it gets longer than two that stop together.
    silent *= ca.logic_or((motor.same > 0) * witness, angle.same > _TURNING)
    state = replace(
        state,
        still_load=ca.if_else(still, state.still_load, load),
        still_current=ca.if_else(still, state.still_current, current),
    )

    slack = _slack(device, context)
    rough = 1.0 if device.series_stiffness is None else _SPRUNG
    changed = {}
    for name, sensor, travel in ("ankle_angle", angle, missed), ("motor_velocity", motor, unmatched):
        frozen = ca.logic_or(
            sensor.frozen, (sensor.same > 0) * ca.logic_or(silent, ca.fabs(travel) > _FROZEN * rough + slack)
        )
        stale = (sensor.same > 0) * ca.logic_or(sensor.stale, ca.fabs(travel) > _STALE * rough + slack)
        changed[name] = replace(sensor, missed=travel, stale=stale, frozen=frozen)
    expected = (context.preview.phase_step > 0) * (context.preview.table[1, LOAD] > _EXPECTED_LOAD)
    dead = (force.same > 0) * expected * (ca.fabs(load) < _EXPECTED_LOAD / 6)
    changed["grf_prosthesis"] = replace(force, frozen=ca.logic_or(force.frozen, dead))
    other = sensors["grf_intact"]
    unborne = (context.preview.phase_step > 0) * (load + other.value / (context.mass * GRAVITY) < _SUPPORT)
    dead = (other.same > 0) * unborne * (force.same == 0)
    changed["grf_intact"] = replace(other, frozen=ca.logic_or(other.frozen, dead))
    return state, sensors | changed
