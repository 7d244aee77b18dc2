"""What the estimator has learned, for people to read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from dynamics_models.device import Device
from dynamics_models.device.motion import Wearer
from dynamics_models.estimation.belief import TRAITS
from dynamics_models.estimation.estimator import Estimator
from dynamics_models.signals import FEET, GRAVITY


@dataclass(frozen=True)
class Estimates:
    """The leg that a controller believes it is on.

    Attributes:
        delay: From a command to its effect on the sensors, s.
        velocity_lag: By which the motor's velocity is late, filter included, s.
        gain: Torque per amp, over that of the model's device.
        inertia: Of rotor and foot, at the ankle, kg m².
        supply: V. It shows only while it limits the current, unless observations carry `supply_voltage`.
        friction: Over that of the model's device.
        cam_shift: Toward dorsiflexion, rad.
        offsets: What each load cell reads with no load, N, by signal.
        wearer: How they yield under full load.
        socket: The stiffness that the limb's mass adds against quick motion, Nm/rad.
        torque: At the ankle now, Nm.
        uncertainty: One standard deviation of each number above but the offsets and the torque, by name, with the
            wearer's as "stiffness" and "damping". It is the filter's own opinion, and errs small.
    """

    delay: float
    velocity_lag: float
    gain: float
    inertia: float
    supply: float
    friction: float
    cam_shift: float
    offsets: Mapping[str, float]
    wearer: Wearer
    socket: float
    torque: float
    uncertainty: Mapping[str, float]

    @classmethod
    def of(cls, state: Estimator, device: Device, mass: float) -> Estimates:
        """From a live view of the estimator."""
        belief = state.filter.belief
        traits, first = belief.mean.traits, len(belief.mean.moving.flat)  # type: ignore[attr-defined]

        def deviation(*names: str) -> float:
            pairs = map(sorted, product([first + TRAITS.index(name) for name in names], repeat=2))
            return math.sqrt(max(sum(belief.triangle.item(high * (high + 1) // 2 + low) for low, high in pairs), 0.0))

        wearer = Wearer(math.exp(traits.stiffness), math.exp(traits.damping))
        rotor, volts = float(device.rotor_inertia(0.0)), device.motor.voltage
        units = {"inertia": rotor, "supply": volts, **vars(wearer)}
        named = "delay", "gain", "friction", "cam_shift", "socket", *units
        uncertainty = {name: units.get(name, 1.0) * deviation(name) for name in named}
        return cls(
            delay=traits.delay,
            velocity_lag=traits.velocity_filter + traits.velocity_delay,
            gain=traits.gain,
            inertia=traits.inertia * rotor + device.foot_inertia,
            supply=traits.supply * volts,
            friction=traits.friction,
            cam_shift=traits.cam_shift,
            offsets={name: state.zeros[name].offset * mass * GRAVITY for name in FEET},
            wearer=wearer,
            socket=traits.socket,
            torque=belief.mean.moving.torque,
            uncertainty={"velocity_lag": deviation("velocity_filter", "velocity_delay"), **uncertainty},
        )
