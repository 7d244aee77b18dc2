"""What the estimator believes before the first tick."""

import math
from dataclasses import dataclass, replace

from dynamics_models.device.motion import Wearer
from dynamics_models.errors import require_between
from dynamics_models.estimation.belief import Traits
from dynamics_models.files import Strict
from dynamics_models.records import mapped

# A leg that is known only by its datasheet. Its wearer errs firm and its limb heavy: a controller that takes them for
# softer or lighter than they are rings, and learns wrongly from that, while the opposite mistake only makes it slow.
USUAL = Traits(
    delay=0.008,
    velocity_filter=0.003,
    velocity_delay=0.003,
    gain=1.0,
    inertia=1.0,
    supply=0.93,
    friction=1.0,
    cam_shift=0.0,
    stiffness=math.log(1100.0),
    damping=math.log(12.0),
    socket=900.0,
    resonance=math.log(55.0),
)
SPREAD = Traits(  # one standard deviation
    delay=0.011,
    velocity_filter=0.004,
    velocity_delay=0.004,
    gain=0.1,
    inertia=0.1,
    supply=0.08,
    friction=0.15,
    cam_shift=0.005,
    stiffness=0.7,
    damping=1.4,
    socket=730.0,
    resonance=0.8,
)
LOWEST = Traits(0.0, 0.0, 0.0, 0.4, 0.5, 0.4, 0.0, -0.1, math.log(60.0), math.log(1.0), 0.0, math.log(30.0))
HIGHEST = Traits(0.1, 0.03, 0.025, 1.8, 2.0, 1.3, 3.0, 0.1, math.log(12e3), math.log(150.0), 6000.0, math.log(130.0))

_KNOWN = 0.3  # of the usual spread, once logs have shown a leg
_CHANGEABLE = "supply", "stiffness", "damping", "socket"  # from one day to the next, so never better known


@dataclass(frozen=True)
class KnownLeg(Strict):
    """What the logs of one leg showed, beyond its device, delay and wearer.

    Attributes:
        velocity_filter: Time constant of the filter on the motor's velocity, s.
        velocity_delay: By which that velocity is late besides, s.
        supply: A factor on the device's voltage.
        socket: The stiffness that the limb's mass adds against quick motion, Nm/rad.
        resonance: Above which motion is quick, rad/s.
    """

    velocity_filter: float
    velocity_delay: float
    supply: float
    socket: float
    resonance: float

    def __post_init__(self) -> None:
        require_between(0.0, 0.1, velocity_filter=self.velocity_filter, velocity_delay=self.velocity_delay)
        require_between(0.1, 10.0, supply=self.supply)
        require_between(0.0, 1e5, socket=self.socket)
        require_between(1.0, 1000.0, resonance=self.resonance)


def prior_of(
    wearer: Wearer, delay: float | None, leg: KnownLeg | None, wear: bool, bench: bool = False
) -> tuple[Traits, Traits]:
    """Each trait's mean and standard deviation.

    Args:
        delay: As fitted or stated, s; None if it is unknown.
        wear: Whether the drivetrain may differ from its description.
        bench: Whether the wearer is a fixture. Its damping is then as fitted: left loose, it creeps up tenfold at rest.
    """
    stiffness, damping = (math.log(max(value, 1.0)) for value in (wearer.stiffness, wearer.damping))
    if leg is None:
        mean = replace(USUAL, stiffness=max(stiffness, USUAL.stiffness), damping=max(damping, USUAL.damping))
        spread = SPREAD
    else:
        known = {**vars(leg), "resonance": math.log(leg.resonance)}
        mean = replace(USUAL, stiffness=stiffness, damping=damping, **known)
        changeable = {name: getattr(SPREAD, name) for name in _CHANGEABLE if not (bench and name == "damping")}
        spread = replace(mapped(lambda usual: _KNOWN * usual, SPREAD), **changeable)
    if delay is not None:
        mean = replace(mean, delay=delay)
    if not wear:
        spread = replace(spread, gain=0.0, friction=0.0, cam_shift=0.0)
    return mapped(lambda value, low, high: min(max(value, low), high), mean, LOWEST, HIGHEST), spread
