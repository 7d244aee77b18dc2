"""Signal names, their SI units, and the array type that carries them."""

from typing import Any

from numpy.typing import NDArray

from dynamics_models.errors import require_between

Array = NDArray[Any]  # of doubles, unless said otherwise

GRAVITY = 9.81  # m/s²
DEFAULT_RATE = 100.0  # Hz
DEFAULT_MASS = 85.0  # kg, the paper's wearer
LONGEST_SWING = 1.0  # s; a foot that is unloaded for longer took a step that was not measured

UNITS = {
    "time": "s",
    "ankle_angle": "rad",
    "hip_angle": "rad",
    "grf_prosthesis": "N",
    "grf_intact": "N",
    "motor_velocity": "rad/s",
    "shank_angle": "rad",
    "shank_velocity": "rad/s",
    "motor_current": "A",
    "ankle_torque": "Nm",
}
FEET = ("grf_prosthesis", "grf_intact")
IMU = ("shank_angle", "shank_velocity")
GAIT_SENSORS = (*IMU, "foot_contact", "gait_phase")  # that only the gait estimator reads
GAIT_SIGNALS = ("ankle_angle", *FEET, *GAIT_SENSORS)  # all that it reads
OWN_SIGNALS = ("ankle_angle", "grf_prosthesis", "motor_velocity")  # that a model reads by default
SENSORS = ("ankle_angle", "hip_angle", "grf_prosthesis", "grf_intact", "motor_velocity")


def require_mass(mass: float) -> None:
    """Raise unless `mass` could be a person's, in kg."""
    require_between(10.0, 300.0, mass=mass)


def require_rate(rate: float) -> None:
    """Raise unless `rate` is a supported tick rate, in Hz."""
    require_between(20.0, 1000.0, rate=rate)
