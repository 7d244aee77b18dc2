"""What a prosthesis is made of. The defaults describe the paper's device; docs/device.md gives their origins."""

import math
from dataclasses import dataclass, field

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.device.transmission import ConstantRatio, Linkage, TabulatedRatio
from dynamics_models.errors import InputError, require_between, require_non_negative, require_positive
from dynamics_models.files import PathLike, Strict, parse, read_toml


@dataclass(frozen=True)
class Motor(Strict):
    """The motor and its drive.

    Attributes:
        torque_constant: Nm/A, which is also the back-EMF constant in V s/rad.
        inertia: Rotor and gearhead, kg m².
        resistance: Winding, ohm.
        voltage: Supply, V.
        max_current: Largest dorsiflexing current, A; 0 for a motor that only plantarflexes.
        min_current: Largest plantarflexing current, A, as a negative number; 0 for the opposite. By default
            `-max_current`.
        max_speed: Highest safe rotor speed, rad/s.
        current_lag: Time constant of the current loop, s.
        resistance_temperature: At which `resistance` holds, °C; None for the ambient temperature.
    """

    torque_constant: float = 0.00775
    inertia: float = 4.49e-7
    resistance: float = 0.8
    voltage: float = 60.0
    max_current: float = 14.0
    min_current: float = math.nan  # stands for "not stated"
    max_speed: float = 9000.0
    current_lag: float = 0.0012
    resistance_temperature: float | None = None

    def __post_init__(self) -> None:
        signed = "max_current", "min_current", "resistance_temperature"
        require_positive(**{name: value for name, value in vars(self).items() if name not in signed})
        if self.resistance_temperature is not None:
            require_between(-40.0, 200.0, resistance_temperature=self.resistance_temperature)
        require_between(0.0, 500.0, max_current=self.max_current)
        if self.min_current is Motor.min_current:
            object.__setattr__(self, "min_current", -self.max_current)
        require_between(-500.0, 0.0, min_current=self.min_current)
        if self.max_current == self.min_current:
            raise InputError("max_current and min_current cannot both be 0")

    @property
    def largest_current(self) -> float:
        """In either direction, A."""
        return max(self.max_current, -self.min_current)

    def supply_window(self, speed: Expression) -> tuple[Expression, Expression]:
        """The lowest and highest current (A) that the supply can drive at a rotor speed in rad/s."""
        back_emf = self.torque_constant * speed
        return (-self.voltage - back_emf) / self.resistance, (self.voltage - back_emf) / self.resistance

    def reachable(self, command: Expression, speed: Expression) -> Expression:
        """The current (A) that a command settles to at a rotor speed in rad/s."""
        return clip(clip(command, self.min_current, self.max_current), *self.supply_window(speed))


@dataclass(frozen=True)
class Thermal(Strict):
    """Winding and housing as two heat stores. Resistances in K/W, times in s, temperatures in °C."""

    winding_resistance: float = 0.7
    winding_time: float = 8.0
    housing_resistance: float = 2.0
    housing_time: float = 600.0
    ambient: float = 25.0
    derate_from: float = 110.0
    limit: float = 130.0

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in vars(self).items() if name != "ambient"})
        if not self.ambient < self.derate_from < self.limit:
            raise InputError("temperatures must rise from ambient through derate_from to limit")


@dataclass(frozen=True)
class Cam(Strict):
    """A spring in parallel with the motor. `Cam(())` is no spring.

    Attributes:
        polynomial: Restoring torque (Nm) as coefficients of 1, angle, angle², ...
        dorsiflexion: Further coefficients of the same powers of max(angle, 0).
        rest: The ankle angle from which those powers are counted, rad.
    """

    polynomial: tuple[float, ...] = ()
    dorsiflexion: tuple[float, ...] = ()
    rest: float = 0.0

    def torque(self, angle: Expression) -> Expression:
        """Torque on the ankle, Nm, at an angle in rad."""
        parts = (self.polynomial, angle - self.rest), (self.dorsiflexion, ca.fmax(angle - self.rest, 0))
        return -sum(c * x**power for coefficients, x in parts for power, c in enumerate(coefficients) if c)


@dataclass(frozen=True)
class Friction(Strict):
    """Drivetrain friction, seen at the ankle.

    Attributes:
        viscous: Nm s/rad.
        coulomb: Nm.
        load_share: Further Coulomb friction as a share of the geared motor torque.
        width: Speed over which Coulomb friction builds up, rad/s.
    """

    viscous: float = 2.0
    coulomb: float = 3.0
    load_share: float = 0.1
    width: float = 0.05

    def __post_init__(self) -> None:
        require_non_negative(**vars(self))
        require_positive(width=self.width)

    def torque(self, velocity: Expression, geared_torque: Expression) -> Expression:
        """Torque lost, Nm, at an ankle speed in rad/s."""
        dry = self.coulomb + self.load_share * ca.fabs(geared_torque)
        return self.viscous * velocity + dry * ca.tanh(velocity / self.width)

    def slope(self, velocity: Expression, geared_torque: Expression) -> Expression:
        """The derivative of `torque` by the speed, Nm s/rad."""
        dry = self.coulomb + self.load_share * ca.fabs(geared_torque)
        return self.viscous + dry / self.width * (1 - ca.tanh(velocity / self.width) ** 2)


