"""The mean stride: what a wearer does at each phase, free of their mass."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.errors import InputError, require_between
from dynamics_models.gait.events import LONGEST_STRIDE, SHORTEST_STRIDE, cycles, strides
from dynamics_models.signals import GRAVITY, Array, require_mass
from dynamics_models.trial import Trial

POINTS = 200
PHASES = np.arange(POINTS) / POINTS


@dataclass(frozen=True, eq=False)
class Stride:
    """One gait cycle from heel strike, at `POINTS` evenly spaced phases.

    Attributes:
        torque: Ankle torque, Nm/kg.
        angle: Ankle angle, rad.
        load: Vertical force under the prosthesis, body weights.
        intact_load: The same under the other foot.
        period: Duration, s.
    """

    torque: Array
    angle: Array
    load: Array
    intact_load: Array
    period: float

    def __post_init__(self) -> None:
        require_between(SHORTEST_STRIDE, LONGEST_STRIDE, period=self.period)
        for name, bound in ("torque", 4.0), ("angle", 1.0), ("load", 3.0), ("intact_load", 3.0):
            values = getattr(self, name)
            if np.shape(values) != (POINTS,) or not np.all(np.abs(values) <= bound):
                raise InputError(f"a stride's {name} needs {POINTS} values within ±{bound:g}; check its unit")

    @classmethod
    def mean_of(cls, *trials: Trial, mass: float) -> "Stride":
        """Average every whole stride in the trials of a wearer of `mass` kg."""
        require_mass(mass)
        weight = mass * GRAVITY
        curves, periods = [], []
        for trial in trials:
            load = trial["grf_prosthesis"] / weight
            spans = strides(load, trial.rate)
            own = cycles(load, spans, POINTS)
            if "grf_intact" in trial:
                intact = cycles(trial["grf_intact"] / weight, spans, POINTS)
            else:
                intact = np.roll(own, POINTS // 2, axis=1)
            torque = cycles(trial["ankle_torque"] / mass, spans, POINTS)
            curves.append(np.stack([torque, cycles(trial["ankle_angle"], spans, POINTS), own, intact], axis=1))
            periods.append((spans[:, 1] - spans[:, 0]) / trial.rate)
        period = np.concatenate(periods)
        if len(period) == 0:
            raise InputError(f"{trials[0].name}: no whole stride found in grf_prosthesis")
        torque, angle, load, intact = np.concatenate(curves).mean(axis=0)
        return cls(torque, angle, load, intact, float(period.mean()))
