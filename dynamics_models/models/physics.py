"""What the analytical model knows after fitting, and its rule for predicting the wearer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from dynamics_models.compiled import Expression
from dynamics_models.device import Device
from dynamics_models.device.motion import Wearer
from dynamics_models.errors import require_between
from dynamics_models.files import Strict
from dynamics_models.signals import DEFAULT_MASS, DEFAULT_RATE, require_mass, require_rate

LAGS = 6  # ticks of history that the analytical model reads
PHYSICS_SIGNALS = ("ankle_angle", "motor_velocity", "grf_prosthesis", "ankle_torque")
_FADE = 0.2  # s over which a residual is forgotten past the fitted horizon


@dataclass(frozen=True)
class Physics(Strict):
    """Fitted constants of one device on one wearer.

    Attributes:
        device: The description, with cam, friction, efficiency and inertia as the logs show them.
        mass: The wearer's, kg. Without one, as on a bench, it only scales loads and bounds.
        rate: Ticks per second, Hz.
        signals: Which of `PHYSICS_SIGNALS` the logs had. With `ankle_torque`, a sensor replaces the observer.
        delay: From a logged current to the drivetrain's answer, s.
        predictor: Row j weighs `residual_terms` to predict the residual torque j ticks ahead.
        observer_noise: RMS error of the estimated torque in the logs, Nm.
        simulation_only: True if nothing built on these constants may drive hardware.
    """

    device: Device = field(default_factory=Device)
    wearer: Wearer = field(default_factory=Wearer)
    mass: float = DEFAULT_MASS
    rate: float = DEFAULT_RATE
    signals: tuple[str, ...] = PHYSICS_SIGNALS[:3]
    delay: float = 0.0
    predictor: tuple[tuple[float, ...], ...] = ()
    observer_noise: float = 0.0
    simulation_only: bool = False

    def __post_init__(self) -> None:
        require_mass(self.mass)
        require_rate(self.rate)
        require_between(0.0, 0.1, delay=self.delay)

    def residual_ahead(self, ticks: int, terms: Sequence[Expression]) -> Expression:
        """The residual torque (Nm) expected `ticks` from now. Unfitted, the latest residuals persist."""
        predictor = self.predictor or ((0.5, 0.3, 0.2),)
        row = min(ticks, len(predictor) - 1)
        fade = math.exp((row - ticks) / self.rate / _FADE)
        return fade * sum(weight * term for weight, term in zip(predictor[row], terms))


def residual_terms(
    residuals: Sequence[Expression],
    shifts: Sequence[Expression],
    load_errors: Sequence[Expression],
    load_now: Expression,
    load_then: Expression,
) -> list[Expression]:
    """Regressors for a coming residual, from `History` channels given newest first.

    The wearer's part of a residual grows and vanishes with the load, hence the products.
    """
    recent = [*residuals[:LAGS], *shifts[: LAGS - 1], *load_errors[:3]]
    return [term * gain for gain in (1.0, load_then, load_then * load_now, load_now) for term in recent]


def slopes(values: Sequence[Expression], period: float) -> list[Expression]:
    """Rate of change at each of three or more evenly spaced values, to second order."""
    steps = [(after - before) / period for before, after in zip(values, values[1:])]  # noqa: RUF007
    inner = [(before + after) / 2 for before, after in zip(steps, steps[1:])]  # noqa: RUF007
    return [2 * steps[0] - inner[0], *inner, 2 * steps[-1] - inner[-1]]
