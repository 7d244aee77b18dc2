"""Deciding, each tick, which sensors can be believed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dynamics_models import Device
from dynamics_models.signals import GRAVITY, SENSORS, UNITS
from mpc.observation import Observation
from mpc.safety.agreement import Agreement
from mpc.safety.pacer import as_number

_RANGE_MARGIN = 0.5  # of a signal's training range, added on each side before a value counts as unfamiliar


@dataclass(slots=True)
class _Sensor:
    name: str
    low: float  # plausible values
    high: float
    speed: float  # fastest plausible change per s
    patience: float  # s for which a value may repeat in walking
    idle: float  # a size up to which it may repeat for ever, as a force in swing does
    familiar_low: float = -math.inf
    familiar_high: float = math.inf
    jump: float = -1.0  # largest change that needs no closer look; negative while one is needed
    value: float = 0.0  # the last one believed
    age: float = math.inf  # s since then
    repeated: float = 0.0  # s for which it has not changed


class SensorGuard:
    """Screens observations.

    Attributes:
        clean: The latest observation, with None for whatever is not believed.
        values: The last believed value of each signal, with those asked for first and in order.
        faults: For each signal that is not believed now, why not.
        unfamiliar: Names a believed signal that is far outside the training data; otherwise empty.
        velocity: The ankle's speed, rad/s, from whichever of its own sensors works; None if neither does.
    """

    def __init__(
        self,
        signals: Sequence[str],
        ranges: Mapping[str, tuple[float, float]],
        device: Device,
        mass: float,
        period: float,
    ) -> None:
        self._period, self._weight = period, mass * GRAVITY
        weight, motor = self._weight, device.motor
        hardest = device.torque_per_amp(0.0) * motor.largest_current + 3.5 * mass  # Nm
        acceleration = hardest / (device.rotor_inertia(0.0) + device.foot_inertia)
        force = -0.25 * weight, 3 * weight, 80 * weight, 0.055, 0.05 * weight
        unchecked = math.inf if "motor_velocity" in signals else 0.195  # s; the motor tells better when it is frozen
        known = {
            "ankle_angle": (device.stops.low - 0.15, device.stops.high + 0.15, 15.0, unchecked, -1.0),
            "hip_angle": (-1.2, 2.4, 15.0, 0.145, 0.0),
            "grf_prosthesis": force,
            "grf_intact": force,
            "motor_velocity": (-2 * motor.max_speed, 2 * motor.max_speed, acceleration * device.ratio(0.0), 0.025, 0.0),
            "ankle_torque": (-5 * mass, 5 * mass, 100 * mass, 0.055, 0.05 * mass),
        }
        anything = -1e9, 1e9, math.inf, math.inf, 0.0
        self._sensors = [_Sensor(name, *known.get(name, anything)) for name in dict.fromkeys([*signals, *SENSORS])]
        for sensor in self._sensors:
            low, high = ranges.get(sensor.name, (sensor.low, sensor.high))
            margin = _RANGE_MARGIN * (high - low)
            sensor.familiar_low, sensor.familiar_high = max(low - margin, sensor.low), min(high + margin, sensor.high)
        # Most devices have no torque sensor, so it costs nothing until one is heard from.
        self._unheard = None if "ankle_torque" in signals else _Sensor("ankle_torque", *known["ankle_torque"])
        self._agreement = Agreement(device, hardest)
        self.clean = Observation(0.0)
        self._clean = vars(self.clean)
        self.values: list[float] = []
        self.faults: dict[str, str] = {}
        self.unfamiliar = ""
        self.velocity: float | None = None

    def read(self, observation: Observation, now: float, elapsed: float, walking: bool) -> None:
        """Screen the observation of a tick that comes `elapsed` seconds after the last."""
        clean, values = self._clean, []
        if self._unheard and observation.ankle_torque is not None:
            self._unheard.familiar_low, self._unheard.familiar_high = self._unheard.low, self._unheard.high
            self._sensors.append(self._unheard)
            self._unheard = None
        if self.faults:
            self.faults = {}
        self.unfamiliar, clean["time"] = "", now
        for sensor in self._sensors:
            value = getattr(observation, sensor.name, None)
            if (
                type(value) is float
                and sensor.familiar_low <= value <= sensor.familiar_high
                and 0 < abs(value - sensor.value) <= sensor.jump
            ):
                sensor.value = clean[sensor.name] = value
            elif fault := self._examine(sensor, value, elapsed, walking):
                self.faults[sensor.name], clean[sensor.name] = f"{sensor.name} {fault}", None
            else:
                clean[sensor.name] = sensor.value
            values.append(sensor.value)
        self.values = values
        own, other, weight = clean["grf_prosthesis"], clean["grf_intact"], self._weight
        if walking and own is not None and own < 0.05 * weight and other is not None and other < 0.55 * weight:
            for name in ("grf_prosthesis", "grf_intact"):
                self.faults[name], clean[name] = "the two ground forces do not carry the wearer", None
        agreement = self._agreement
        self.velocity = agreement.update(clean["ankle_angle"], clean["motor_velocity"], elapsed)
        for name in agreement.suspects:
            self.faults.setdefault(name, agreement.reason)
            clean[name] = None

    def _examine(self, sensor: _Sensor, reading: object, elapsed: float, walking: bool) -> str:
        sensor.jump = -1.0
        sensor.age += elapsed
        if reading is None:
            return "is missing"
        value = as_number(reading)
        if not math.isfinite(value):
            return "is not a finite number"
        if not sensor.low <= value <= sensor.high:
            return f"is implausible ({value:.4g} {UNITS.get(sensor.name, '')}){self._likely_cause(sensor, value)}"
        if abs(value - sensor.value) > sensor.speed * max(sensor.age, self._period):
            return f"jumped from {sensor.value:.4g} to {value:.4g}"
        if value != sensor.value:
            sensor.repeated, sensor.jump = 0.0, sensor.speed * self._period
        elif walking or sensor.repeated > sensor.patience:
            sensor.repeated += elapsed
        sensor.value, sensor.age = value, 0.0
        if sensor.repeated > sensor.patience and abs(value) > sensor.idle:
            return "is frozen"
        if not sensor.familiar_low <= value <= sensor.familiar_high:
            self.unfamiliar = f"{sensor.name} ({value:.4g}) is far outside the model's training data"
        return ""

    def _likely_cause(self, sensor: _Sensor, value: float) -> str:
        if sensor.name.endswith("angle") and sensor.low <= math.radians(value) <= sensor.high:
            return "; it may be in degrees rather than rad"
        if sensor.name.startswith("grf") and -value <= sensor.high and value < 0:
            return "; its sign may be flipped, upward is positive"
        if sensor.name == "motor_velocity" and abs(value) < 60 * sensor.high:
            return "; it may be in rpm or degrees/s rather than rad/s"
        return ""
