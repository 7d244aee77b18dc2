"""The built-in walk: typical strides with a person's style, variation, and changes of pace and terrain."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from dynamics_models import InputError, Trial
from dynamics_models.errors import require_between, require_count, require_type
from dynamics_models.gait.record import TRUTHS
from dynamics_models.gait.typical import FASTEST, SLOWEST
from dynamics_models.signals import DEFAULT_MASS, GRAVITY, Array, require_mass
from simulation.walks.course import MIXED_COURSE, Stretch
from simulation.walks.itinerary import Itinerary
from simulation.walks.library import StrideLibrary
from simulation.walks.walk import Walk

RATE = 100.0  # Hz
MAX_DURATION = 4 * 3600.0  # s
_LIMP = 0.04  # cycles by which the most asymmetric wearer leaves the prosthesis early, and the other foot late
_SPARED = 0.06  # share of the load that they keep off the prosthesis
# The share of the way to the seat; and load (body weights), ankle angle (rad), lever (m) and hip angle (rad).
_SITTING_DOWN = (0.0, 0.5, 0.05, 0.04, 0.15), (0.6, 0.56, 0.28, 0.05, 1.3), (1.0, 0.08, 0.12, 0.02, 1.4)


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
    asymmetry: float = 0.0,
    weight_shift: float = 0.05,
    scuffs: Sequence[float] = (),
) -> Walk:
    """Generate a walk on level ground.

    Args:
        duration: s.
        speed: m/s, from 0.4 to 1.8; or pairs of (time, speed from then on). Speed 0 is standing still. The
            wearer changes pace over a stride, and stops at the next moment with both feet on the ground.
        mass: The wearer's, kg.
        seed: Of the stride-to-stride variation.
        person: Seed of the wearer's own style; None for the average.
        variation: 1 is like the measured training walks; 0 repeats one stride.
        asymmetry: From 0 to 1, where the wearer stands on the prosthesis about as briefly as people with an
            amputation above the knee do.
        weight_shift: Body weights, up to 0.5, by which the load sways between the feet while standing.
        scuffs: Times (s) after which the next swing catches the ground.
    """
    require_between(2.0, MAX_DURATION, duration=duration)
    times, speeds = np.transpose(sorted(speed) if isinstance(speed, Sequence) else [(0.0, speed)]).astype(float)
    if not np.all((speeds == 0) | ((speeds >= SLOWEST) & (speeds <= FASTEST))):
        raise InputError(f"speed must be 0 or from {SLOWEST:g} to {FASTEST:g} m/s, not {speed}")
    lengths = np.diff(np.clip([0.0, *times[1:], duration], 0, duration))
    course = [Stretch(s, speed=v) if v else Stretch(s, "standing") for s, v in zip(lengths, speeds) if s]
    style = {"variation": variation, "asymmetry": asymmetry, "weight_shift": weight_shift, "scuffs": scuffs}
    return generate_course(course, mass=mass, seed=seed, person=person, **style, name="built-in walk")  # type: ignore[arg-type]


def generate_course(
    course: Sequence[Stretch] = MIXED_COURSE,
    *,
    mass: float = DEFAULT_MASS,
    seed: int = 0,
    person: int | None = None,
    variation: float = 1.0,
    asymmetry: float = 0.0,
    weight_shift: float = 0.05,
    scuffs: Sequence[float] = (),
    name: str = "built-in course",
) -> Walk:
    """Generate a walk over a course. `generate_walk` describes the options.

    A new slope or way of stepping begins in the prosthesis's next swing.
    """
    for stretch in course:
        require_type(Stretch, course=stretch)
    duration = sum(stretch.seconds for stretch in course)
    require_between(2.0, MAX_DURATION, duration=round(duration, 6))
    require_between(0.0, 3.0, variation=variation)
    require_between(0.0, 1.0, asymmetry=asymmetry)
    require_between(0.0, 0.5, weight_shift=weight_shift)
    require_count(0, 2**32 - 1, seed=seed)
    require_mass(mass)
    rng, time = np.random.default_rng(seed), np.arange(round(duration * RATE)) / RATE

    def noise(size: float, seconds: float) -> Array:
        return variation * size * wander(rng, len(time), seconds * RATE)

    tempo = 1.0 if person is None else np.exp(np.clip(np.random.default_rng(person + 1).normal(0, 0.05), -0.1, 0.1))
    plan = Itinerary.of(course, RATE, tempo * (1 + noise(0.02, 0.5)))
    strides, timing = StrideLibrary(plan, person), noise(0.005, 0.1)

    def curve(signal: str, lag: Array | float, favour: float = -asymmetry) -> Array:
        phase = plan.phase + timing + lag
        return strides.at(signal, phase - _LIMP * favour * np.sin(np.pi * phase) ** 2)

    def blend(walking: Array, standing: Array | float) -> Array:
        return plan.moving * walking + (1 - plan.moving) * standing

    rest = _at_rest(plan.seated)
    sway = weight_shift * np.sin(2 * np.pi * time / 3.1) * 2 * np.minimum(rest["load"], 0.5)
    load = blend(
        curve("load", noise(0.003, 0.06)) * (1 - _SPARED * asymmetry + noise(0.022, 0.08)), rest["load"] + sway
    )
    intact = curve("load", 0.5 + _LIMP * asymmetry / 2 + noise(0.005, 0.08), asymmetry)
    intact = blend(intact * (1 + noise(0.022, 0.08)), rest["load"] - sway)
    usual = curve("angle", noise(0.004, 0.08))
    angle = blend(
        usual + noise(0.012, 0.25) + noise(0.004, 0.04) + np.minimum(usual, 0) * noise(0.12, 0.2),
        rest["angle"] + noise(0.005, 0.6),
    )
    lever = curve("lever", 0.0)
    lever = blend(
        lever + np.clip(1.2 - lever / 0.2, 0, 1) * (noise(0.010, 0.2) + noise(0.004, 0.04)),
        rest["lever"] + noise(0.005, 0.5),
    )
    hip = blend(curve("hip", 0.0) + noise(0.015, 0.2), rest["hip"])
    shank = curve("shank", noise(0.003, 0.1)) * (1 + noise(0.025, 0.4)) + noise(0.008, 0.15)
    shank += blend(curve("flat", 0.0), 1.0) * (plan.slope - angle - shank)
    for after in scuffs:
        mid_swing = np.flatnonzero((time >= after) & (np.abs(plan.phase % 1 - 0.83) < 0.01) & (plan.moving == 1))
        if len(mid_swing):
            touch = 0.3 * np.exp(-0.5 * ((time - time[mid_swing[0]]) / 0.025) ** 2)
            load, intact, lever = load + touch, intact * (1 - touch), lever + 0.3 * touch
    weight = mass * GRAVITY
    signals = {
        "ankle_angle": angle,
        "hip_angle": hip,
        "shank_angle": shank,
        "grf_prosthesis": weight * np.maximum(load, 0),
        "grf_intact": weight * np.maximum(intact, 0),
        "ankle_torque": -weight * np.maximum(load, 0) * lever,
    }
    smooth = {signal: gaussian_filter1d(x, 0.7, mode="nearest") for signal, x in signals.items()}
    return Walk(Trial(smooth | dict(zip(TRUTHS, plan.truths())), RATE, name), mass)


def _at_rest(seated: Array) -> dict[str, Array]:
    """Each curve's value between standing (0) and sitting (1)."""
    rows = np.transpose(_SITTING_DOWN)
    return {
        name: PchipInterpolator(rows[0], row)(seated) for name, row in zip(("load", "angle", "lever", "hip"), rows[1:])
    }
