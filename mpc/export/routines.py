"""What the exported functions do to the state. They are traced, so the C around them only copies numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np

from dynamics_models.gait.profile import BUMP_RANGES, Bump
from dynamics_models.native.flow import when
from dynamics_models.native.source import Source
from dynamics_models.records import array_of, view
from dynamics_models.signals import Array
from mpc.command import FAULT_BITS, STATUS_CODES, Status
from mpc.limiter import Allowed
from mpc.limits import OPTIONAL, RANGES, Limits, angle_range, current_range
from mpc.routine import Action, Host, Routine


@dataclass
class Port:
    """What exported code keeps after the controller's own state.

    Attributes:
        limits: As `set_limits` was last given them, with NaN for None.
        shape: As `set_shape` was last given it.
        accepted: Whether the last of those two was valid.
        faults: The sum of their `FAULT_BITS`.
    """

    limits: dict[str, float] = field(default_factory=lambda: {each.name: math.nan for each in fields(Limits)})
    shape: Bump = field(default_factory=Bump)
    accepted: float = 0.0
    faults: float = 0.0


class Exported:
    """One controller's routines over one flat state."""

    def __init__(self, routine: Routine, limits: Limits) -> None:
        self._routine = routine
        self._own = len(routine.first_array)
        self._first = np.concatenate([routine.first_array, array_of(Port())])
        self._parts(self._first)[0].allowed = Allowed.of(limits, routine.design.device)
        self.size = len(self._first)
        self.places, self.port = self._parts(np.arange(self.size))
        self.gait = routine.whole_places.following.live.gait.report

    def source(self) -> Source:
        """Their C."""
        simple = {"init": self._init, "reset": self._reset, "limit": self._limit, "shape": self._shape}
        routines: dict[str, Callable[[Any], Action]] = {name: partial(partial, each) for name, each in simple.items()}
        return Source.of(self.size, {f"run_{name}": each for name, each in (routines | {"step": self._step}).items()})

    def _parts(self, array: Any) -> tuple[Any, Any]:
        return view(self._routine.first, array[: self._own]).tick, view(Port(), array[self._own :])

    def _following(self, array: Any) -> Any:
        return view(self._routine.first, array[: self._own]).following

    def _init(self, array: Array) -> None:
        self._routine.restart(array[: self._own])
        tick = self._parts(array)[0]
        first = self._parts(self._first)[0]
        tick.allowed.flat[:] = first.allowed.flat
        tick.winding.flat[:] = first.winding.flat

    def _reset(self, array: Array) -> None:
        self._routine.restart(array[: self._own], self._routine.whole_places.following.profile.manner.bump.flat)

    def _shape(self, array: Array) -> None:
        port = self._parts(array)[1]
        following = self._following(array)
        port.accepted = 1.0
        for name, (low, high) in BUMP_RANGES.items():
            port.accepted &= (port.shape[name] >= low) & (port.shape[name] <= high)
        for _ in when(port.accepted):
            following.profile.manner.bump.flat[:] = port.shape.flat
            following.offered = 1.0

    def _limit(self, array: Array) -> None:
        tick, port = self._parts(array)
        given = port.limits
        device = self._routine.design.device
        allowed = tick.allowed
        port.accepted = 1.0
        for name, (low, high) in RANGES.items():
            value = given[name]
            port.accepted &= (value >= low) & (value <= high) | (value != value) & float(name in OPTIONAL)
        for _ in when(port.accepted):
            allowed.low, allowed.high = current_range(device, given.min_current, given.max_current)
            allowed.low_angle, allowed.high_angle = angle_range(device, given.min_angle, given.max_angle)
            allowed.rate = given.max_current_rate

    def _step(self, array: Array) -> Action:
        tick, port = self._parts(array)
        run = self._routine.bind(array[: self._own], Host())
        checks = self._routine.design.supervisor.checks
        bits = np.array([FAULT_BITS[check.fault] if check.fault else 0 for check in checks.values()], float)
        each = np.array(list(FAULT_BITS.values()), float)

        def step() -> None:
            run()
            port.faults = 0.0
            for _ in when(tick.ladder.status != STATUS_CODES[Status.OK]):
                port.faults = ((tick.active * bits)[:, None] == each).max(0) @ each

        return step
