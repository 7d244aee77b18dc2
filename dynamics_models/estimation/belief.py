"""What the estimator keeps track of, and what it assumes before it has seen anything."""

from dataclasses import dataclass, field, fields

from dynamics_models.compiled import Expression


@dataclass(frozen=True)
class Moving:
    """The quantities that change from tick to tick.

    Attributes:
        motion: The fields of `Motion` that the device has: the foot's only behind a series spring.
        torque: At the ankle, Nm.
        torque_rate: Of the part of it that the reference does not foresee, Nm/s.
        filtered: The rotor's speed behind its drive's filter, rad/s at the ankle: now, and at each earlier step.
        offset: Torque of the drivetrain that its description misses, Nm.
    """

    motion: dict[str, Expression] = field(default_factory=dict)
    torque: Expression = 0.0
    torque_rate: Expression = 0.0
    filtered: Expression = 0.0
    offset: Expression = 0.0


@dataclass(frozen=True)
class Traits:
    """The quantities that make this leg differ from its description.

    Attributes:
        delay: From a current to its effect on the sensors, s.
        velocity_filter: Time constant of the filter on the motor's velocity, s.
        velocity_delay: By which that velocity is late besides, s.
        gain: A factor on the torque constant.
        inertia: A factor on the rotor's.
        supply: A factor on the voltage.
        friction: A factor on all of it.
        cam_shift: Toward dorsiflexion, rad.
        stiffness: The logarithm of the wearer's under full load, in Nm/rad.
        damping: The logarithm of the wearer's, in Nm s/rad.
        socket: The stiffness that the limb's mass adds against quick motion, Nm/rad.
        resonance: The logarithm of the frequency above which motion is quick, in rad/s.
    """

    delay: Expression = 0.0
    velocity_filter: Expression = 0.0
    velocity_delay: Expression = 0.0
    gain: Expression = 0.0
    inertia: Expression = 0.0
    supply: Expression = 0.0
    friction: Expression = 0.0
    cam_shift: Expression = 0.0
    stiffness: Expression = 0.0
    damping: Expression = 0.0
    socket: Expression = 0.0
    resonance: Expression = 0.0


TRAITS = tuple(trait.name for trait in fields(Traits))


@dataclass(frozen=True)
class Belief:
    """Everything in the Kalman filter."""

    moving: Moving
    traits: Traits
