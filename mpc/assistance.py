"""Bringing a new controller in: first in the shadow of a trusted one, then little by little."""

from dynamics_models.errors import require_between, require_positive
from mpc.command import Command, Steppable
from mpc.conventional import MotorOff
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.safety.pacer import as_number
from mpc.wrapper import Wrapper, step_with


class Assisted(Wrapper):
    """Blends a controller's current with a trusted one's. Level 0 is shadow mode: it computes, but does not command.

    The command's status, plan and target are the new controller's at every level.

    Args:
        base: The trusted controller; by default the motor is off.
        level: The share to reach, from 0 to 1. It can be set at any time.
        ramp: Seconds that the share takes to go from 0 to 1.

    Attributes:
        share: The new controller's share now.
        proposed: The current that it last asked for, A.
    """

    def __init__(
        self,
        controller: Steppable,
        base: Steppable | None = None,
        *,
        level: float = 1.0,
        ramp: float = 10.0,
        limits: Limits | None = None,
    ) -> None:
        super().__init__(controller, limits=limits)
        require_positive(ramp=ramp)
        self.base, self.level, self._ramp = base or MotorOff(), level, ramp
        self.share = self.proposed = 0.0

    @property
    def level(self) -> float:
        """The share that is being ramped to."""
        return self._level

    @level.setter
    def level(self, level: float) -> None:
        require_between(0.0, 1.0, level=level)
        self._level = level

    def reset(self) -> None:
        super().reset()
        self.share = 0.0

    def _changed(self, command: Command, observation: Observation, due: bool) -> float:
        trusted = as_number(step_with(self.base, observation, self._limiter.current).current)
        step = min(self._pacer.interval, self.period) / self._ramp
        self.share, self.proposed = min(max(self._level, self.share - step), self.share + step), command.current
        return trusted + self.share * (command.current - trusted) if self.share else trusted
