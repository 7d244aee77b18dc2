"""What a good lab would build without MPC."""

from dataclasses import dataclass

import casadi as ca

from dynamics_models import Adaptation, Device, Model, Physics
from dynamics_models.compiled import Expression, clip
from dynamics_models.errors import require_non_negative
from dynamics_models.files import Strict
from dynamics_models.gait.preview import ANGLE, LOAD, TORQUE, USUAL
from dynamics_models.models.physics import slopes
from mpc.conventional.law import Conventional, Tick
from mpc.limits import Limits
from mpc.references.reference import Reference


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
    """

    torque: float = 4.0
    integral: float = 10.0
    smoothing: float = 0.005
    learning: float = 0.5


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

    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        return self._current(tick, ca.horzsplit(tick.table[ANGLE, :]), 0), tick.memory

    def _current(self, tick: Tick, angles: list[Expression], extra_torque: Expression) -> Expression:
        device, gains, angle, velocity = self.device, self.gains, tick.now["ankle_angle"], tick.now["velocity"]
        velocities = slopes(angles, self.period)
        ticks = min(gains.lead / self.period, len(angles) - 1.001)

        def ahead(values: list[Expression]) -> Expression:
            return values[int(ticks)] + ticks % 1 * (values[int(ticks) + 1] - values[int(ticks)])

        inertia = device.rotor_inertia(angle) + device.foot_inertia
        stance = self._stance(tick)
        stiffness = gains.swing_stiffness + stance * (gains.stance_stiffness - gains.swing_stiffness)
        damping = gains.swing_damping + stance * (gains.stance_damping - gains.swing_damping)
        acceleration = ahead(slopes(velocities, self.period))
        acceleration += stiffness * (angles[0] - angle) + damping * (velocities[0] - velocity)
        torque = (
            ahead(ca.horzsplit(tick.table[TORQUE, :])) - tick.spring(ahead(angles)) - device.cam.torque(ahead(angles))
        )
        torque += inertia * acceleration + extra_torque
        torque += device.friction.torque(ahead(velocities), torque / device.efficiency)
        return torque / device.torque_per_amp(angle)

    def _stance(self, tick: Tick) -> Expression:
        return clip(tick.outlook[LOAD, 0] / 0.3, 0, 1)


class PDObserver(FeedforwardPD):
    """The same, with feedback on the torque estimated from current, rotor acceleration and cam."""

    gains: ObserverGains
    observes = True

    def _default_gains(self) -> Gains:
        return ObserverGains()

    def law(self, tick: Tick) -> tuple[Expression, Expression]:
        gains, table, stance = self.gains, tick.table, self._stance(tick)
        # The estimate is the mean over the last tick, so it is held against the target half a tick ago.
        target = 1.5 * table[TORQUE, 0] - 0.5 * table[TORQUE, 1] - tick.spring(tick.now["ankle_angle"])
        error, integral = ca.vertsplit(tick.memory)
        error += self.period / (self.period + gains.smoothing) * (target - tick.now["estimated_torque"] - error)
        integral = stance * clip(integral + tick.gain * gains.integral * error * self.period, -150, 150)

        # Where earlier strides pressed harder than the reference expects, give way by that much.
        wearer, angles = self.model.physics.wearer, []
        for j in range(table.shape[1]):
            load, lesson = table[LOAD, j], tick.outlook[TORQUE, j] - table[USUAL, j]
            angles.append(table[ANGLE, j] - gains.learning * lesson * load / (wearer.stiffness * (load**2 + 0.1) + 1))
        return self._current(tick, angles, stance * tick.gain * gains.torque * error + integral), ca.vertcat(
            error, integral
        )
