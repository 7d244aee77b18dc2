"""One run's memory: a window of sensors, the torque observer, and what earlier strides taught.

Training replays logs through this same class, so a model sees live exactly what it saw in training.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip, function, in_place
from dynamics_models.device.motion import delivered_torque, mean_current
from dynamics_models.errors import require_between
from dynamics_models.gait.preview import ANGLE, LOAD, USUAL, Preview
from dynamics_models.models.physics import LAGS, Physics, slopes
from dynamics_models.signals import GRAVITY, Array

DERIVED = ("motor_current", "velocity", "estimated_torque", "residual", "shift", "load_error", "angle_error")
OUTLOOK = ("torque", "angle", "load")
_HARMONICS = 12
_LOAD_MEMORY = 0.12  # s for which a load unlike the expected one is taken to last
_CARRIED = 4  # values that one tick hands to the next beside the window and the lessons


@dataclass(frozen=True)
class Adaptation:
    """Stride-to-stride learning of the torque that the reference does not foresee.

    Attributes:
        rate: Share of each stride's residual that is learned; 0 turns learning off.
        bound: Largest learned torque, Nm/kg.
    """

    rate: float = 0.2
    bound: float = 0.8

    def __post_init__(self) -> None:
        require_between(0.0, 0.8, rate=self.rate)
        require_between(0.0, 2.0, bound=self.bound)


def channels(signals: Sequence[str]) -> tuple[str, ...]:
    """The columns of a history's window."""
    return (*signals, *DERIVED)


class History:
    """Everything that a model may read at one tick. The arrays are views that change in place.

    Attributes:
        channels: The sensor signals, with forces scaled to the mass of the model's wearer; then
            `motor_current` (A, applied during the tick that ended at the
            row), `velocity` (drivetrain output, rad/s), `estimated_torque` (Nm, the observer's mean over
            that tick), `residual` (Nm, that less the expected torque), `shift` (Nm by which a new phase
            estimate moved the expectation), `load_error` (body weights) and `angle_error` (rad).
        window: Shape (ticks, channels), oldest row first.
        outlook: Shape (span + 1, 3): the wearer's expected torque (Nm), angle (rad) and load (body
            weights), from now on. It is the preview, corrected by the measured load and earlier strides.
        horizon: Ticks that a forecast covers.
        span: Ticks that the preview covers; no fewer than the horizon.
        features: `window` and `outlook` as one flat array.
        targets: The latest preview's table.
        phase_step: Its gait cycles per tick; 0 unless the wearer is walking.
    """

    def __init__(
        self,
        physics: Physics,
        signals: Sequence[str],
        window: int,
        horizon: int,
        span: int,
        mass: float,
        adaptation: Adaptation,
    ) -> None:
        self.channels, self.horizon = channels(signals), horizon
        self.span = max(span, 2)  # slopes take three points
        rows = max(window, LAGS)
        cells, outlook = rows * len(self.channels), (self.span + 1) * len(OUTLOOK)
        self._state = np.zeros(cells + outlook + _CARRIED + self.span + 2 * _HARMONICS + 1)
        self._next = np.zeros_like(self._state)
        self._reading = np.zeros(len(signals) + 6)
        self.targets = np.zeros((self.span + 1, 4))
        self.features = self._state[: cells + outlook]
        self.window = self._state[:cells].reshape(rows, -1)
        self.outlook = self._state[cells : cells + outlook].reshape(-1, len(OUTLOOK))
        self._learned = self._state[cells + outlook + _CARRIED :]
        update = _update(physics, tuple(signals), rows, self.span, mass, adaptation)
        self._update = in_place(update, [self._state, self._reading, self.targets], [self._next])
        self._fresh, self.phase_step = 1.0, 0.0

    def __getitem__(self, channel: str) -> Array:
        """One channel's window, oldest first."""
        return self.window[:, self.channels.index(channel)]

    def push(self, values: Sequence[float], current: float, preview: Preview, elapsed: float, learn: bool) -> None:
        """Add a tick.

        Args:
            values: The sensor signals, finite and in order.
            current: Mean current since the last tick, A.
            preview: The reference's, `span` ticks long.
            elapsed: Seconds since the last tick.
            learn: Whether this tick may teach later strides.
        """
        self._reading[:] = (*values, current, elapsed, preview.phase, preview.phase_step, learn, self._fresh)
        self.targets[:] = preview.table
        self._update()
        self.phase_step = preview.phase_step
        self._state[:] = self._next
        if self._fresh:
            self.window[:-1] = self.window[-1]
            self._fresh = 0.0

    def restart(self) -> None:
        """Drop the window after a gap: the next tick fills every row. What strides taught is kept."""
        self._fresh = 1.0

    def forget(self) -> None:
        """Drop what earlier strides taught."""
        self._learned[:] = 0


