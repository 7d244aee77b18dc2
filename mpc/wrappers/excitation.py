"""Random current on top of any controller, so that logs show what current does."""

import math

import numpy as np

from dynamics_models import Device
from dynamics_models.errors import require_non_negative, require_positive
from mpc.command import Command, Status, Steppable
from mpc.limits import Limits
from mpc.observation import Observation, as_number
from mpc.wrappers.wrapper import Ask, Wrapper

DEFAULT_SHARE = 0.18  # of the largest current allowed: 2.5 A of 14
_CORRELATION = 0.04  # s
_BOUND = 2.0  # standard deviations
_MARGIN = 0.08  # rad inside the soft limits over which a push toward them fades


class Excited(Wrapper):
    """Adds bounded, ramped noise to a controller's current, only while its status is "ok".

    Args:
        amplitude: Standard deviation, A; by default 18% of the largest current allowed. Twice it is the bound.
        ramp: Seconds over which it grows, at the start and after any fault.
    """

    def __init__(
        self,
        controller: Steppable,
        amplitude: float | None = None,
        *,
        ramp: float = 2.0,
        seed: int = 0,
        device: Device | None = None,
        limits: Limits | None = None,
    ) -> None:
        super().__init__(controller, device, limits)
        self.amplitude = (
            DEFAULT_SHARE * max(map(abs, self.limits.currents(self.device))) if amplitude is None else amplitude
        )
        require_non_negative(amplitude=self.amplitude)
        require_positive(ramp=ramp)
        self._ramp = ramp
        self._seed = seed
        self._start()

    def reset(self) -> None:
        super().reset()
        self._start()

    def _start(self) -> None:
        self._rng = np.random.default_rng(self._seed)
        self._noise = self._level = self._added = 0.0

    def _command(self, ask: Ask, observation: Observation, due: bool) -> Command:
        command = ask(self.controller)
        if due:
            self._added = self._draw(
                command.status == Status.OK, as_number(observation.ankle_angle), self._pacer.state.elapsed
            )
        command.current += self._added
        return command

    def _draw(self, ok: bool, angle: float, elapsed: float) -> float:
        self._level = min(max(self._level + elapsed * (1 / self._ramp if ok else -20.0), 0.0), 1.0)
        keep = math.exp(-elapsed / _CORRELATION)
        self._noise = keep * self._noise + math.sqrt(1 - keep * keep) * self._rng.standard_normal()
        push = self.amplitude * self._level * min(max(self._noise, -_BOUND), _BOUND)
        low, high = self._limiter.angles
        room = high - angle if push > 0 else angle - low
        return push * min(room / _MARGIN, 1.0) if room > 0 else 0.0
