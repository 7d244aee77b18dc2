"""Bringing a new controller in: first in the shadow of a trusted one, then little by little."""

import math
from dataclasses import replace

from dynamics_models.errors import require_between, require_positive
from mpc.command import STATUS_CODES, Command, Fault, Status, Steppable
from mpc.conventional import MotorOff
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.wrappers.wrapper import Ask, Wrapper, guarded_within

_HAND_BACK_TIME = 0.1  # s in which the share falls from 1 to 0
_FAILED = frozenset({Fault.SOLVE})
_PASSIVE = Status.DAMPING, Status.OFF


class Assisted(Wrapper):
    """Blends a controller's current with a trusted one's. Level 0 is shadow mode: it computes, but does not command.

    While the new controller is on a lower rung than the base, raises or gives no number, the base takes over within
    0.1 s. Afterward the share grows again at the ramp's pace.

    The command's status describes the current sent: the base's in shadow mode, and "fallback" while the base stands
    in. Its plan and target are the new controller's at every level.

    Args:
        base: The trusted controller. By default the motor is off, and nothing is handed back.
        level: The share to reach, from 0 to 1. It can be set at any time.
        ramp: Seconds that the share takes to go from 0 to 1.

    Attributes:
        share: The new controller's share now.
        proposal: Its own last command, with its status and reason.
        counts: How many of its own commands had each status, since the last `reset`.
    """

    _held_share: float | None

    def __init__(
        self,
        controller: Steppable,
        base: Steppable | None = None,
        *,
        level: float = 1.0,
        ramp: float = 10.0,
        limits: Limits | None = None,
    ) -> None:
        self.base = base or MotorOff()
        described = guarded_within(controller) or guarded_within(base)
        super().__init__(controller, described.device if described else None, limits)
        require_positive(ramp=ramp)
        self.level = level
        self._ramp = ramp
        self._start()

    @property
    def level(self) -> float:
        """The share that is being ramped to."""
        return self._level

    @level.setter
    def level(self, level: float) -> None:
        require_between(0.0, 1.0, level=level)
        self._level = level

    @property
    def proposed(self) -> float:
        """The current that the new controller last asked for, A."""
        return self.proposal.current

    def hold(self, reason: str = "held by the caller") -> None:
        """Act as a passive foot, whatever the level, until `reset`: the base if it can, or else the new controller."""
        super().hold(reason)
        if guarded_within(self.base):
            self._held_share = 0.0
        elif guarded_within(self.controller):
            self._held_share = 1.0

    def reset(self) -> None:
        super().reset()
        self._start()

    def _start(self) -> None:
        self.share = 0.0
        self._held_share = None
        self.proposal = Command(0.0)
        self.counts = dict.fromkeys(Status, 0)

    @property
    def _has_base(self) -> bool:
        return not isinstance(self.base, MotorOff)

    def _command(self, ask: Ask, observation: Observation, due: bool) -> Command:
        self.proposal = proposal = self._propose(ask)
        self.counts[Status(proposal.status)] += 1
        trusted = ask(self.base)
        failing = self._has_base and STATUS_CODES[proposal.status] > STATUS_CODES[trusted.status]
        interval = min(self._pacer.state.interval, self.period)
        if self._held_share is not None and proposal.status != Status.OFF:
            failing = False
            goal = self._held_share
            step = interval / _HAND_BACK_TIME
        elif failing:
            goal = 0.0
            step = interval / _HAND_BACK_TIME
        else:
            goal = self._level
            step = interval / self._ramp
        self.share = min(max(goal, self.share - step), self.share + step)
        current = (1 - self.share) * trusted.current + self.share * proposal.current
        status, reason = self._describe(proposal, trusted, failing)
        faults = (proposal.faults | trusted.faults) if self.share or (failing and self._level) else trusted.faults
        return replace(proposal, current=current, status=status, reason=reason, faults=faults)

    def _propose(self, ask: Ask) -> Command:
        """The new controller's command; if it has none, one for zero that says why."""
        try:
            proposal = ask(self.controller)
        except Exception as error:  # a user's controller may raise anything
            if not self._has_base:
                raise
            reason = f"the controller raised {type(error).__name__}: {error}"
            return Command(0.0, status=Status.OFF, reason=reason, faults=_FAILED)
        if math.isfinite(proposal.current):
            return proposal
        reason = "the controller's current is not finite"
        return replace(proposal, current=0.0, status=Status.OFF, reason=reason, faults=_FAILED)

    def _describe(self, proposal: Command, trusted: Command, failing: bool) -> tuple[Status, str]:
        """The status of the blend, and its reason."""
        if failing and (self.share or self._level):
            status = Status.FALLBACK if trusted.status == Status.OK else trusted.status
            return status, f"handed back to the base: {proposal.reason}"
        if not self.share:
            return trusted.status, trusted.reason
        if self.share == 1 or not self._has_base or proposal.status == trusted.status:
            return proposal.status, proposal.reason
        blend = proposal.status if proposal.status in _PASSIVE else Status.FALLBACK
        return blend, f"the base is on a lower rung: {trusted.reason}"
