"""What the motor says of the foot behind a series spring, and whether that fits better with one sensor flipped.

The rotor's speed and current give the spring's deflection, and so the foot's motion. The current enters with a sign
that no sensor's fault changes, which tells a flipped velocity from a flipped encoder. Either would turn the
controller's feedback around, and on a light rotor that must be found within a few ticks.
"""

from dataclasses import dataclass, field

import casadi as ca

from dynamics_models import Device
from dynamics_models.compiled import Expression
from dynamics_models.device.motion import delivered_torque
from dynamics_models.estimation.belief import Traits
from dynamics_models.estimation.process import flowing

_SMOOTHING = 0.015  # s, against the foot's rattle and a misplaced change of current
_MEMORY = 0.04  # s over which misfits are averaged
_CLEARLY, _VERDICT = 6.0, 10.0  # times better that one must fit than the other, and the rad/s that this counts for
_SLACK = 150.0  # rad/s of evidence for each rad by which one sign of the velocity leaves the spring slacker
_MOST_SLACK = 0.1  # rad that count in the velocity's favour, so that one wild reading of it convicts no encoder
_BETTER, _LEAST_MISFIT = 4.0, 0.45  # times better that a flipped sensor must fit, and by how many rad/s besides


@dataclass
class Account:
    """The foot by the motor, with one sign of the velocity.

    Attributes:
        deflection: Of the spring, rad.
        speed: Of the foot, smoothed, rad/s.
    """

    deflection: Expression = 0.0
    speed: Expression = 0.0


@dataclass
class Spring:
    """The check's state. Speeds are in rad/s, and misfits are their mean squares.

    Attributes:
        late: The encoder's speed, made as late as the motor's; `speed` is that smoothed.
        sound: Whether the last tick's deflections can be gone on from.
    """

    read: Account = field(default_factory=Account)
    flipped: Account = field(default_factory=Account)
    late: Expression = 0.0
    speed: Expression = 0.0
    misfit: Expression = 0.0
    misfit_if_motor: Expression = 0.0
    misfit_if_encoder: Expression = 0.0
    sound: Expression = 0.0

    @property
    def misfit_if_flipped(self) -> Expression:
        """The lesser of the two."""
        return ca.fmin(self.misfit_if_motor, self.misfit_if_encoder)

    @property
    def mirrored(self) -> Expression:
        """Whether one of the two sensors is clearly flipped."""
        return self.misfit > _BETTER * self.misfit_if_flipped + _LEAST_MISFIT**2

    @property
    def against_motor(self) -> Expression:
        """How much better a flipped velocity fits than a flipped encoder, rad/s. A clear case counts for more."""
        motor = self.misfit_if_motor
        encoder = self.misfit_if_encoder
        clear = self.mirrored * ((encoder > _CLEARLY * motor) - (motor > _CLEARLY * encoder))
        return ca.fabs(self.speed + self.read.speed) - ca.fabs(self.speed - self.flipped.speed) + _VERDICT * clear

    @property
    def against_motor_if_free(self) -> Expression:
        """The same for a foot with no load, whose spring is slack. It tells even while the current is smooth."""
        return _SLACK * ca.fmax(ca.fabs(self.read.deflection) - ca.fabs(self.flipped.deflection), -_MOST_SLACK)


@dataclass(frozen=True)
class Interval:
    """One tick's measurements.

    Attributes:
        angle: rad.
        foot_speed: By the encoder, rad/s.
        speeds: The rotor's at its start and its end, as rad/s at the ankle.
        command: The mean current sent as long ago as those speeds are late, A.
        driven: Whether both speeds are usable; `both` is whether the encoder's are too.
    """

    angle: Expression
    foot_speed: Expression
    speeds: tuple[Expression, Expression]
    command: Expression
    driven: Expression
    both: Expression
    elapsed: Expression


def deflected(device: Device, traits: Traits, state: Spring, tick: Interval) -> Spring:
    """Take in one tick."""
    assert device.series_stiffness
    elapsed = tick.elapsed
    compared = tick.both * state.sound

    def toward(old: Expression, new: Expression, time: Expression) -> Expression:
        return old + (compared * new - old) * elapsed / (time + elapsed)

    def account(old: Account, sign: float) -> Account:
        before, after = (sign * speed for speed in tick.speeds)
        speed = (before + after) / 2
        current = traits.gain * flowing(device, traits, tick.command, device.ratio(tick.angle) * speed, 1e-3)
        torque = delivered_torque(device, tick.angle, speed, traits.inertia * (after - before) / elapsed, current)
        deflection = (torque - device.passive_torque(tick.angle)) / device.series_stiffness
        deflection = ca.if_else(tick.driven, deflection, old.deflection)
        return Account(deflection, toward(old.speed, before - (deflection - old.deflection) / elapsed, _SMOOTHING))

    read = account(state.read, 1.0)
    flipped = account(state.flipped, -1.0)
    late = toward(state.late, tick.foot_speed, traits.velocity_filter + traits.velocity_delay + elapsed / 2)
    speed = toward(state.speed, late, _SMOOTHING)
    # While the readings fit best as they are, the past says nothing about which of them will be flipped.
    better = state.misfit_if_flipped
    if_motor, if_encoder = (
        ca.if_else(state.misfit < better, better, each) for each in (state.misfit_if_motor, state.misfit_if_encoder)
    )
    return Spring(
        read=read,
        flipped=flipped,
        late=late,
        speed=speed,
        misfit=toward(state.misfit, (speed - read.speed) ** 2, _MEMORY),
        misfit_if_motor=toward(if_motor, (speed - flipped.speed) ** 2, _MEMORY),
        misfit_if_encoder=toward(if_encoder, (speed + read.speed) ** 2, _MEMORY),
        sound=tick.driven,
    )