@dataclass(frozen=True)
class Stops(Strict):
    """Hard stops at `low` and `high` (rad), with their `stiffness` in Nm/rad."""

    low: float = -0.52
    high: float = 0.45
    stiffness: float = 5000.0

    def __post_init__(self) -> None:
        require_between(-math.pi / 2, -0.05, low=self.low)
        require_between(0.05, math.pi / 2, high=self.high)
        require_positive(stiffness=self.stiffness)

    def torque(self, angle: Expression) -> Expression:
        """Torque on the ankle, Nm, at an angle in rad."""
        return self.stiffness * (clip(angle, self.low, self.high) - angle)


@dataclass(frozen=True)
class Device(Strict):
    """A powered ankle.

    Attributes:
        name: A label for reports.
        efficiency: Share of the geared motor torque that reaches the ankle, before friction.
        foot_inertia: About the ankle, kg m².
        series_stiffness: Spring between drivetrain and foot, Nm/rad; None for a rigid drive.
    """

    name: str = "cam-ankle"
    transmission: Linkage | ConstantRatio | TabulatedRatio = field(default_factory=Linkage)
    motor: Motor = field(default_factory=Motor)
    thermal: Thermal = field(default_factory=Thermal)
    cam: Cam = field(default_factory=lambda: Cam((0.0, 250.0, 0.0, 1500.0), (0.0, 0.0, 900.0)))
    friction: Friction = field(default_factory=Friction)
    stops: Stops = field(default_factory=Stops)
    efficiency: float = 0.75
    foot_inertia: float = 0.01
    series_stiffness: float | None = None

    def __post_init__(self) -> None:
        require_between(0.05, 1.0, efficiency=self.efficiency)
        require_positive(foot_inertia=self.foot_inertia)
        if self.series_stiffness is not None:
            require_positive(series_stiffness=self.series_stiffness)

    @classmethod
    def from_toml(cls, path: PathLike) -> Device:
        """Read a device file. Keys that it leaves out keep the paper's values."""
        data = read_toml(path)
        _refuse_booleans(data, f"{path}: ")
        if isinstance(table := data.get("transmission"), dict):  # choose first, for an error about the right kind
            kind = ConstantRatio if "ratio" in table else TabulatedRatio if "ratios" in table else Linkage
            data["transmission"] = parse(kind, table, f"{path}: transmission")
        return parse(cls, data, path)

    def is_same_design(self, other: Device) -> bool:
        """Whether the two agree in all that fitting leaves alone: name, transmission, torque constant and spring."""
        mine, theirs = ((d.name, d.transmission, d.motor.torque_constant, d.series_stiffness) for d in (self, other))
        return mine == theirs

    def ratio(self, angle: Expression) -> Expression:
        """Motor speed over ankle speed at an angle in rad."""
        return self.transmission.at(angle)

    def torque_per_amp(self, angle: Expression) -> Expression:
        """Ankle torque per ampere, Nm/A, before friction."""
        return self.efficiency * self.ratio(angle) * self.motor.torque_constant

    def rotor_inertia(self, angle: Expression) -> Expression:
        """The rotor's inertia as felt at the ankle, kg m²."""
        return self.motor.inertia * self.ratio(angle) ** 2

    @property
    def inertia(self) -> float:
        """Of the rotor and the foot together at zero angle, kg m²."""
        return float(self.rotor_inertia(0.0) + self.foot_inertia)

    @property
    def acceleration_per_amp(self) -> float:
        """Of a free ankle at zero angle, rad/s² per A."""
        return float(self.torque_per_amp(0.0)) / self.inertia

    def drive_torque(self, angle: Expression, velocity: Expression, current: Expression) -> Expression:
        """Geared motor torque less friction, Nm, at the drivetrain's output angle (rad) and speed (rad/s)."""
        geared = self.ratio(angle) * self.motor.torque_constant * current
        return self.efficiency * geared - self.friction.torque(velocity, geared)

    def passive_torque(self, angle: Expression) -> Expression:
        """Torque of the cam and the hard stops, Nm."""
        return self.cam.torque(angle) + self.stops.torque(angle)


def _refuse_booleans(table: dict[str, object], where: str) -> None:
    """No key is a switch, and `true` would be read as the number 1."""
    for key, value in table.items():
        if isinstance(value, dict):
            _refuse_booleans(value, f"{where}{key}.")
        elif any(isinstance(item, bool) for item in (value if isinstance(value, list) else [value])):
            raise InputError(f"{where}{key}: true and false are not valid here")
