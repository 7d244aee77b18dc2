"""One run's memory: the estimator, and the window of recent ticks that models read.

Training replays logs through this same stage, so a model sees live exactly what it saw in training.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression
from dynamics_models.estimation.estimates import Estimates
from dynamics_models.estimation.estimator import HEARD, Estimator, Sensed, Wearing, estimated
from dynamics_models.estimation.outlook import Adaptation, expectations
from dynamics_models.estimation.present import Present, command_map, present_of
from dynamics_models.estimation.prior import prior_of
from dynamics_models.estimation.process import Impedance
from dynamics_models.gait.preview import ANGLE, LOAD, Preview
from dynamics_models.kalman import Reading
from dynamics_models.machine import Machine
from dynamics_models.models.physics import Physics
from dynamics_models.records import array_of
from dynamics_models.signals import FEET, GRAVITY, Array

DERIVED = ("motor_current", "velocity", "estimated_torque", "residual", "shift", "load_error", "angle_error")
OUTLOOK = ("torque", "angle", "load")
PRESENT = len(array_of(Present()))
_UNSTATED_DELAY = 0.045  # s beyond the stated or fitted delay that can be found


def channels(signals: Sequence[str]) -> tuple[str, ...]:
    """The columns of a history's window."""
    return (*signals, *DERIVED)


@dataclass(frozen=True)
class Shape:
    """All that fixes a history's layout and equations.

    Attributes:
        signals: Those in the window.
        rows: Of the window.
        adaptive: Whether the model follows the estimated wearer, rather than that of its physics.
        delay: As stated, s; None for the one that the logs showed, if any.
    """

    physics: Physics
    signals: tuple[str, ...]
    rows: int
    horizon: int
    span: int
    adaptive: bool
    delay: float | None = None

    @property
    def period(self) -> float:
        """Of a tick, s."""
        return 1 / self.physics.rate

    @property
    def heard(self) -> tuple[str, ...]:
        """Every signal that the window or the estimator takes."""
        return tuple(dict.fromkeys([*self.signals, *HEARD]))


@dataclass
class Features:
    """What a model reads. `History` describes the fields."""

    window: Expression
    outlook: Expression
    present: Present = field(default_factory=Present)

    @classmethod
    def blank(cls, shape: Shape) -> Features:
        """All zeros."""
        return cls(np.zeros((shape.rows, len(channels(shape.signals)))), np.zeros((shape.span + 1, len(OUTLOOK))))


@dataclass
class Memory:
    """A history's state, with this tick's input.

    Attributes:
        commands: Turns coming commands [u, 1] into [currents, 1] as a model should see them.
        adapted: `features.present` with the estimated wearer, whichever the model takes.
        expected: The torque that was expected at the last tick, Nm.
        measured: The torque sensor's reading then, Nm.
        walking: Whether the wearer walked then.
    """

    wearing: Wearing
    sensed: Sensed
    estimator: Estimator
    features: Features
    commands: Expression
    adapted: Present = field(default_factory=Present)
    expected: Expression = 0.0
    measured: Expression = 0.0
    walking: Expression = 0.0

    @classmethod
    def first(cls, shape: Shape, mass: float, adaptation: Adaptation) -> Memory:
        """Before the first tick, for a wearer of `mass` kg."""
        physics = shape.physics
        delay = physics.delay if physics.delay or physics.leg else None
        delay = delay if shape.delay is None else shape.delay
        bench = "grf_prosthesis" not in physics.signals
        prior = prior_of(physics.wearer, delay, physics.leg, adaptation.rate > 0, bench)
        return cls(
            Wearing(mass, adaptation.rate, adaptation.bound, prior[1]),
            Sensed({name: Reading() for name in shape.heard}, Preview.of(shape.span, 0.0), gap=1.0),
            Estimator.first(physics.device, shape.period, shape.span, (delay or 0.0) + _UNSTATED_DELAY, prior),
            Features.blank(shape),
            np.eye(shape.horizon + 1),
        )


def remembered(shape: Shape, state: Memory) -> Memory:
    """Take in `state.sensed`. After a gap, the new row fills the whole window."""
    physics, sensed, wearing, old = shape.physics, state.sensed, state.wearing, state.features
    estimator = estimated(physics.device, shape.period, wearing, state.estimator, sensed)
    adapted = present_of(shape.period, estimator)
    fixed = Impedance(physics.wearer.stiffness, physics.wearer.damping, physics.leg.socket if physics.leg else 0.0)
    present = adapted if shape.adaptive else present_of(shape.period, estimator, fixed)
    motion, outlook = present.motion, estimator.outlook

    def unless_gap(value: Expression, otherwise: Expression) -> Expression:
        return ca.if_else(sensed.gap, otherwise, value)

    expected = expectations(outlook[:3, :], shape.period)[0].yielding(present.wearer).under(motion)
    foreseen = replace(expectations(old.outlook[:3, :], shape.period)[1], load=outlook[0, LOAD])
    signals = _signals(shape, state, estimator)
    estimate = estimator.balance
    if "ankle_torque" in physics.signals:
        estimate = unless_gap((signals["ankle_torque"] + state.measured) / 2, signals["ankle_torque"])
    derived = {
        "motor_current": estimator.acted,
        "velocity": motion.rotor_speed,
        "estimated_torque": estimate,
        "residual": estimate - unless_gap((expected + state.expected) / 2, expected),
        "shift": unless_gap(expected - foreseen.yielding(present.wearer).under(motion), 0),
        "load_error": outlook[0, LOAD] - sensed.preview.table[0, LOAD],
        "angle_error": signals["ankle_angle"] - outlook[0, ANGLE],
    }
    row = ca.horzcat(*((signals | derived)[name] for name in channels(shape.signals)))
    window = ca.vertcat(unless_gap(old.window[1:, :], ca.repmat(row, shape.rows - 1, 1)), row)
    rate = wearing.rate * sensed.learn * (1 - sensed.gap) * state.walking * sensed.preview.habitual
    lessons = estimator.lessons.taught(sensed.preview, adapted.residual, rate, wearing.bound * wearing.mass)
    return replace(
        state,
        estimator=replace(estimator, lessons=lessons),
        features=Features(window, outlook, present),
        adapted=adapted,
        commands=command_map(physics.device, shape.period, estimator, shape.horizon),
        expected=expected,
        measured=signals["ankle_torque"],
        walking=sensed.preview.phase_step > 0,
    )


