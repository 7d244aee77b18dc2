"""The built-in walk: typical strides with a person's style, variation, and changes of pace."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import gaussian_filter1d

from dynamics_models import InputError, Trial
from dynamics_models.errors import require_between, require_count
from dynamics_models.gait.stride import PHASES
from dynamics_models.gait.typical import typical_curves, typical_period
from dynamics_models.signals import DEFAULT_MASS, GRAVITY, Array, require_mass
from simulation.walks.walk import Walk

RATE = 100.0  # Hz
MAX_DURATION = 4 * 3600.0  # s
_SPEEDS = np.linspace(0.4, 1.8, 8)  # m/s at which the curves are tabulated
_STANDING = {"angle": 0.05, "lever": 0.04, "hip": 0.15}  # rad, m, rad
_TRANSITION = 0.35  # s over which a start or a stop unfolds


def wander(rng: np.random.Generator, rows: int, ticks: float) -> Array:
    """Smooth noise of unit variance that changes over about `ticks` rows."""
    margin = int(4 * ticks) + 1
    noise = gaussian_filter1d(rng.normal(size=rows + 2 * margin), ticks)[margin:-margin]
    return np.asarray(noise * np.sqrt(2 * np.sqrt(np.pi) * ticks))


def generate_walk(
    duration: float = 30.0,
    speed: float | Sequence[tuple[float, float]] = 1.0,
    *,
    mass: float = DEFAULT_MASS,
    seed: int = 0,
    person: int | None = None,
    variation: float = 1.0,
    weight_shift: float = 0.05,
    scuffs: Sequence[float] = (),
) -> Walk:
    """Generate a walk.

    Args:
        duration: s.
        speed: m/s, from 0.4 to 1.8; or pairs of (time, speed from then on). Speed 0 is standing still. The
            wearer changes pace over a stride, and stops at the next moment with both feet on the ground.
        mass: The wearer's, kg.
        seed: Of the stride-to-stride variation.
        person: Seed of the wearer's own style; None for the average.
        variation: 1 is like the measured training walks; 0 repeats one stride.
        weight_shift: Body weights, up to 0.5, by which the load sways between the feet while standing.
        scuffs: Times (s) after which the next swing catches the ground.
    """
    require_between(2.0, MAX_DURATION, duration=duration)
    require_between(0.0, 3.0, variation=variation)
    require_between(0.0, 0.5, weight_shift=weight_shift)
    require_count(0, 2**32 - 1, seed=seed)
    require_mass(mass)
    rng, time = np.random.default_rng(seed), np.arange(round(duration * RATE)) / RATE

    def noise(size: float, seconds: float) -> Array:
        return variation * size * wander(rng, len(time), seconds * RATE)

    pace, wanted = _pace(time, speed)
    tempo = 1.0 if person is None else np.exp(np.clip(np.random.default_rng(person + 1).normal(0, 0.05), -0.1, 0.1))
    phase, activity = _progress(tempo * (1 + noise(0.02, 0.5)) / typical_period(pace), wanted)
    curves = [typical_curves(value, person) for value in _SPEEDS]
    timing = noise(0.005, 0.1)

    def curve(name: str, lag: Array | float) -> Array:
        table = np.array([np.append(each[name], each[name][0]) for each in curves])
        interpolate = RegularGridInterpolator((_SPEEDS, np.append(PHASES, 1.0)), table)
        return np.asarray(interpolate((pace, (phase + timing + lag) % 1.0)))

    def blend(walking: Array, standing: Array | float) -> Array:
        return activity * walking + (1 - activity) * standing

    sway = weight_shift * np.sin(2 * np.pi * time / 3.1)
    load = blend(curve("load", noise(0.003, 0.06)) * (1 + noise(0.022, 0.08)), 0.5 + sway)
    intact = blend(curve("load", 0.5 + noise(0.005, 0.08)) * (1 + noise(0.022, 0.08)), 0.5 - sway)
    usual = curve("angle", noise(0.004, 0.08))
    angle = blend(
        usual + noise(0.012, 0.25) + noise(0.004, 0.04) + np.minimum(usual, 0) * noise(0.12, 0.2),
        _STANDING["angle"] + noise(0.005, 0.6),
    )
    lever = curve("lever", 0.0)
    lever = blend(
        lever + np.clip(1.2 - lever / 0.2, 0, 1) * (noise(0.010, 0.2) + noise(0.004, 0.04)),
        _STANDING["lever"] + noise(0.005, 0.5),
    )
    hip = blend(curve("hip", 0.0) + noise(0.015, 0.2), _STANDING["hip"])
    for after in scuffs:
        mid_swing = np.flatnonzero((time >= after) & (np.abs(phase % 1 - 0.83) < 0.01) & (activity == 1))
        if len(mid_swing):
            touch = 0.3 * np.exp(-0.5 * ((time - time[mid_swing[0]]) / 0.025) ** 2)
            load, intact, lever = load + touch, intact * (1 - touch), lever + 0.3 * touch
    weight = mass * GRAVITY
    signals = {
        "ankle_angle": angle,
        "hip_angle": hip,
        "grf_prosthesis": weight * np.maximum(load, 0),
        "grf_intact": weight * np.maximum(intact, 0),
        "ankle_torque": -weight * np.maximum(load, 0) * lever,
    }
    return Walk(
        Trial({name: gaussian_filter1d(x, 0.7, mode="nearest") for name, x in signals.items()}, RATE, "built-in walk"),
        mass,
    )


def _pace(time: Array, speed: float | Sequence[tuple[float, float]]) -> tuple[Array, Array]:
    """The speed at each row (the nearest walking one while standing), and whether the wearer means to walk."""
    times, speeds = np.transpose(sorted(speed) if isinstance(speed, Sequence) else [(0.0, speed)]).astype(float)
    if not np.all((speeds == 0) | ((speeds >= _SPEEDS[0]) & (speeds <= _SPEEDS[-1]))):
        raise InputError(f"speed must be 0 or from {_SPEEDS[0]:g} to {_SPEEDS[-1]:g} m/s, not {speed}")
    stepwise = speeds[np.maximum(np.searchsorted(times, time, "right") - 1, 0)]
    wanted = stepwise > 0
    pace = np.interp(time, time[wanted], stepwise[wanted]) if wanted.any() else np.ones(len(time))
    return np.clip(gaussian_filter1d(pace, 0.5 * RATE, mode="nearest"), _SPEEDS[0], _SPEEDS[-1]), wanted


def _progress(cadence: Array, wanted: Array) -> tuple[Array, Array]:
    """Phase in cycles, and a weight from 0 (standing) to 1 (walking), at each row."""
    phase, level, moving = 0.55, float(wanted[0]), bool(wanted[0])
    phases, levels = [], []
    for strides_per_second, wish in zip(cadence.tolist(), wanted.tolist()):
        moving = wish or (moving and phase % 0.5 > 0.03)
        level = min(max(level + (1 if moving else -1) / (RATE * _TRANSITION), 0.0), 1.0)
        phase += (level if moving else level**2 * 0.6) * strides_per_second / RATE
        phases.append(phase)
        levels.append(level)
    return np.array(phases), 0.5 - 0.5 * np.cos(np.pi * np.array(levels))
