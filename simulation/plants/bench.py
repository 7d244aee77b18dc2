"""A test bench: the foot is held, or driven, through a stiff fixture."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dynamics_models import Device, Trial, Wearer
from dynamics_models.errors import require_between
from dynamics_models.signals import DEFAULT_MASS, DEFAULT_RATE, GRAVITY, Array
from simulation.plants.imperfections import Imperfections
from simulation.plants.plant import SensorModel
from simulation.plants.reference import ReferencePlant
from simulation.walks import Walk

FIXTURE = Wearer(stiffness=3000.0, damping=10.0)  # assumed
FREE = Wearer(0.0, 0.0)  # a foot in the air


class BenchPlant(ReferencePlant):
    """The device with no wearer, gait or ground force. Its runs are scored in Nm.

    Args:
        duration: s.
        motion: The fixture's angle (rad) at an array of times (s); by default it is locked at 0.
        fixture: Its stiffness and damping; `FREE` leaves the foot in the air.
        leg: Its drive's and sensors' departures apply, but not its wearer or socket.
    """

    def __init__(
        self,
        duration: float = 10.0,
        device: Device | None = None,
        *,
        motion: Callable[[Array], ArrayLike] = np.zeros_like,
        fixture: Wearer = FIXTURE,
        leg: Imperfections | None = None,
        sensors: SensorModel | None = None,
        rate: float = DEFAULT_RATE,
        seed: int = 0,
    ) -> None:
        require_between(0.1, 3600.0, duration=duration)
        time = np.arange(round(duration * DEFAULT_RATE) + 1) / DEFAULT_RATE
        # A fixture is a wearer who keeps full load on the foot and applies no torque of their own.
        held = {
            "ankle_angle": np.asarray(motion(time)),
            "ankle_torque": np.zeros_like(time),
            "grf_prosthesis": np.full_like(time, DEFAULT_MASS * GRAVITY),
        }
        leg = replace(leg or Imperfections(), wearer=fixture, socket=None)
        super().__init__(
            Walk(Trial(held, DEFAULT_RATE, "bench")), device, leg=leg, sensors=sensors, rate=rate, seed=seed
        )
        self.mass = None

    def wearer_signals(self) -> tuple[None, None, None]:
        return None, None, None
