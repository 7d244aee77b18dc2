"""A check of signs, scales, zeros and delay with the foot in the air, before anyone stands on the leg."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynamics_models import Device
from dynamics_models.device.response import LONGEST_DELAY, ResponseTest
from dynamics_models.signals import DEFAULT_RATE, Array
from mpc.command import Command
from mpc.hardware.leg import Leg
from mpc.observation import Observation, as_number
from mpc.wording import likely_cause

_PERIOD = 1 / DEFAULT_RATE  # s
_ACCELERATION = 30.0  # rad/s² that the nudges aim for
_LARGEST_NUDGE = 0.3  # of the motor's largest current
_TRAVEL = 0.3  # rad from the start at which they end
_UNLOADED = 60.0  # N
_UNLOADED_TORQUE = 5.0  # Nm that a torque sensor may read in the air, on average
_FEWEST_TICKS = 40
_MOST_MISSING = 0.05  # of a signal's samples
_LONGEST_SEARCH = 0.15  # s of delay that are tried
_CLEAR_FIT = 0.5  # correlation between current and acceleration
_RESPONSE = 0.6, 1.6  # times the described
_AGREEMENT = 0.8, 1.25  # between two measures of the same motion
_FOLLOWING = 0.7, 1.3  # reported current over commanded
_BEYOND_STOPS = 0.1  # rad


@dataclass(frozen=True)
class UnloadedCheck:
    """What the check found. It cannot see a sign that motor and encoder share: the first nudge must lift the toes.

    Attributes:
        response: Acceleration per amp, over what the description implies.
        angle_ratio: Ankle motion by the encoder, over that by the motor.
        delay: From a command to the sensors, s.
        problems: Each with its likely cause; empty if the leg passed.
        current_ratio: The current that the drive reports, over that commanded; None if it reports none.
        motor_offset: Between the motor's zero and the encoder's, rad; None unless a series spring gives the torque.
    """

    response: float
    angle_ratio: float
    delay: float
    problems: tuple[str, ...]
    current_ratio: float | None = None
    motor_offset: float | None = None

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong."""
        return not self.problems


class _Row(NamedTuple):
    """One tick, with NaN for what is missing."""

    time: float
    current: float
    reported_current: float
    ankle_angle: float
    motor_velocity: float
    ankle_torque: float
    offset: float


class _Nudges:
    """Open-loop doublets that leave the foot where it was, since feedback would run away on a wrong sign."""

    def __init__(self, device: Device, seed: int) -> None:
        torque = _ACCELERATION * device.inertia + 2 * device.friction.coulomb
        size = min(torque / device.torque_per_amp(0.0), _LARGEST_NUDGE * device.motor.largest_current)
        rng = np.random.default_rng(seed)
        doublets = [np.repeat([1, -1, -1, 1], rng.integers(1, 4)) * rng.choice([-1, 1]) for _ in range(80)]
        self.currents = (size * np.concatenate([np.zeros(5), np.repeat([1, -1, -1, 1], 4), *doublets])).tolist()
        self.current = 0.0

    def step(self, observation: Observation) -> Command:
        return Command(self.current)


def check_unloaded(leg: Leg, *, seed: int = 0) -> UnloadedCheck:
    """Shake the free foot gently for about six seconds, and compare what the sensors say with the description.

    A leg that passes keeps the `motor_offset` that was measured, and labels its torque from then on.

    Raises:
        LegStopped: If the leg is stopped, before or during the check.
        HardwareError: If the drive or a sensor fails.
    """
    try:
        rows, problem = _shake(leg, seed)
    finally:
        leg.ramp_down()
    leg.require_running()
    signals = {name: _filled(column) for name, column in zip(_Row._fields, np.transpose(rows))}
    known = {name: column for name, column in signals.items() if column is not None}
    if not problem and not {"ankle_angle", "motor_velocity"} <= set(known):
        problem = "ankle_angle or motor_velocity is missing"
    if problem:
        return UnloadedCheck(math.nan, math.nan, math.nan, (problem,))
    check = _judge(known, leg.device)
    if check.passed and check.motor_offset is not None:
        leg.motor_offset = check.motor_offset
    return check


