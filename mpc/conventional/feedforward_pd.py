"""What a good lab would build without MPC."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca

from dynamics_models import Adaptation, Device, Model, Physics
from dynamics_models.compiled import Expression, clip
from dynamics_models.errors import require_non_negative, require_type
from dynamics_models.files import Strict
from dynamics_models.gait.preview import ANGLE, LOAD, TORQUE
from mpc.conventional.law import Conventional, Moment
from mpc.limits import Limits
from mpc.references.reference import Reference

_STANCE = 0.3  # body weights from which the stance gains apply in full
_WINDUP = 150.0  # Nm
_UNREST, _UNREST_MEMORY = 12.0, 1.5  # Nm RMS of error that halve the torque feedback, over so many seconds


@dataclass(frozen=True)
class Gains(Strict):
    """Gains on the ankle angle, per kg m² of inertia at the ankle, so that they carry over between devices.

    Attributes:
        stance_stiffness: 1/s², under full load.
        stance_damping: 1/s.
        swing_stiffness: 1/s², with no load.
        swing_damping: 1/s.
        lead: How far ahead the feedforward reads the reference, s.
    """

    stance_stiffness: float = 100.0
    stance_damping: float = 15.0
    swing_stiffness: float = 500.0
    swing_damping: float = 30.0
    lead: float = 0.004

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))


@dataclass(frozen=True)
class ObserverGains(Gains):
    """Further gains, on the error of the estimated torque.

    Attributes:
        torque: Nm of motor torque per Nm of error.
        integral: The same per Nm s.
        smoothing: Time constant of the filter on that error, s.
        learning: Share of what earlier strides taught that is fed forward.
        caution: The power to which `controller.gain` scales the feedback; 0 ignores how stiff and late the leg is.
    """

    torque: float = 4.0
    integral: float = 10.0
    smoothing: float = 0.005
    learning: float = 0.5
    caution: float = 1.0


class FeedforwardPD(Conventional):
    """Feeds forward the cam, friction and rotor inertia along the reference, with PD on the ankle angle."""

    def __init__(
        self,
        model: Model | Physics | Device,
        reference: Reference,
        limits: Limits | None = None,
        *,
        gains: Gains | None = None,
        adaptation: Adaptation | None = None,
    ) -> None:
        self.gains = gains or self._default_gains()
        super().__init__(model, reference, limits, adaptation=adaptation)

    def _default_gains(self) -> Gains:
        return Gains()

    def renew(self, gains: Gains) -> None:
        """Become as a new controller with these gains would be, its winding cold, but in a fraction of the time."""
        require_type(type(self.gains), gains=gains)
        self.gains = gains
        self.routine = replace(self.routine, first_tick=replace(self.routine.first_tick, law=self._first_law()))
        self._array[:] = self.routine.first_array
        self.reset()

    def _gains(self) -> dict[str, float]:
        return dict(vars(self.gains))

    @classmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        return cls._along(moment, moment.now.preview.table[:, ANGLE], 0), {}

    @classmethod
    def _along(cls, moment: Moment, angles: Expression, extra_torque: Expression) -> Expression:
        """The motor torque (Nm) that follows these angles and delivers the target."""
        device = moment.device
        gains = moment.gains
        stance = cls._stance(moment)
        velocities = moment.rates(angles)
        stiffness = gains.swing_stiffness + stance * (gains.stance_stiffness - gains.swing_stiffness)
        damping = gains.swing_damping + stance * (gains.stance_damping - gains.swing_damping)
        feedback = stiffness * (moment.then(angles) - moment.angle) + damping * (
            moment.then(velocities) - moment.velocity
        )
        angle, velocity = (moment.then(series, gains.lead) for series in (angles, velocities))
        torque = moment.wanted(TORQUE, gains.lead) - moment.spring(angle) - device.cam.torque(angle) + extra_torque
        torque += moment.inertia * (moment.then(moment.rates(velocities), gains.lead) + feedback)
        return torque + device.friction.torque(velocity, torque / device.efficiency)

    @staticmethod
    def _stance(moment: Moment) -> Expression:
        return clip(moment.then(moment.now.estimator.outlook[:, LOAD]) / _STANCE, 0, 1)

    @staticmethod
    def _feedback(moment: Moment) -> tuple[dict[str, Expression], Expression]:
        """What to remember of the estimated torque's error, and the factor on any gain that acts on it.

        Unlike a plan, a fixed gain knows nothing of a socket's resonance, so it yields to an error that lasts.
        """
        error = moment.wanted(TORQUE) - moment.spring(moment.angle) - moment.torque
        smoothed = moment.now.continuing * moment.memory["error"]
        smoothed += moment.period / (moment.period + moment.gains.smoothing) * (error - smoothed)
        unrest = moment.memory["unrest"]
        unrest += moment.period / (moment.period + _UNREST_MEMORY) * ((error / _UNREST) ** 2 - unrest)
        boldness = moment.now.preview.priority**0.5 * moment.now.caution.torque**moment.gains.caution
        return {"error": smoothed, "unrest": unrest}, boldness / (1 + unrest**2)


class PDObserver(FeedforwardPD):
    """The same, with proportional and integral feedback on the estimated torque."""

    gains: ObserverGains

    def _default_gains(self) -> Gains:
        return ObserverGains()

    def _memory(self) -> dict[str, Any]:
        return {"error": 0.0, "unrest": 0.0, "integral": 0.0}

    @classmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        gains = moment.gains
        table = moment.now.preview.table
        stance = cls._stance(moment)
        felt, boldness = cls._feedback(moment)
        error = felt["error"]
        integral = moment.now.continuing * moment.memory["integral"] + boldness * gains.integral * error * moment.period
        integral = stance * clip(integral, -_WINDUP, _WINDUP)

        # Where earlier strides pressed harder than the reference expects, give way by that much.
        estimator = moment.now.estimator
        loads = table[:, LOAD]
        stiffness = ca.exp(estimator.belief.traits.stiffness) * (loads**2 + 0.1)
        angles = table[:, ANGLE] - gains.learning * estimator.lessons.coming * loads / stiffness
        torque = cls._along(moment, angles, stance * boldness * gains.torque * error + integral)
        return torque, {**felt, "integral": integral}
