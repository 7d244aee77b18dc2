"""A check of signs, scales and delay with the foot in the air, before anyone stands on the leg."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.device.response import LONGEST_DELAY, ResponseTest
from dynamics_models.signals import DEFAULT_RATE
from mpc.command import Command
from mpc.hardware.leg import Leg
from mpc.observation import Observation
from mpc.safety.agreement import likely_cause
from mpc.safety.pacer import as_number

_ACCELERATION = 30.0  # rad/s² that the nudges aim for
_TRAVEL = 0.3  # rad from the start at which they end
_UNLOADED = 60.0  # N


@dataclass(frozen=True)
class UnloadedCheck:
    """What the check found. It cannot see a sign that motor and encoder share: the first nudge must lift the toes.

    Attributes:
        response: Acceleration per amp, over what the description implies.
        angle_ratio: Ankle motion by the encoder, over that by the motor.
        delay: From a command to the sensors, s.
        problems: Each with its likely cause; empty if the leg passed.
    """

    response: float
    angle_ratio: float
    delay: float
    problems: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether nothing is wrong."""
        return not self.problems


class _Nudges:
    """Open-loop doublets that leave the foot where it was, since feedback would run away on a wrong sign."""

    def __init__(self, size: float, seed: int) -> None:
        rng = np.random.default_rng(seed)
        doublets = [np.repeat([1, -1, -1, 1], rng.integers(1, 4)) * rng.choice([-1, 1]) for _ in range(80)]
        self.currents = (size * np.concatenate([np.zeros(5), np.repeat([1, -1, -1, 1], 4), *doublets])).tolist()
        self.current = 0.0

    def step(self, observation: Observation) -> Command:
        return Command(self.current)


def check_unloaded(leg: Leg, *, seed: int = 0) -> UnloadedCheck:
    """Shake the free foot gently for about six seconds, and compare what the sensors say with the description."""
    device, period = leg.device, 1 / DEFAULT_RATE
    torque = _ACCELERATION * (device.rotor_inertia(0.0) + device.foot_inertia) + 2 * device.friction.coulomb
    nudges, rows, problems = (
        _Nudges(min(torque / device.torque_per_amp(0.0), 0.3 * device.motor.largest_current), seed),
        [],
        [],
    )
    for nudge in nudges.currents:
        nudges.current = nudge
        leg.run(nudges, period, rate=DEFAULT_RATE)
        seen = leg.observation
        rows.append((seen.time, leg.current, as_number(seen.ankle_angle), as_number(seen.motor_velocity)))
        if not abs(seen.grf_prosthesis or 0.0) <= _UNLOADED:
            problems.append(f"grf_prosthesis is {seen.grf_prosthesis:.0f} N: lift the foot, or zero the load cell")
        if not np.isfinite(rows[-1]).all():
            problems.append("ankle_angle or motor_velocity is missing")
        if problems or abs(rows[-1][2] - rows[0][2]) > _TRAVEL:
            break
    leg.stop()
    if problems or len(rows) < 40:
        moved = "the ankle moved too far: ankle_angle may be in degrees, or the drive may take mA as A"
        return UnloadedCheck(np.nan, np.nan, np.nan, tuple(problems or [moved]))

    time, current, angle, motor = np.transpose(rows)
    velocity, test = motor / device.ratio(float(np.clip(angle.mean(), -0.3, 0.3))), ResponseTest(device, period, 0.15)
    response, delay, fit = test.best_fit(current[:-1], np.diff(velocity) / np.diff(time))
    driven = (velocity[1:] + velocity[:-1]) / 2 * np.diff(time)
    ratio = float(np.diff(angle) @ driven / (driven @ driven + 1e-18))
    if fit < 0.5:
        problems.append(
            "the motor does not answer its current: the drive may be off, or may take mA where it is given A"
        )
    elif response < 0:
        problems.append(
            "the motor accelerates against its current: the sign of the current or of motor_velocity is flipped"
        )
    elif not 0.6 < response < 1.6:
        problems.append(
            f"the motor's answer is {response:.2g} times the described: check units, ratio, inertia, constant"
        )
    if fit >= 0.5 and not 0.8 < ratio < 1.25:
        problems.append(
            f"ankle_angle moves {ratio:.2g} times as far as the motor: {likely_cause(ratio) or 'check the ratio'}"
        )
    if fit >= 0.5 and delay * period > LONGEST_DELAY:
        problems.append(f"the delay is {delay * period * 1000:.0f} ms, too long for a torque loop; look for a filter")
    if not device.stops.low - 0.1 < angle[0] < device.stops.high + 0.1:
        problems.append(f"ankle_angle is {angle[0]:.2f} rad, beyond the stops: check the encoder's zero")
    return UnloadedCheck(response, ratio, delay * period, tuple(problems))
