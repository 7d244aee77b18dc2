"""One step of a running leg, as a recorder or a subscriber is given it."""

import copy
import math
from dataclasses import dataclass

from dynamics_models import Device, Estimates
from mpc.command import STATUS_CODES, Command, Steppable
from mpc.limits import Limits
from mpc.observation import Observation, as_number
from mpc.references import Reference
from mpc.wrappers.assistance import Assisted
from mpc.wrappers.wrapper import guarded_within

_ESTIMATES_EVERY = 0.1  # s; they change slowly, and take longer to read than a step does
_TRAITS = "delay", "velocity_lag", "gain", "inertia", "supply"
_ESTIMATED = *_TRAITS, "stiffness", "damping", "force_offset", "torque"
INSIGHTS = "proposed_current", "proposed_status", *(f"estimated_{name}" for name in _ESTIMATED)


@dataclass(frozen=True, slots=True)
class Setup:
    """What was in force. It is one object for as long as nothing changes.

    Attributes:
        limits: The controller's own; `leg_limits` are any that applied besides.
        level: That an `Assisted` controller was set to.
    """

    controller: Steppable | None = None
    reference: Reference | None = None
    limits: Limits | None = None
    leg_limits: Limits | None = None
    level: float | None = None
    device: Device | None = None


@dataclass(frozen=True, slots=True)
class Step:
    """What was read, commanded and sent in one step.

    Attributes:
        current: Sent to the drive, A.
        proposal: Under `Assisted`, the new controller's own command; otherwise None.
        estimates: At most 0.1 s old; None for a controller that has none.
        estimated_torque: At the ankle in this step, Nm; None likewise.
    """

    observation: Observation
    command: Command
    current: float
    sync: float
    proposal: Command | None
    estimates: Estimates | None
    estimated_torque: float | None
    setup: Setup

    @property
    def insights(self) -> tuple[float | None, ...]:
        """A recording's `INSIGHTS`. With no proposal the command is its own, and with no estimates those are 0."""
        proposal, known = self.proposal or self.command, self.estimates
        proposed = proposal.current, STATUS_CODES.get(proposal.status, 1)
        if known is None:
            return *proposed, *[0.0] * (len(INSIGHTS) - len(proposed))
        wearer = known.wearer.stiffness, known.wearer.damping
        traits = (getattr(known, name) for name in _TRAITS)
        return *proposed, *traits, *wearer, known.offsets["grf_prosthesis"], self.estimated_torque


class Insight:
    """Makes the steps of one run, with what the controller knows beyond its command."""

    def __init__(self) -> None:
        self._setup = Setup()
        self._estimates: Estimates | None = None
        self._estimated_at = -math.inf

    def step(
        self,
        controller: Steppable | None,
        observation: Observation,
        command: Command,
        current: float | None,
        sync: float,
        leg_limits: Limits | None,
        device: Device | None,
    ) -> Step:
        """It shares nothing that a later step changes."""
        guarded = guarded_within(controller)
        assisted = _assisted_within(controller)
        setup = Setup(
            controller=controller,
            reference=guarded.reference if guarded else None,
            limits=getattr(controller, "limits", None),
            leg_limits=leg_limits,
            level=assisted.level if assisted else None,
            device=device or (guarded.device if guarded else None),
        )
        changed = any(getattr(setup, name) is not getattr(self._setup, name) for name in Setup.__slots__)
        self._setup = setup if changed else self._setup
        now = as_number(observation.time)
        if changed or not 0 <= now - self._estimated_at < _ESTIMATES_EVERY:
            self._estimates = guarded.estimates if guarded else None
            self._estimated_at = now
        return Step(
            observation=copy.copy(observation),
            command=command,
            current=command.current if current is None else current,
            sync=sync,
            proposal=assisted.proposal if assisted else None,
            estimates=self._estimates,
            estimated_torque=guarded.estimated_torque if guarded else None,
            setup=self._setup,
        )


def _assisted_within(controller: object) -> Assisted | None:
    while not isinstance(controller, Assisted) and hasattr(controller, "controller"):
        controller = controller.controller
    return controller if isinstance(controller, Assisted) else None
