"""Checking the ankle's encoder and the motor's velocity against each other."""

import math

from dynamics_models import Device

_DRIFT = 0.06  # rad by which the two may drift apart
_FROZEN = 0.015  # rad that one may travel while the other repeats itself
_OPPOSED = 0.2  # rad/s in opposite directions that, twice running, are neither noise nor a little skew in time
_MEMORY = 0.2  # s over which drift is forgotten
_PROOF = 0.1  # rad of motion in agreement that restore trust
_CAUSES = (  # ankle speed by the encoder over that by the motor
    (-1.0, "the sign of one may be flipped"),
    (math.degrees(1), "ankle_angle may be in degrees, or motor_velocity may be the joint's rather than the rotor's"),
    (math.radians(1), "motor_velocity may be in degrees/s"),
    (math.tau / 60, "motor_velocity may be in rpm"),
)


class Agreement:
    """Two sensors on one drivetrain must tell the same story. A locked joint does.

    Attributes:
        suspects: The signals that cannot be believed now.
        reason: Why not.
    """

    def __init__(self, device: Device, largest_torque: float) -> None:
        self._ratios = [
            float(device.ratio(min(max(index / 50 - 2, device.stops.low), device.stops.high))) for index in range(201)
        ]
        slack = 0.0 if device.series_stiffness is None else largest_torque / device.series_stiffness
        self._drift_limit, self._frozen_limit = _DRIFT + slack, _FROZEN + slack
        self._opposed = -math.inf if slack else -(_OPPOSED**2)
        self._against = 0
        self._angle: float | None = None
        self._velocity: float | None = None
        self._motor: float | None = None
        self._ratio = self._ratios[100]
        self._drift = self._unmatched = self._doubt = self._cross = self._square = self._blind = 0.0
        self.suspects: tuple[str, ...] = ()
        self.reason = ""

    def update(self, angle: float | None, motor: float | None, elapsed: float) -> float | None:
        """Take the believed readings (rad, rad/s), and return the ankle's speed if it can be trusted."""
        last_angle, last_velocity, last_motor, blind = self._angle, self._velocity, self._motor, self._blind
        self.suspects, self._motor = (), motor
        if angle is None:
            self._blind += elapsed
        else:
            self._angle, self._blind, self._ratio = angle, 0.0, self._ratios[int(angle * 50 + 100.5)]
        self._velocity = velocity = None if motor is None else motor / self._ratio
        if velocity is None or last_velocity is None or last_angle is None or elapsed > 0.06 or blind > 1:
            self._drift = self._unmatched = 0.0
            if velocity is None and angle is not None and last_angle is not None and not blind:
                velocity = (angle - last_angle) / elapsed
        elif angle is None:
            self._drift -= (velocity + last_velocity) / 2 * elapsed
        else:
            moved, driven = angle - last_angle, (velocity + last_velocity) / 2 * elapsed
            if moved and motor != last_motor:
                self._unmatched = 0.0
            else:
                self._unmatched += moved - driven
                if abs(self._unmatched) > self._frozen_limit:
                    return self._frozen(not moved, motor == last_motor, moved, driven, elapsed)
            self._drift = drift = self._drift * (1 - elapsed / _MEMORY) + moved - driven
            self._against = self._against + 1 if moved * driven < self._opposed * elapsed * elapsed else 0
            if self._against >= 2:  # waiting for drift would let the loop run away
                self._drift = drift = math.copysign(self._drift_limit, moved)
            if self._doubt or not -self._drift_limit < drift < self._drift_limit:
                self._weigh(moved, driven)
        if self._doubt:
            self.suspects = "ankle_angle", "motor_velocity"
            return None
        return velocity

    def _frozen(self, angle: bool, motor: bool, moved: float, driven: float, elapsed: float) -> float | None:
        self.suspects = ("ankle_angle",) * angle + ("motor_velocity",) * motor
        self.reason = f"{' and '.join(self.suspects)} {'are' if angle and motor else 'is'} frozen"
        self._drift = 0.0 if motor else self._unmatched  # the angle will catch up by this much
        return None if (angle and motor) or self._doubt else (driven if angle else moved) / elapsed

    def _weigh(self, moved: float, driven: float) -> None:
        self._cross = 0.95 * self._cross + moved * driven
        self._square = 0.95 * self._square + driven * driven
        if abs(self._drift) < self._drift_limit:
            if abs(moved - driven) < 0.5 * abs(moved):
                self._doubt = max(self._doubt - abs(moved), 0.0)
            return
        self._doubt = _PROOF
        self._drift = math.copysign(self._drift_limit, self._drift)
        cause = likely_cause(self._cross / (self._square + 1e-12))
        self.reason = "ankle_angle and motor_velocity disagree" + (cause and f"; {cause}")


def likely_cause(ratio: float) -> str:
    """The slip that would make the encoder show `ratio` times the motor's motion; empty if none would."""
    return next((cause for factor, cause in _CAUSES if 0.7 < ratio / factor < 1.4), "")