@lru_cache(maxsize=32)
def _update(
    physics: Physics, signals: tuple[str, ...], rows: int, span: int, mass: float, adaptation: Adaptation
) -> ca.Function:
    device, wearer, period = physics.device, physics.wearer, 1 / physics.rate
    names = channels(signals)
    window = ca.SX.sym("window", len(names), rows)
    old_outlook = ca.SX.sym("outlook", len(OUTLOOK), span + 1)
    carried = ca.SX.sym("carried", _CARRIED + span)
    learned = ca.SX.sym("learned", 2 * _HARMONICS + 1)
    reading = ca.SX.sym("reading", len(signals) + 6)
    table = ca.SX.sym("table", 4, span + 1)
    *values, current, elapsed, phase, phase_step, learn, fresh = ca.vertsplit(reading)
    now, before = dict(zip(signals, values)), dict(zip(names, ca.vertsplit(window[:, -1])))
    old_expected, old_velocity_ahead, old_torque, old_walking, *old_lessons = ca.vertsplit(carried)

    def unless_fresh(value: Expression, otherwise: Expression) -> Expression:
        return ca.if_else(fresh, otherwise, value)

    angle = now["ankle_angle"]
    if "motor_velocity" in physics.signals:
        velocity = now["motor_velocity"] / device.ratio(angle)
    else:
        velocity = unless_fresh((angle - before["ankle_angle"]) / elapsed, 0)
    load = ca.fmax(now["grf_prosthesis"], 0) / (mass * GRAVITY) if "grf_prosthesis" in now else table[LOAD, 0]
    load_error = load - table[LOAD, 0]

    bound, walking = adaptation.bound * mass, phase_step > 0
    # Lessons are smooth in phase, so each is looked up once, as it enters the outlook.
    newest = clip(_series(learned, 2 * math.pi * (phase + span * phase_step)), -bound, bound)
    lessons = [walking * lesson for lesson in (*old_lessons, newest)]
    torques = [table[USUAL, j] + lessons[j] for j in range(span + 1)]
    angles = [table[ANGLE, j] for j in range(span + 1)]
    loads = [ca.fmax(table[LOAD, j] + load_error * math.exp(-j * period / _LOAD_MEMORY), 0) for j in range(span + 1)]
    velocities = slopes(angles, period)

    # Behind a series spring the foot's speed is not the drivetrain's, but under load the two are close.
    expected = torques[0] + wearer.reaction(load, angle - angles[0], velocity - velocities[0])
    foreseen = old_outlook[0, 1] + wearer.reaction(load, angle - old_outlook[1, 1], velocity - old_velocity_ahead)
    if "ankle_torque" in physics.signals:
        estimate = (now["ankle_torque"] + old_torque) / 2
    else:
        between, speed = (angle + before["ankle_angle"]) / 2, (velocity + before["velocity"]) / 2
        flowing = mean_current(device, current, before["motor_current"], elapsed)
        if "motor_velocity" not in physics.signals:  # the angle's second difference is centred on the last tick
            between, flowing = before["ankle_angle"], (current + before["motor_current"]) / 2
        flowing = device.motor.reachable(flowing, speed * device.ratio(angle))
        estimate = delivered_torque(device, between, speed, (velocity - before["velocity"]) / elapsed, flowing)
    still = delivered_torque(device, angle, velocity, 0, current)
    estimate = unless_fresh(estimate, now.get("ankle_torque", still))
    residual = estimate - unless_fresh((expected + old_expected) / 2, expected)
    row = ca.vertcat(
        *(value * physics.mass / mass if name.startswith("grf") else value for name, value in now.items()),
        current,
        velocity,
        estimate,
        residual,
        unless_fresh(expected - foreseen, 0),
        load_error,
        angle - angles[0],
    )

    # Least mean squares on a Fourier series in phase. The clips keep one wild stride from teaching much.
    basis = ca.gradient(_series(learned, 2 * math.pi * (phase - phase_step / 2)), learned)
    gain = adaptation.rate * learn * (1 - fresh) * old_walking * phase_step * clip(residual, -bound / 2, bound / 2)
    shares = ca.DM([1.0] + [2.0] * 2 * _HARMONICS)
    inputs = [ca.vertcat(ca.vec(window), ca.vec(old_outlook), carried, learned), reading, table]
    state = ca.vertcat(
        ca.vec(window[:, 1:]),
        row,
        *(value for triple in zip(torques, angles, loads) for value in triple),
        expected,
        velocities[1],
        now.get("ankle_torque", 0),
        walking,
        *lessons[1:],
        clip(learned + gain * shares * basis, -bound, bound),
    )
    return function(inputs, [state])


def _series(coefficients: Expression, x: Expression) -> Expression:
    """A Fourier series at `x`, by Clenshaw's recurrence."""
    twice_cos = 2 * ca.cos(x)
    a = a_next = b = b_next = 0
    for n in range(_HARMONICS, 0, -1):
        a, a_next = coefficients[2 * n - 1] + twice_cos * a - a_next, a
        b, b_next = coefficients[2 * n] + twice_cos * b - b_next, b
    return coefficients[0] + a * twice_cos / 2 - a_next + b * ca.sin(x)
