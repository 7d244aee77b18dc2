"""A course, row by row: where in their stride the wearer is, and which stride that is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d, uniform_filter1d

from dynamics_models.gait.activity import ACTIVITY_CODES, STEPPING
from dynamics_models.gait.typical import FASTEST, SLOWEST, STAIRS, typical_period
from dynamics_models.signals import Array
from simulation.walks.course import STEPS, Stretch

_TRANSITION = 0.35  # s over which a start or a stop unfolds
_TURNOVER, _CHANGE = 0.76, 0.25  # the phase at which a new stride is taken up, and the seconds which that takes
_MARCH = 1.2  # s a stride
_SITTING = 1.5  # s that it takes to sit down or to stand up


@dataclass(frozen=True)
class Itinerary:
    """Each attribute has a value for each row.

    Attributes:
        phase: Cycles walked.
        moving: From 0 (standing) to 1 (stepping).
        seated: From 0 (upright) to 1.
        shares: Of each of the `STEPS` in the stride.
        pace: m/s; the nearest walking speed while they do not walk.
        slope: rad.
    """

    phase: Array
    moving: Array
    seated: Array
    shares: dict[str, Array]
    pace: Array
    slope: Array

    @classmethod
    def of(cls, course: Sequence[Stretch], rate: float, tempo: Array) -> Itinerary:
        """For a wearer whose cadence is `tempo` times the average."""
        time = np.arange(len(tempo)) / rate
        due = np.searchsorted(np.cumsum([each.seconds for each in course[:-1]]), time + 1e-9)
        doing, speed, slope = (np.array([getattr(s, name) for s in course]) for name in ("doing", "speed", "slope"))
        paced = np.isin(doing[due], ("walking", "backward"))
        pace = np.interp(time, time[paced], speed[due][paced]) if paced.any() else np.ones(len(time))
        pace = np.clip(gaussian_filter1d(pace.astype(float), 0.5 * rate, mode="nearest"), SLOWEST, FASTEST)
        periods = {"marching": _MARCH} | {str(name): period for name, (_, period) in STAIRS.items()}
        phase, moving, taken = _progress(
            due, np.isin(doing, STEPS), [periods.get(each) for each in doing], typical_period(pace), tempo, rate
        )

        def eased(values: Array, seconds: float) -> Array:
            rows = round(seconds * rate / 2) | 1
            return uniform_filter1d(uniform_filter1d(values.astype(float), rows, mode="nearest"), rows, mode="nearest")

        stepping = np.where(np.isin(doing, STEPS), doing, "walking")[taken]
        sitting = minimum_filter1d((doing[due] == "sitting") & (moving == 0), round(_SITTING * rate), mode="nearest")
        shares = {name: eased(stepping == name, _CHANGE) for name in STEPS if name in stepping}
        return cls(phase, moving, eased(sitting, _SITTING), shares, pace, eased(slope[taken], _CHANGE))

    def truths(self) -> tuple[Array, Array, Array]:
        """The forward speed (m/s, and 0 on stairs), the slope (rad) and the activity's code."""
        none = np.zeros(len(self.phase))
        chief = {name: (self.shares.get(name, none) > 0.5) & (self.moving > 0.5) for name in STEPS}
        activity = sum(ACTIVITY_CODES[each] * chief[each] for each in STEPPING) + none
        return self.pace * (1.0 * chief["walking"] - chief["backward"]), np.round(self.slope, 9), activity


def _progress(
    due: Array, steps: Array, periods: Sequence[float | None], usual: Array, tempo: Array, rate: float
) -> tuple[Array, Array, Array]:
    """At each row the phase, the share of stepping, and the stretch whose stride is being taken.

    Args:
        due: The stretch that the clock has come to, at each row.
        steps: For each stretch, whether it has any; and `periods`, their length in s if that is not the `usual` one.
    """
    taken = int(due[0])
    phase, moving = 0.55, bool(steps[taken])
    level, rows = float(moving), []
    for stretch, period, quick in zip(due.tolist(), usual.tolist(), tempo.tolist()):
        if steps[stretch] and (level == 0 or 0 <= phase % 1 - _TURNOVER < 0.05):
            taken = stretch
        moving = steps[stretch] or (moving and phase % 0.5 > 0.03)
        level = min(max(level + (1 if moving else -1) / (rate * _TRANSITION), 0.0), 1.0)
        phase += (level if moving else level**2 * 0.6) * (quick / (periods[taken] or period)) / rate
        rows.append((phase, level, taken))
    phases, levels, stretches = np.transpose(rows)
    return phases, 0.5 - 0.5 * np.cos(np.pi * levels), stretches.astype(int)