def _signals(shape: Shape, state: Memory, estimator: Estimator) -> dict[str, Expression]:
    """Each signal as a model should see it: on time, zeroed, and bridged by the estimator where it knows better."""
    readings, mass, motion = state.sensed.readings, state.wearing.mass, estimator.motion
    values = {name: reading.value for name, reading in readings.items()}
    for name in FEET:
        values[name] -= state.estimator.zeros[name].offset * mass * GRAVITY
    bridges = {
        "ankle_angle": motion.foot,
        "grf_prosthesis": estimator.outlook[0, LOAD] * mass * GRAVITY,
        "ankle_torque": estimator.belief.moving.torque,
    }
    values |= {name: ca.if_else(readings[name].believed, values[name], bridge) for name, bridge in bridges.items()}
    values["motor_velocity"] = motion.rotor_speed * shape.physics.device.ratio(motion.foot)
    return {
        name: value * shape.physics.mass / mass if name.startswith("grf") else value for name, value in values.items()
    }


class History:
    """Everything that a model may read at one tick. The arrays are views that change in place.

    Attributes:
        channels: The sensor signals, with the motor's velocity freed of its lag, and forces zeroed and scaled to the
            mass of the model's wearer. Then `motor_current` (A, under which the model's device would have done what
            this one did in the tick that ended at the row), `velocity` (drivetrain output, rad/s), `estimated_torque`
            (Nm, the mean over that tick), `residual` (Nm, that less the expected torque), `shift` (Nm by which a new
            phase estimate moved the expectation), `load_error` (body weights) and `angle_error` (rad).
        window: Shape (ticks, channels), oldest row first.
        outlook: Shape (span + 1, 3): the wearer's expected torque (Nm), angle (rad) and load (body
            weights), from now on. It is the preview, corrected by the measured load and earlier strides.
        present: The estimator's view of the motion, the residual torque, the wearer and the inertia now.
        horizon: Ticks that a forecast covers.
        span: Ticks that the preview covers; no fewer than the horizon.
        features: `window`, `outlook` and `present` as one flat array.
        targets: The latest preview's table.
        commands: The matrix that turns coming commands [u, 1] into the [currents, 1] that a forecast takes.
    """

    def __init__(self, shape: Shape, memory: Memory) -> None:
        self.shape = shape
        self.memory = memory
        self.channels = channels(shape.signals)
        self.horizon = shape.horizon
        self.span = shape.span
        self.window: Array = memory.features.window
        self.outlook: Array = memory.features.outlook
        self.present = memory.features.present
        self.features: Array = memory.features.flat  # type: ignore[attr-defined]
        self.targets: Array = memory.sensed.preview.table
        self.commands: Array = memory.commands

    def __getitem__(self, channel: str) -> Array:
        """One channel's window, oldest first."""
        return self.window[:, self.channels.index(channel)]

    @property
    def phase_step(self) -> float:
        """The latest preview's gait cycles per tick; 0 unless the wearer is walking."""
        return self.memory.sensed.preview.phase_step

    @property
    def estimates(self) -> Estimates:
        """What the estimator has learned of the leg."""
        return Estimates.of(self.memory.estimator, self.shape.physics.device, self.memory.wearing.mass)

    def acting(self, commands: Array) -> Array:
        """The currents (A) to give a forecast, for the horizon's coming commands."""
        return commands @ self.commands[:-1, :-1] + self.commands[-1, :-1]

    def offset(self, force: str) -> float:
        """What one of the two load cells reads with no load, N."""
        return self.memory.estimator.zeros[force].offset * self.memory.wearing.mass * GRAVITY


class Replayed(History):
    """A history that is fed from a log, outside any controller."""

    def __init__(self, shape: Shape, mass: float, adaptation: Adaptation) -> None:
        self._machine = Machine(Memory.first(shape, mass, adaptation), {"remember": remembered}, shape)
        super().__init__(shape, self._machine.state)

    def push(
        self,
        values: Sequence[float],
        current: float,
        preview: Preview,
        elapsed: float,
        learn: bool,
        further: Mapping[str, float] | None = None,
    ) -> None:
        """Add a tick.

        Args:
            values: The window's signals, in order; NaN for a force that is not measured.
            current: Mean command since the last tick, A.
            preview: The reference's, `span` ticks long.
            elapsed: Seconds since the last tick.
            learn: Whether this tick may teach anything that lasts.
            further: Other signals that the estimator uses.
        """
        sensed = self.memory.sensed
        for name, value in (*zip(self.shape.signals, values), *(further or {}).items()):
            sensed.readings[name].flat[:] = (value, 1.0) if value == value else (0.0, 0.0)  # type: ignore[attr-defined]
        sensed.sent = sensed.flowed.value = current
        sensed.elapsed = elapsed
        sensed.learn = float(learn)
        preview.write_to(sensed.preview)
        self._machine.run["remember"]()
        sensed.gap = 0.0
