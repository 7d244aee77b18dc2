"""What a controller answers, and the protocol that every controller follows."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from dynamics_models.signals import Array
from mpc.observation import Observation


class Status(StrEnum):
    """Which rung of the ladder made a command."""

    OK = "ok"  # the chosen model and optimizer, or the chosen conventional law
    FALLBACK = "fallback"  # the analytical model with `sqp`
    DAMPING = "damping"  # a current that only resists the ankle's motion
    OFF = "off"  # a ramp to zero


STATUS_CODES = {status: code for code, status in enumerate(Status)}  # as logs hold them


@dataclass(slots=True)
class Command:
    """A controller's answer to one observation.

    Attributes:
        current: A, to hold until the next call.
        target_torque: Nm, what the reference asks for at the next tick.
        status: Which rung made this command.
        reason: Why it was not the top one; empty if it was.
        plan: The currents planned over the horizon, A; None without MPC.
        forecast: The torques (Nm) expected under that plan, followed by the angles (rad); None without MPC.
        solve_time: How long this call took on the controller's clock, s.
        target_angle: rad, what the reference asks for at the next tick if the foot is unloaded.
    """

    current: float
    target_torque: float = 0.0
    status: Status = Status.OK
    reason: str = ""
    plan: Array | None = None
    forecast: Array | None = None
    solve_time: float = 0.0
    target_angle: float = 0.0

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
