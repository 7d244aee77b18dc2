"""Ankle torque from a device's own sensors, and the refusal of labels that only restate the current."""

from dataclasses import dataclass

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError, require_between, require_positive
from dynamics_models.files import Strict
from dynamics_models.signals import Array

COMPUTED_LABEL = (
    "is computed from the motor current, so a model could learn nothing from it; label the trials from a torque "
    "sensor, a load cell, a series spring's deflection or inverse dynamics"
)


@dataclass(frozen=True)
class LoadCell(Strict):
    """A load cell on the shank, above the ankle.

    It needs the signals `cell_moment` (Nm about the cell, with the ankle torque's sign), `cell_shear` (N, the
    ground's push along the foot, forward positive) if `height` is not 0, and `grf_prosthesis` if `forward` is not.

    Attributes:
        height: Of the cell above the ankle's axis, m.
        forward: Of the cell ahead of that axis, m.
    """

    height: float = 0.0
    forward: float = 0.0

    def __post_init__(self) -> None:
        require_between(-0.6, 0.6, height=self.height, forward=self.forward)

    def torque(self, trial: Trial) -> Array:
        """The moment carried from the cell to the ankle's axis, Nm."""
        shear = self.height * trial["cell_shear"] if self.height else 0.0
        return trial["cell_moment"] + shear - (self.forward * trial["grf_prosthesis"] if self.forward else 0.0)


@dataclass(frozen=True)
class SeriesSpring(Strict):
    """A spring between drivetrain and foot, with no cam beside it. It needs `motor_angle` (rad of the rotor).

    Attributes:
        stiffness: At the ankle, Nm/rad.
        ratio: Rotor angle over ankle angle.
    """

    stiffness: float
    ratio: float

    def __post_init__(self) -> None:
        require_positive(stiffness=self.stiffness, ratio=self.ratio)

    def torque(self, trial: Trial) -> Array:
        """Nm; both angles must read zero with the spring at rest."""
        return self.stiffness * (trial["motor_angle"] / self.ratio - trial["ankle_angle"])


def require_measured_label(trial: Trial) -> None:
    """Raise if the torque is a multiple of the current, at once or a tick late, as a driver's estimate is."""
    current, torque = np.diff(trial["motor_current"]), np.diff(trial["ankle_torque"])
    for cause, effect in (current, torque), (current[:-1], torque[1:]):
        if len(cause) > 50 and cause.std() > 0 and effect.std() > 0 and abs(np.corrcoef(cause, effect)[0, 1]) > 0.99:
            raise InputError(f"{trial.name}: ankle_torque {COMPUTED_LABEL}")
