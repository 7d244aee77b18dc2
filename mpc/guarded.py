"""The loop that MPC and the conventional controllers share: clock, sensors, reference, ladder, limiter."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from dynamics_models import Adaptation, Model, Preview
from dynamics_models.errors import require_between, require_type
from dynamics_models.gait.preview import ANGLE, LOAD
from mpc.command import Command, Status
from mpc.current_path import CurrentPath
from mpc.drift import Drift
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.references.reference import Reference
from mpc.safety.ladder import Ladder, Rung
from mpc.safety.limiter import Limiter
from mpc.safety.pacer import Pacer, as_number
from mpc.safety.sensors import SensorGuard
from mpc.safety.watchdogs import RingingWatchdog, SwingWatchdog

_REVERSED = (
    "the ankle accelerates against the current: the sign of the current, or of both ankle sensors, may be flipped"
)


class GuardedController(ABC):
    """A controller whose `step` never raises and never leaves its limits. Subclasses supply the top rungs.

    Attributes:
        model: Gives the device, the rate, the signals and the torque observer.
        reference: What to track.
        history: This run's memory.
        clock: Returns seconds; deadlines and solve times are measured on it.
        started: The clock at the start of the latest step.
        limiter: With `ladder` and `path`, the parts that a rung works with.
    """

    observes = True  # whether the law acts on estimated torque, and so shares the observer's error

    def __init__(
        self,
        model: Model,
        reference: Reference,
        *,
        horizon: int,
        limits: Limits | None = None,
        adaptation: Adaptation | None = None,
        actuation_delay: float | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        require_type(Model, model=model)
        require_type(Reference, reference=reference)
        require_type(Limits, limits=Limits() if limits is None else limits)
        require_type(Adaptation, adaptation=Adaptation() if adaptation is None else adaptation)
        require_type(Callable, clock=clock)
        self.model, self.reference, self.horizon, self.clock = model, reference, horizon, clock
        self.device, self.period = model.physics.device, 1 / model.rate
        self._mass, self._adaptation = reference.mass or model.physics.mass, adaptation
        self.history = model.new_history(horizon, self._mass, adaptation)
        if actuation_delay is not None:
            require_between(0.0, horizon / 2 * self.period, actuation_delay=actuation_delay)
        self._actuation_delay = actuation_delay
        self.limiter = Limiter(limits or Limits(), self.device, self.period)
        self._swing = SwingWatchdog(model.physics, self._mass)
        self._largest = self.device.motor.largest_current
        self.reset()

    @abstractmethod
    def _rungs(self) -> Sequence[Rung]:
        """New rungs for a new run: the chosen law, and at most one fallback."""

    def reset(self) -> None:
        """Start a new run from zero current, forgetting all but the limits and the winding's temperature."""
        info = self.model.info
        self.history = self.model.new_history(self.horizon, self._mass, self._adaptation)
        self._inputs = len(info.signals)
        self._observed = frozenset(self.model.physics.signals)
        self._pacer = Pacer(self.period)
        signals = *info.signals, *self.reference.signals
        heavier = self._mass / self.model.physics.mass
        ranges = {name: (low * heavier, high * heavier) for name, (low, high) in info.ranges.items() if "grf" in name}
        self._sensors = SensorGuard(signals, info.ranges | ranges, self.device, self._mass, self.period)
        self._previewer = self.reference.start(self.period, self.history.span)
        self.path = CurrentPath(self.model.physics, self.horizon, self._actuation_delay)
        self._preview = Preview.of(self.history.span, 0.0)
        self.limiter.current = self._wanted = self._target = self._target_angle = 0.0
        self._reversals, self.started = 0, 0.0
        self._past_targets, self._estimates = (0.0, 0.0), self.history["estimated_torque"]
        self.forget()
        self.ladder = Ladder(self._rungs(), self.device)

    def forget(self) -> None:
        """Drop what earlier strides taught, as after a change of shoe or ground. It is safe at any tick."""
        self.history.forget()
        self._ringing, self.path.drift = RingingWatchdog(self.model.physics), None
        adaptation = self._adaptation or Adaptation()
        if self.observes and adaptation.rate and "ankle_torque" not in self._observed:
            self.path.drift = Drift(self.device, self.history, adaptation, self._mass, self.period)

    def stop(self, reason: str = "stopped by the caller") -> None:
        """Ramp to zero over the coming calls of `step`, and stay there until `reset`."""
        self.ladder.switch_off(math.inf, reason)

    @property
    def limits(self) -> Limits:
        """The limits in force. They can be replaced at any tick."""
        return self.limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self.limiter.set_limits(limits)

    @property
    def winding_temperature(self) -> float:
        """As last observed, and modelled from there, °C."""
        return self.limiter.winding_temperature

    @property
    def delay(self) -> float:
        """The delay being compensated, s: as stated or fitted, and as detected."""
        return self.path.late * self.period

    @property
    def gain(self) -> float:
        """The factor, from 0.1 to 1, by which torque feedback has been turned down because it rang."""
        return self._ringing.gain

    @property
    def preview(self) -> Preview:
        """The reference's latest preview, which holds the gait phase."""
        return self._preview

    def step(
        self,
        observation: Observation,
        *,
        applied_current: float | None = None,
        sent_current: float | None = None,
        limits: Limits | None = None,
    ) -> Command:
        """Answer one observation. Call it at the model's rate or faster.

        Args:
            applied_current: The current that really flowed since the last call, A, if it is measured.
            sent_current: What was sent to the drive in place of the last command, A. It acts after the delay.
            limits: New limits, from this call on.
        """
        self.started = started = self.clock()
        pacer, limiter = self._pacer, self.limiter
        due = pacer.advance(observation.time)
        interval = pacer.interval
        sent = limiter.current if sent_current is None else self._believed_current(sent_current)
        measured = None if applied_current is None else self._believed_current(applied_current)
        self.path.add(sent, measured, interval)
        limiter.heat(sent if measured is None else measured, interval)
        limiter.measure(getattr(observation, "winding_temperature", None))
        if limits is not None:
            limiter.set_limits(limits)
        if due:
            self._tick(observation)
        ladder = self.ladder
        rung = ladder.serving
        return Command(
            limiter.limit(self._wanted, interval),
            self._target,
            ladder.status,
            ladder.reason,
            None if rung is None else rung.plan,
            None if rung is None else rung.outputs,
            self.clock() - started,
            self._target_angle,
        )

    def _tick(self, observation: Observation) -> None:
        pacer, sensors, ladder, history = self._pacer, self._sensors, self.ladder, self.history
        now, elapsed, path = pacer.now, pacer.elapsed, self.path
        sensors.read(observation, now, elapsed, self._preview.phase_step > 0)
        clean, velocity = sensors.clean, sensors.velocity
        if sensors.faults:
            ladder.distrust(sensors.faults, now)
            if not self._observed.isdisjoint(sensors.faults):
                history.restart()
        if sensors.unfamiliar:
            ladder.rungs[0].suspend(now + ladder.rungs[0].settle, sensors.unfamiliar)
        if pacer.trouble:
            ladder.suspend(now, pacer.trouble)
            history.restart()
        if path.end_tick(elapsed, None if clean.motor_velocity is None or pacer.trouble else velocity):
            self._switch_off_reversed(now)
        applied = path.shown

        try:
            preview = self._previewer(clean, elapsed)
            self._target_angle, angle = preview.table.item(1, ANGLE), clean.ankle_angle
            target = preview.target(self._target_angle if angle is None else angle, velocity or 0.0)
            if not math.isfinite(target):
                raise ValueError("its target is not finite")
            history.push(sensors.values[: self._inputs], applied, preview, elapsed, ladder.serving is not None)
        except Exception as error:  # a user's reference may raise anything
            ladder.suspend(now, f"the reference failed with {type(error).__name__}: {error}")
            history.restart()
            preview, target = self._preview, 0.0
        load, estimate = history.outlook.item(0, LOAD), self._estimates.item(-1)
        if self._swing.contradicted(load, estimate) and clean.grf_prosthesis is not None:
            ladder.distrust({"grf_prosthesis": "grf_prosthesis shows no load, yet the ankle carries torque"}, now)
            if self._swing.reversed(estimate, applied):
                self._switch_off_reversed(now)
        self._past_targets = self._past_targets[1], self._target
        self._preview, self._target = preview, target
        if ladder.serving is not None:
            if path.drift is not None:
                path.drift.update(preview, clean.ankle_torque, load, path.real, applied)
            # The estimate is the mean over a tick, so it is held against the targets at both its ends.
            self._ringing.update(estimate - (self._past_targets[0] + self._past_targets[1]) / 2)
        self._wanted = ladder.serve(preview, now, elapsed, self.limiter.current, applied, velocity)

    def _switch_off_reversed(self, now: float) -> None:
        if self.ladder.status is not Status.OFF:
            self._reversals += 1
        self.ladder.switch_off(now + 0.5 if self._reversals < 2 else math.inf, _REVERSED)

    def _believed_current(self, reported: float) -> float:
        current = as_number(reported)
        if abs(current) <= 2 * self._largest:
            return current
        hint = "; it may be in mA rather than A" if abs(current) < 2000 * self._largest else ""
        self.ladder.suspend(self._pacer.now, f"applied_current is implausible ({current:.4g}){hint}")
        return self.limiter.current
