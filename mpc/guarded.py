"""The loop that MPC and the conventional controllers share: clock, sensors, reference, ladder, limiter."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from dynamics_models import Adaptation, Forecast, Model, Preview
from dynamics_models.device.response import LONGEST_DELAY
from dynamics_models.errors import require_between, require_type
from dynamics_models.gait.preview import ANGLE, LOAD
from mpc.command import Command, Status
from mpc.delay import DelayLine
from mpc.drift import Drift
from mpc.limits import Limits
from mpc.observation import Observation
from mpc.references.reference import Reference
from mpc.safety.ladder import Ladder, Rung
from mpc.safety.limiter import Limiter
from mpc.safety.pacer import Pacer, as_number
from mpc.safety.sensors import SensorGuard
from mpc.safety.watchdogs import ResponseWatchdog, RingingWatchdog, SwingWatchdog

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
        self._stated_delay = (actuation_delay or 0.0) * model.rate
        self._fitted_delay = model.physics.delay * model.rate if actuation_delay is None else 0.0
        self._limiter = Limiter(limits or Limits(), self.device, self.period)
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
        self._pacer, self._response = Pacer(self.period), ResponseWatchdog(self.device, self.period)
        signals = *info.signals, *self.reference.signals
        heavier = self._mass / self.model.physics.mass
        ranges = {name: (low * heavier, high * heavier) for name, (low, high) in info.ranges.items() if "grf" in name}
        self._sensors = SensorGuard(signals, info.ranges | ranges, self.device, self._mass, self.period)
        self._previewer = self.reference.start(self.period, self.history.span)
        longest = math.ceil(self._stated_delay + self._fitted_delay + LONGEST_DELAY / self.period) + 1
        self._sent, self._flowed = DelayLine(longest), DelayLine(longest)
        self._late = 0.0
        self._preview = Preview.of(self.history.span, 0.0)
        self._limiter.current = self._wanted = self._target = self._target_angle = self._commanded = self._reported = (
            0.0
        )
        self._reporting, self._reversals, self._started = False, 0, 0.0
        self._past_targets, self._estimates = (0.0, 0.0), self.history["estimated_torque"]
        self.forget()
        self._ladder = Ladder(self._rungs(), self.device)

    def forget(self) -> None:
        """Drop what earlier strides taught, as after a change of shoe or ground. It is safe at any tick."""
        self.history.forget()
        self._ringing, self._drift = RingingWatchdog(self.model.physics), None
        adaptation = self._adaptation or Adaptation()
        if self.observes and adaptation.rate and "ankle_torque" not in self._observed:
            self._drift = Drift(self.device, self.history, adaptation, self._mass, self.period)

    def stop(self, reason: str = "stopped by the caller") -> None:
        """Ramp to zero over the coming calls of `step`, and stay there until `reset`."""
        self._ladder.switch_off(math.inf, reason)

    def _as_commanded(self, forecast: Forecast) -> Forecast:
        """A model's forecast as a function of the commands, through any drift and delay."""
        if self._drift is not None and self._drift.active:
            forecast = self._drift.before(forecast)
        return self._sent.before(forecast, self._late, self.horizon) if self._late else forecast

    @property
    def limits(self) -> Limits:
        """The limits in force. They can be replaced at any tick."""
        return self._limiter.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._limiter.set_limits(limits)

    @property
    def winding_temperature(self) -> float:
        """As modelled, °C."""
        return self._limiter.winding_temperature

    @property
    def delay(self) -> float:
        """The delay being compensated, s: as stated or fitted, and as detected."""
        return self._late * self.period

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
        self._started = started = self.clock()
        pacer, limiter = self._pacer, self._limiter
        due = pacer.advance(observation.time)
        interval, flowed = pacer.interval, limiter.current
        if sent_current is not None:
            flowed = self._believed_current(sent_current)
        self._commanded += flowed * interval
        if applied_current is not None:
            flowed, self._reporting = self._believed_current(applied_current), True
        self._reported += flowed * interval
        limiter.heat(flowed, interval)
        if limits is not None:
            limiter.set_limits(limits)
        if due:
            self._tick(observation)
        ladder = self._ladder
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
        pacer, sensors, ladder, history = self._pacer, self._sensors, self._ladder, self.history
        now, elapsed, response = pacer.now, pacer.elapsed, self._response
        self._sent.values.append(self._commanded / elapsed)
        applied = self._reported / elapsed
        if self._stated_delay and not self._reporting:
            applied = self._sent.late(self._stated_delay)
        self._flowed.values.append(applied)
        self._commanded = self._reported = 0.0
        self._reporting = False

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
        if response.reversed(applied, None if clean.motor_velocity is None or pacer.trouble else velocity, elapsed):
            self._switch_off_reversed(now)
        self._late = self._stated_delay + (unstated := response.delay or self._fitted_delay)
        if unstated:
            applied = self._flowed.late(unstated)
        real, drift = applied, self._drift
        if drift is not None and drift.active:
            applied = drift.shown(real)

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
            if drift is not None:
                drift.update(preview, clean.ankle_torque, load, real, applied)
            # The estimate is the mean over a tick, so it is held against the targets at both its ends.
            self._ringing.update(estimate - (self._past_targets[0] + self._past_targets[1]) / 2)
        self._wanted = ladder.serve(preview, now, elapsed, self._limiter.current, applied, velocity)

    def _switch_off_reversed(self, now: float) -> None:
        if self._ladder.status is not Status.OFF:
            self._reversals += 1
        self._ladder.switch_off(now + 0.5 if self._reversals < 2 else math.inf, _REVERSED)

    def _believed_current(self, reported: float) -> float:
        current = as_number(reported)
        if abs(current) <= 2 * self._largest:
            return current
        hint = "; it may be in mA rather than A" if abs(current) < 2000 * self._largest else ""
        self._ladder.suspend(self._pacer.now, f"applied_current is implausible ({current:.4g}){hint}")
        return self._limiter.current
