"""One person's strides, to be read along an itinerary."""

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from dynamics_models.gait import landmarks
from dynamics_models.gait.stride import PHASES
from dynamics_models.gait.typical import FASTEST, SLOWEST, STAIRS, Curves, other_curves, ramp_changes, typical_curves
from dynamics_models.signals import Array
from simulation.walks.itinerary import Itinerary

_SPEEDS = np.linspace(SLOWEST, FASTEST, 8)  # m/s at which the curves are tabulated
_FLAT = np.sin(np.pi / 2 * np.interp(PHASES, [0.04, 0.17, 0.35, 0.56], [0, 1, 1, 0])) ** 2  # how surely the foot is
_TOE_OFF = 0.63  # the phase about which a stride is turned around to walk backward


class StrideLibrary:
    """Their `Curves`, and `flat`: from 0 to 1, whether the foot lies on the ground."""

    def __init__(self, plan: Itinerary, person: int | None) -> None:
        self._plan = plan
        self._level = [typical_curves(speed, person) | {"flat": _FLAT} for speed in _SPEEDS]
        slopes = {sign for sign in (1, -1) if (sign * plan.slope > 1e-9).any()}
        self._ramps = {sign: [ramp_changes(each, sign > 0) for each in self._level] for sign in slopes}
        rows = {"marching": landmarks.MARCHING} | {str(name): each for name, (each, _) in STAIRS.items()}
        self._others = {
            name: other_curves(rows[name], person) | {"flat": _FLAT} for name in rows if name in plan.shares
        }

    def at(self, name: str, phase: Array) -> Array:
        """One curve at these phases, one for each row."""
        total = np.zeros(len(phase))
        for doing, share in self._plan.shares.items():
            if doing in self._others:
                total += share * np.interp(phase, PHASES, self._others[doing][name], period=1)
            elif doing == "backward":
                total += share * self._by_speed(self._level, name, _TOE_OFF - phase)
            else:
                total += share * self._by_speed(self._level, name, phase)
        for sign, changes in self._ramps.items():
            if name in changes[0]:
                steepness = np.maximum(sign * self._plan.slope, 0) / landmarks.STEEPEST
                total += steepness * self._by_speed(changes, name, phase)
        return total

    def _by_speed(self, curves: list[Curves], name: str, phase: Array) -> Array:
        table = np.array([np.append(each[name], each[name][0]) for each in curves])
        interpolate = RegularGridInterpolator((_SPEEDS, np.append(PHASES, 1.0)), table)
        return np.asarray(interpolate((self._plan.pace, phase % 1.0)))
