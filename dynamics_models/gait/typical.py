"""Level walking as a handful of landmarks, each with a trend over speed and a spread between people.

The landmarks' values lie between those of the two training walks credited in docs/simulation.md. Their
trends over speed and their spreads are assumed.
"""

import numpy as np

from dynamics_models.errors import require_between
from dynamics_models.filters import smooth_cycle
from dynamics_models.gait.events import CONTACT
from dynamics_models.gait.stride import PHASES, POINTS, Stride
from dynamics_models.signals import GRAVITY, Array

# Rows: phase, value at 1 m/s, change per m/s, standard deviation between people.
_ANGLE = (  # rad
    (0.00, 0.01, 0.03, 0.04),
    (0.07, -0.10, 0.00, 0.03),
    (0.18, 0.06, 0.00, 0.02),
    (0.33, 0.17, -0.03, 0.03),
    (0.50, 0.27, -0.08, 0.04),
    (0.56, 0.25, -0.15, 0.04),
    (0.69, -0.29, -0.10, 0.05),
    (0.83, 0.04, 0.02, 0.03),
    (0.92, -0.02, 0.02, 0.04),
)
_LEVER = (  # m from the ankle forward to the centre of pressure
    (0.00, -0.020, 0.000, 0.006),
    (0.04, -0.042, -0.010, 0.010),
    (0.12, 0.017, -0.010, 0.012),
    (0.22, 0.056, -0.010, 0.012),
    (0.36, 0.102, 0.000, 0.010),
    (0.50, 0.146, 0.005, 0.008),
    (0.58, 0.158, 0.000, 0.010),
    (0.66, 0.120, 0.000, 0.020),
    (0.80, 0.000, 0.000, 0.000),
)
_LOAD = (  # body weights; the negative values are cut off, and set the moments of contact
    (0.00, 0.06, 0.00, 0.00),
    (0.08, 0.72, 0.25, 0.04),
    (0.17, 1.05, 0.15, 0.03),
    (0.32, 0.86, -0.28, 0.03),
    (0.48, 1.04, 0.12, 0.02),
    (0.535, 1.00, 0.05, 0.03),
    (0.62, 0.12, -0.20, 0.04),
    (0.67, -0.04, -0.05, 0.01),
    (0.72, -0.05, 0.00, 0.00),
    (0.97, -0.10, 0.00, 0.00),
)
_HIP = (  # rad
    (0.00, 0.45, 0.06, 0.02),
    (0.10, 0.43, 0.06, 0.02),
    (0.30, 0.14, -0.08, 0.04),
    (0.55, -0.10, -0.20, 0.06),
    (0.70, 0.20, -0.03, 0.04),
    (0.85, 0.55, 0.08, 0.02),
)


def typical_curves(speed: float, person: int | None = None) -> dict[str, Array]:
    """Ankle `angle` (rad), `lever` (m), `load` (body weights) and `hip` (rad) at `PHASES`.

    Args:
        speed: m/s.
        person: Seed of an individual's style; None for the average.
    """
    rng = np.random.default_rng(person)
    individual = float(person is not None)
    warp = PHASES + individual * rng.normal(0, 0.01) * np.sin(np.pi * PHASES) ** 2
    curves = {}
    for name, rows, blur, offset in (
        ("angle", _ANGLE, 0.022, 0.02),
        ("lever", _LEVER, 0.015, 0.0),
        ("load", _LOAD, 0.014, 0.0),
        ("hip", _HIP, 0.04, 0.12),
    ):
        phase, value, trend, spread = np.transpose(rows)
        personal = spread * np.clip(rng.normal(size=len(rows)), -2, 2) + offset * np.clip(rng.normal(), -2, 2)
        value = value + trend * (speed - 1) + individual * personal
        curves[name] = smooth_cycle(np.interp(warp, phase, value, period=1), blur)
    start = np.interp(CONTACT, np.roll(curves["load"], 10)[:20], np.arange(-10, 10) / POINTS)
    curves["load"] = np.maximum(curves["load"], 0)
    return {name: np.interp(PHASES + start, PHASES, curve, period=1) for name, curve in curves.items()}


def typical_period(speed: Array | float) -> Array:
    """Stride period, s, at a speed in m/s."""
    return np.asarray(1.17 * np.power(speed, -0.45))


def typical_stride(speed: float = 1.0) -> Stride:
    """The average person's stride at `speed` m/s."""
    require_between(0.4, 1.8, speed=speed)
    curves = typical_curves(speed)
    load = curves["load"]
    torque = -GRAVITY * load * curves["lever"]
    return Stride(torque, curves["angle"], load, np.roll(load, POINTS // 2), float(typical_period(speed)))
