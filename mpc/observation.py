"""What the sensors read at one moment."""

import math


def as_number(value: object) -> float:
    """`value` as a float, or NaN if it is not a number."""
    if value is None:
        return math.nan
    try:
        return float(value)  # type: ignore[arg-type]
    except Exception:  # whatever a driver hands over, the loop must go on
        return math.nan


class Observation:
    """One reading of the sensors, in SI units. Every signal but `time` is optional.

    Args:
        time: s, on any clock that counts up.
        ankle_angle: rad, dorsiflexion positive.
        hip_angle: rad, flexion positive.
        grf_prosthesis: Vertical ground force under the prosthesis, N, upward positive.
        grf_intact: The same under the other foot.
        motor_velocity: rad/s of the rotor, positive when it dorsiflexes.
        ankle_torque: Measured torque, Nm, negative in push-off.
        shank_angle: From the vertical, rad, positive with the foot forward, so that shank + ankle = foot.
        shank_velocity: Its rate, rad/s. An IMU must give both.
        foot_contact: 1 while the foot is on the ground, and 0 while it is not.
        gait_phase: Cycles since heel strike, from 0 to 1, if the host estimates that itself.
        supply_voltage: At the drive, V.
        winding_temperature: °C. It corrects a controller's thermal model, which runs on from the last reading.
        **signals: Further signals, by the names that a model or reference gives them.
    """

    def __init__(
        self,
        time: float,
        ankle_angle: float | None = None,
        hip_angle: float | None = None,
        grf_prosthesis: float | None = None,
        grf_intact: float | None = None,
        motor_velocity: float | None = None,
        ankle_torque: float | None = None,
        *,
        shank_angle: float | None = None,
        shank_velocity: float | None = None,
        foot_contact: float | None = None,
        gait_phase: float | None = None,
        supply_voltage: float | None = None,
        winding_temperature: float | None = None,
        **signals: float | None,
    ) -> None:
        self.time = time
        self.ankle_angle = ankle_angle
        self.hip_angle = hip_angle
        self.grf_prosthesis = grf_prosthesis
        self.grf_intact = grf_intact
        self.motor_velocity = motor_velocity
        self.ankle_torque = ankle_torque
        self.shank_angle = shank_angle
        self.shank_velocity = shank_velocity
        self.foot_contact = foot_contact
        self.gait_phase = gait_phase
        self.supply_voltage = supply_voltage
        self.winding_temperature = winding_temperature
        for name, value in signals.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return f"Observation({', '.join(f'{k}={v!r}' for k, v in vars(self).items() if v is not None)})"

    def replace(self, **signals: float | None) -> Observation:
        """A copy with these signals changed."""
        return Observation(**{**vars(self), **signals})
