"""What the analytical model knows after fitting."""

from dataclasses import dataclass, field

from dynamics_models.device import Device
from dynamics_models.device.motion import Wearer
from dynamics_models.errors import require_between
from dynamics_models.estimation.prior import KnownLeg
from dynamics_models.files import Strict
from dynamics_models.signals import DEFAULT_MASS, DEFAULT_RATE, require_mass, require_rate

LAGS = 6  # ticks of history that the analytical model reads
PHYSICS_SIGNALS = ("ankle_angle", "motor_velocity", "grf_prosthesis", "ankle_torque")


@dataclass(frozen=True)
class Physics(Strict):
    """Fitted constants of one device on one wearer.

    Attributes:
        device: The description, with cam, friction, efficiency and inertia as the logs show them.
        mass: The wearer's, kg. Without one, as on a bench, it only scales loads and bounds.
        rate: Ticks per second, Hz.
        signals: Which of `PHYSICS_SIGNALS` the logs had. With `ankle_torque`, a sensor replaces the observer.
        delay: From a logged current to the drivetrain's answer, s.
        predictor: Row j weighs `residual_terms` to predict the residual torque j ticks ahead.
        observer_noise: RMS error of the estimated torque in the logs, Nm.
        simulation_only: True if nothing built on these constants may drive hardware.
        leg: What else the logs showed, if they were all of one leg. The estimator then starts from it, and surer.
    """

    device: Device = field(default_factory=Device)
    wearer: Wearer = field(default_factory=Wearer)
    mass: float = DEFAULT_MASS
    rate: float = DEFAULT_RATE
    signals: tuple[str, ...] = PHYSICS_SIGNALS[:3]
    delay: float = 0.0
    predictor: tuple[tuple[float, ...], ...] = ()
    observer_noise: float = 0.0
    simulation_only: bool = False
    leg: KnownLeg | None = None

    def __post_init__(self) -> None:
        require_mass(self.mass)
        require_rate(self.rate)
        require_between(0.0, 0.1, delay=self.delay)