def _shake(leg: Leg, seed: int) -> tuple[list[_Row], str]:
    """The ticks of the shaking, and why it is of no use, if so."""
    nudges = _Nudges(leg.device, seed)
    rows: list[_Row] = []
    start = math.nan
    for nudge in nudges.currents:
        nudges.current = nudge
        leg.run(nudges, _PERIOD, rate=DEFAULT_RATE)
        seen = leg.observation
        row = _Row(
            time=seen.time,
            current=leg.current,
            reported_current=as_number(leg.report.current if leg.report else None),
            ankle_angle=as_number(seen.ankle_angle),
            motor_velocity=as_number(seen.motor_velocity),
            ankle_torque=as_number(seen.ankle_torque),
            offset=as_number(leg.apparent_offset()),
        )
        rows.append(row)
        if not abs(seen.grf_prosthesis or 0.0) <= _UNLOADED:
            return rows, f"grf_prosthesis is {seen.grf_prosthesis:.0f} N: lift the foot, or zero the load cell"
        if math.isnan(start):
            start = row.ankle_angle
        if math.isnan(start) and nudge:
            return rows, "ankle_angle is missing"
        if abs(row.ankle_angle - start) > _TRAVEL:
            break
    if len(rows) < _FEWEST_TICKS:
        return rows, "the ankle moved too far: ankle_angle may be in degrees, or the drive may take mA as A"
    return rows, ""


def _filled(column: Array) -> Array | None:
    """The signal with its few missing samples interpolated; None if it lacks more."""
    known = np.isfinite(column)
    if known.mean() < 1 - _MOST_MISSING:
        return None
    ticks = np.arange(len(column))
    return np.interp(ticks, ticks[known], column[known])


def _judge(signals: dict[str, Array], device: Device) -> UnloadedCheck:
    angle = signals["ankle_angle"]
    current = signals["current"]
    intervals = np.diff(signals["time"])
    velocity = signals["motor_velocity"] / device.ratio(float(np.clip(angle.mean(), -_TRAVEL, _TRAVEL)))
    test = ResponseTest(device, _PERIOD, _LONGEST_SEARCH)
    response, ticks_late, fit = test.best_fit(current[:-1], np.diff(velocity) / intervals)
    delay = ticks_late * _PERIOD
    driven = (velocity[1:] + velocity[:-1]) / 2 * intervals
    angle_ratio = _slope(np.diff(angle), driven)
    problems = []

    current_ratio = None
    if "reported_current" in signals:
        current_ratio = _current_ratio(signals["reported_current"], current)
        if not _FOLLOWING[0] < current_ratio < _FOLLOWING[1]:
            problems.append(
                f"the drive reports {current_ratio:.2g} times the current commanded: check whether it takes A or mA, "
                "and its current gains"
            )
    if fit < _CLEAR_FIT:
        problems.append(
            "the motor does not answer its current: the drive may be off, or may take mA where it is given A"
        )
    else:
        problems += _motion_problems(response, angle_ratio, delay)
    if not device.stops.low - _BEYOND_STOPS < angle[0] < device.stops.high + _BEYOND_STOPS:
        problems.append(f"ankle_angle is {angle[0]:.2f} rad, beyond the stops: check the encoder's zero")

    offset = None
    if "offset" in signals:
        offset = float(signals["offset"].mean())
        position_ratio = _slope(np.diff(signals["offset"] + angle), driven)
        if fit >= _CLEAR_FIT and not _AGREEMENT[0] < position_ratio < _AGREEMENT[1]:
            problems.append(
                f"the motor's position moves {position_ratio:.2g} times as far as its velocity says: "
                "one of them may be behind a gearbox"
            )
    elif "ankle_torque" in signals and abs(torque := signals["ankle_torque"].mean()) > _UNLOADED_TORQUE:
        problems.append(f"ankle_torque is {torque:.0f} Nm with the foot in the air: zero its sensor")
    return UnloadedCheck(response, angle_ratio, delay, tuple(problems), current_ratio, offset)


def _motion_problems(response: float, angle_ratio: float, delay: float) -> Iterator[str]:
    if response < 0:
        yield "the motor accelerates against its current: the sign of the current or of motor_velocity is flipped"
    elif not _RESPONSE[0] < response < _RESPONSE[1]:
        yield f"the motor's answer is {response:.2g} times the described: check units, ratio, inertia, constant"
    if not _AGREEMENT[0] < angle_ratio < _AGREEMENT[1]:
        cause = likely_cause(angle_ratio) or "check the ratio"
        yield f"ankle_angle moves {angle_ratio:.2g} times as far as the motor: {cause}"
    if delay > LONGEST_DELAY:
        yield f"the delay is {delay * 1000:.0f} ms, too long for a torque loop; look for a filter"


def _current_ratio(reported: Array, commanded: Array) -> float:
    """The gain from command to report, at the lag that explains the most."""
    lags = range(1, round(_LONGEST_SEARCH / _PERIOD))
    return max((_slope(reported[lag:], commanded[:-lag]) for lag in lags), key=abs)


def _slope(effect: Array, cause: Array) -> float:
    return float(effect @ cause / (cause @ cause + 1e-18))
