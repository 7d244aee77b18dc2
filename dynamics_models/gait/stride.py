"""The mean stride: what a wearer does at each phase, free of their mass."""

import warnings
from dataclasses import dataclass

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError, choose, require_between, require_type
from dynamics_models.gait.activity import STEPPING, Activity
from dynamics_models.gait.crossing import CAUSE, left_out_note, sound_strides
from dynamics_models.gait.events import FLAT, LONGEST_STRIDE, SHORTEST_STRIDE, cycles, recorded_strides
from dynamics_models.gait.speed import usual_swing, walking_speed
from dynamics_models.signals import GRAVITY, Array, require_mass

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
        shank: Its angle from the vertical, rad, positive with the foot forward; None if it is not known.
        speed: At which it was walked, m/s; None if that is not known.
        slope: Of the ground, rad, uphill positive.
        left_out: Strides of the record that `mean_of` did not average.
    """

    torque: Array
    angle: Array
    load: Array
    intact_load: Array
    period: float
    shank: Array | None = None
    speed: float | None = None
    slope: float = 0.0
    activity: Activity = Activity.WALKING
    left_out: int = 0

    def __post_init__(self) -> None:
        require_between(SHORTEST_STRIDE, LONGEST_STRIDE, period=self.period)
        require_between(0.1, 3.0, speed=1.0 if self.speed is None else self.speed)
        require_between(-0.35, 0.35, slope=self.slope)
        object.__setattr__(self, "activity", choose("activity", self.activity, {each: each for each in STEPPING}))
        bounds = {"torque": 4.0, "angle": 1.0, "load": 3.0, "intact_load": 3.0}
        for name, bound in (bounds | ({} if self.shank is None else {"shank": 2.0})).items():
            values = getattr(self, name)
            if np.shape(values) != (POINTS,) or not np.all(np.abs(values) <= bound):
                raise InputError(f"a stride's {name} needs {POINTS} values within ±{bound:g}; check its unit")

    @property
    def apparent_speed(self) -> float:
        """At which the average adult would walk such a stride, m/s."""
        swing = usual_swing(self.period) if self.shank is None else np.ptp(self.shank)
        return float(walking_speed(self.period, swing, max(self.slope, 0.0)))

    @classmethod
    def mean_of(
        cls,
        *trials: Trial,
        mass: float,
        speed: float | None = None,
        slope: float = 0.0,
        activity: Activity | str = Activity.WALKING,
    ) -> Stride:
        """Average every whole stride in the trials of a wearer of `mass` kg, which are all of one condition.

        Strides whose force is not that of one whole foot are left out, and a warning names them.
        The shank's angle is shifted so that the foot lies flat on the `slope` in mid-stance.
        """
        require_mass(mass)
        for trial in trials or [None]:
            require_type(Trial, trials=trial)
        weight = mass * GRAVITY
        curves, periods, starts = [], [], []
        for trial in trials:
            load = trial["grf_prosthesis"] / weight
            spans = recorded_strides(load, trial.rate)
            own = cycles(load, spans, POINTS)
            if "grf_intact" in trial:
                intact = cycles(trial["grf_intact"] / weight, spans, POINTS)
            else:
                intact = np.roll(own, POINTS // 2, axis=1)
            torque = cycles(trial["ankle_torque"] / mass, spans, POINTS)
            shank = cycles(trial["shank_angle"], spans, POINTS) if "shank_angle" in trial else own * np.nan
            curves.append(np.stack([torque, cycles(trial["ankle_angle"], spans, POINTS), own, intact, shank], axis=1))
            periods.append((spans[:, 1] - spans[:, 0]) / trial.rate)
            starts += [(trial.name, trial.start + row / trial.rate) for row in spans[:, 0]]
        period = np.concatenate(periods)
        if len(period) == 0:
            raise InputError(f"{trials[0].name}: no whole stride found in grf_prosthesis, which needs two heel strikes")
        every = np.concatenate(curves)
        measured = all("grf_intact" in trial for trial in trials)
        sound = sound_strides(every[:, 2], every[:, 3] if measured else None, period)
        if not sound.any():
            raise InputError(f"{trials[0].name}: in every stride {CAUSE}")
        if left_out := int((~sound).sum()):
            warnings.warn(left_out_note(starts, sound), stacklevel=2)
        torque, angle, load, intact, shank = every[sound].mean(axis=0)
        shank += slope - (shank + angle)[(FLAT[0] <= PHASES) & (FLAT[1] >= PHASES)].mean()
        known = shank if np.isfinite(shank).all() else None
        duration = float(period[sound].mean())
        return cls(torque, angle, load, intact, duration, known, speed, slope, activity, left_out)  # type: ignore[arg-type]
