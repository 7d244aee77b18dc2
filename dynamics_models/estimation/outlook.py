"""What to expect of the wearer: the preview, corrected by the measured load and by what earlier strides taught."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.errors import require_between
from dynamics_models.estimation.process import Expected
from dynamics_models.gait.preview import ANGLE, LOAD, USUAL, Preview

_HARMONICS = 12
_LOAD_MEMORY = 0.3  # s for which a load unlike the expected one is taken to last


@dataclass(frozen=True)
class Adaptation:
    """Stride-to-stride learning of the torque that the reference does not foresee.

    Attributes:
        rate: Share of each stride's residual that is learned. 0 turns that off, and the learning of wear too.
        bound: Largest learned torque, Nm/kg.
    """

    rate: float = 0.06
    bound: float = 0.8

    def __post_init__(self) -> None:
        require_between(0.0, 0.8, rate=self.rate)
        require_between(0.0, 2.0, bound=self.bound)


@dataclass(frozen=True)
class Lessons:
    """What earlier strides taught, Nm.

    Attributes:
        series: A Fourier series in phase.
        coming: Its value at each tick of the preview. It is smooth, so each is looked up once, as it comes in sight.
    """

    series: Expression
    coming: Expression

    @classmethod
    def none(cls, span: int) -> Lessons:
        """Before the first stride, for a preview of `span` ticks."""
        return cls(np.zeros(2 * _HARMONICS + 1), np.zeros(span + 1))

    def at(self, phase: Expression) -> Expression:
        """The series at a gait phase."""
        return _series(self.series, math.tau * phase)

    def moved_on(self, preview: Preview, bound: Expression) -> Lessons:
        """A tick later."""
        phase = preview.phase + (self.coming.numel() - 1) * preview.phase_step
        newest = preview.habitual * clip(self.at(phase), -bound, bound)
        return Lessons(self.series, (preview.phase_step > 0) * ca.vertcat(self.coming[1:], newest))

    def taught(self, preview: Preview, residual: Expression, rate: Expression, bound: Expression) -> Lessons:
        """After one step of least mean squares. The clips keep one wild stride from teaching much."""
        weights = ca.SX.sym("weights", self.series.numel())
        basis = ca.gradient(_series(weights, math.tau * preview.phase), weights)
        step = rate * preview.phase_step * clip(residual, -bound / 2, bound / 2)
        shares = ca.DM([1.0] + [2.0] * 2 * _HARMONICS)
        return Lessons(clip(self.series + step * shares * basis, -bound, bound), self.coming)


def outlook_of(preview: Preview, lessons: Lessons, load_error: Expression, period: float) -> Expression:
    """A row for each tick of the preview: the wearer's torque (Nm), angle (rad) and load (body weights)."""
    table = preview.table
    lasting = ca.DM(np.exp(-np.arange(table.shape[0]) * period / _LOAD_MEMORY))
    loads = ca.fmax(table[:, LOAD] + load_error * lasting, 0)
    return ca.horzcat(table[:, USUAL] + lessons.coming, table[:, ANGLE], loads)


def expectations(outlook: Expression, period: float) -> list[Expected]:
    """The rows of an outlook, with the speed that its angles imply."""
    torques, angles, loads = (ca.vertsplit(column) for column in ca.horzsplit(outlook))
    return [Expected(*row) for row in zip(torques, angles, slopes(angles, period), loads)]


def slopes(values: Sequence[Expression], period: float) -> list[Expression]:
    """Rate of change at each of three or more evenly spaced values, to second order."""
    steps = [(after - before) / period for before, after in zip(values, values[1:])]  # noqa: RUF007
    inner = [(before + after) / 2 for before, after in zip(steps, steps[1:])]  # noqa: RUF007
    return [2 * steps[0] - inner[0], *inner, 2 * steps[-1] - inner[-1]]


def _series(coefficients: Expression, x: Expression) -> Expression:
    """A Fourier series at `x`, by Clenshaw's recurrence."""
    twice_cos = 2 * ca.cos(x)
    a = a_next = b = b_next = 0
    for n in range(_HARMONICS, 0, -1):
        a, a_next = coefficients[2 * n - 1] + twice_cos * a - a_next, a
        b, b_next = coefficients[2 * n] + twice_cos * b - b_next, b
    return coefficients[0] + a * twice_cos / 2 - a_next + b * ca.sin(x)
