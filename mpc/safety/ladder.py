"""The ladder of control laws, from the chosen one down to a ramp to zero."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from dynamics_models import Device, Preview
from dynamics_models.signals import Array
from mpc.command import Status

_FADE = {Status.DAMPING: 0.12, Status.OFF: 0.15}  # s over which the last current gives way
_CLIMB = 0.1  # s after a passive rung during which the current changes gently
_CLIMB_RATE = 10.0  # of the motor's largest current per s
_FAILURE_HOLD, _LONGEST_HOLD = 0.3, 10.0  # s
_DAMPING, _DAMPING_ALONE = 3.0, 15.0  # Nm s/rad, beside a cam that holds the wearer up, and with none


class Failure(Exception):
    """Raised inside the loop by a rung that has no command. It never leaves `step`."""

    def __init__(self, reason: str, hold: float = _FAILURE_HOLD) -> None:
        super().__init__(reason)
        self.hold = hold


class Rung(ABC):
    """A control law that can be set aside for a while.

    Attributes:
        signals: The sensors that it cannot do without.
        settle: Seconds of sound input that it needs before it may serve again.
        plan: Its latest plan, if it plans.
        outputs: Its forecast under that plan.
    """

    def __init__(self, signals: Iterable[str], settle: float) -> None:
        self.signals, self.settle = frozenset(signals), settle
        self.plan: Array | None = None
        self.outputs: Array | None = None
        self.resume_at, self.reason = settle, "the history is still filling"
        self._hold = 0.0

    @abstractmethod
    def act(self, preview: Preview, applied: float, continuing: bool) -> float:
        """The current wanted, A. `continuing` says that this rung served the last tick too."""

    def suspend(self, until: float, reason: str) -> None:
        """Do not serve before `until`."""
        if until >= self.resume_at:
            self.resume_at, self.reason = until, reason

    def fail(self, now: float, reason: str, hold: float = _FAILURE_HOLD) -> None:
        """Stand down for `hold` seconds, or for twice as long as last time if that was a moment ago."""
        relapse = now < self.resume_at + 1.0
        self._hold = min(max(2 * self._hold * relapse, hold), _LONGEST_HOLD)
        self.suspend(now + self._hold, reason)


class Ladder:
    """Serves each tick from the highest rung that works, and smooths the hand-overs.

    Attributes:
        status: Which rung served the last tick.
        reason: Why the rungs above it did not.
        serving: That rung, unless it was damping or the ramp.
        slew: A/s; a gentler rate limit while climbing out of a passive rung, and otherwise infinite.
    """

    def __init__(self, rungs: Sequence[Rung], device: Device) -> None:
        self.rungs = rungs
        self._ranked = list(zip(rungs, (Status.OK, Status.FALLBACK)))
        self._per_amp = float(device.torque_per_amp(0.0))
        self._inertia = float(device.rotor_inertia(0.0)) + device.foot_inertia
        self._damping = _DAMPING if device.cam.torque(0.0) - device.cam.torque(0.2) > 20 else _DAMPING_ALONE
        self._climb_rate = _CLIMB_RATE * device.motor.largest_current
        self.status, self.reason, self.slew = Status.OFF, "no observation yet", self._climb_rate
        self.serving: Rung | None = None
        self._recent = self._passive_at = self._fade_from = self._fade_start = self._damp_at = self._off_until = 0.0
        self._off_reason = ""

    def distrust(self, faults: Mapping[str, str], now: float) -> None:
        """Suspend each rung that needs one of these signals."""
        for rung in self.rungs:
            if reasons := [reason for name, reason in faults.items() if name in rung.signals]:
                rung.suspend(now + rung.settle, "; ".join(dict.fromkeys(reasons)))

    def suspend(self, now: float, reason: str) -> None:
        """Go down to damping, until this has not been called for each rung's settling time."""
        for rung in self.rungs:
            rung.suspend(now + rung.settle, reason)

    def switch_off(self, until: float, reason: str) -> None:
        """Ramp to zero, and stay there until `until`."""
        if until >= self._off_until:
            self._off_until, self._off_reason = until, reason
        self.suspend(until, reason)

    def serve(
        self, preview: Preview, now: float, elapsed: float, last: float, applied: float, velocity: float | None
    ) -> float:
        """The current wanted at this tick, A.

        Args:
            last: The last current commanded.
            applied: The mean current since the last tick.
            velocity: The ankle's speed, rad/s, or None if its own sensors have failed.
        """
        self._recent += (last - self._recent) * (0.15 if self.serving else 1.0)
        for rung, status in self._ranked:
            if now >= rung.resume_at:
                try:
                    wanted = rung.act(preview, applied, rung is self.serving)
                except Failure as failure:
                    rung.fail(now, str(failure), failure.hold)
                except Exception as error:  # a user's model or optimizer may raise anything
                    rung.fail(now, f"the model or optimizer raised {type(error).__name__}: {error}")
                else:
                    self.serving, self.status = rung, status
                    self.reason = "" if status is Status.OK else self.rungs[0].reason
                    if now > self._passive_at + _CLIMB:
                        self.slew = float("inf")
                    return wanted
        return self._passive(now, elapsed, last, velocity)

    def _passive(self, now: float, elapsed: float, last: float, velocity: float | None) -> float:
        if velocity is None:
            self._damp_at = now + 0.05
        reasons = [rung.reason for rung in self.rungs]
        status, wanted = Status.OFF, 0.0
        if now < self._off_until:
            reasons = [self._off_reason]
        elif velocity is not None and now >= self._damp_at:
            # More than this share of inertia over interval would overshoot between the ticks of a slow host.
            status, wanted = (
                Status.DAMPING,
                -min(self._damping, 0.3 * self._inertia / elapsed) * velocity / self._per_amp,
            )
        if status is not self.status:  # the very last current may already have been spoiled by the fault
            self._fade_from, self._fade_start = self._recent, now - min(elapsed, 0.01)
        self.serving, self.status, self.reason = None, status, "; ".join(dict.fromkeys(reasons))
        self._passive_at, self.slew = now, self._climb_rate
        left = max(1 - (now - self._fade_start) / _FADE[status], 0.0)
        step = self._climb_rate * elapsed
        return min(max(left * self._fade_from + (1 - left) * wanted, last - step), last + step)
