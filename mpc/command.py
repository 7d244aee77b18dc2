"""What a controller answers, and the protocol that every controller follows."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, runtime_checkable

from dynamics_models.gait import Gait
from dynamics_models.signals import Array
from mpc.observation import Observation


class Status(StrEnum):
    """Which rung of the ladder made a command."""

    OK = "ok"  # the chosen model and optimizer, or the chosen conventional law
    FALLBACK = "fallback"  # the analytical model with `sqp`, the last plan, or the chosen law short of a sensor
    DAMPING = "damping"  # a passive foot: damping, and the spring that the device lacks
    OFF = "off"  # a ramp to zero


class Fault(StrEnum):
    """Why a command's status is not "ok". A sensor's fault bears the sensor's name."""

    ANKLE_ANGLE = "ankle_angle"
    MOTOR_VELOCITY = "motor_velocity"
    GRF_PROSTHESIS = "grf_prosthesis"
    GRF_INTACT = "grf_intact"
    HIP_ANGLE = "hip_angle"
    ANKLE_TORQUE = "ankle_torque"
    IMU = "imu"  # either of its two signals
    GAIT_PHASE = "gait_phase"
    OTHER_SENSOR = "other-sensor"  # a further signal that the model or the reference reads
    UNFAMILIAR = "unfamiliar"  # a sound signal is far outside the model's training data
    CURRENT = "current"  # `applied_current` or `sent_current` is implausible
    REVERSED = "reversed"  # the motor answers backward
    CLOCK = "clock"  # the host stalled, is too slow, or its time stamps stand still
    DEADLINE = "deadline"
    SOLVE = "solve"  # the model, the optimizer or the law raised, failed or gave no number
    FORECAST = "forecast"  # the model's forecasts do not come true
    REFERENCE = "reference"
    STARTING = "starting"
    HELD = "held"
    STOPPED = "stopped"  # logs number the faults in this order, so a new one goes last


STATUS_CODES = {status: code for code, status in enumerate(Status)}  # as logs hold them
FAULT_BITS = {fault: 1 << bit for bit, fault in enumerate(Fault)}  # logs and exported code hold their sum


@dataclass(slots=True)
class Command:
    """A controller's answer to one observation.

    Attributes:
        current: A, to hold until the next call.
        target_torque: Nm, what the reference asks for at the next tick.
        status: Which rung made this command.
        reason: The wording of `faults`.
        plan: The currents planned over the horizon, A; None without MPC.
        forecast: The torques (Nm) expected under that plan, followed by the angles (rad); None without MPC.
        solve_time: How long this call took on the controller's clock, s.
        target_angle: rad, what the reference asks for at the next tick if the foot is unloaded.
        faults: Why it was not the top rung; empty if it was.
        gait: The wearer's phase, speed, slope and activity, as estimated.
    """

    current: float
    target_torque: float = 0.0
    status: Status = Status.OK
    reason: str = ""
    plan: Array | None = None
    forecast: Array | None = None
    solve_time: float = 0.0
    target_angle: float = 0.0
    faults: frozenset[Fault] = frozenset()
    gait: Gait = field(default_factory=Gait)

    @property
    def fault_bits(self) -> int:
        """The sum of its faults' `FAULT_BITS`."""
        return sum(FAULT_BITS.get(fault, 0) for fault in self.faults)

    @property
    def forecast_torque(self) -> Array | None:
        """The torque half of `forecast`, Nm."""
        return None if self.forecast is None else self.forecast[: len(self.forecast) // 2]

    @property
    def forecast_angle(self) -> Array | None:
        """The angle half of `forecast`, rad."""
        return None if self.forecast is None else self.forecast[len(self.forecast) // 2 :]


@runtime_checkable
class Steppable(Protocol):
    """Anything that can drive the prosthesis, in simulation or on hardware."""

    def step(self, observation: Observation, /) -> Command:
        """Answer one observation."""
