"""Previews that are written as stages, so that they can be compiled into the tick."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca

from dynamics_models.compiled import Expression, is_finite
from dynamics_models.estimation.kalman import Reading
from dynamics_models.gait.preview import Preview
from dynamics_models.native.program import Program
from dynamics_models.records import array_of, view
from dynamics_models.signals import FEET, Array


@dataclass
class Previewing:
    """The stage's state.

    Attributes:
        own: Its settings and memory.
        forces: By name, N; NaN for one that is missing.
        elapsed: Since the last tick, s.
    """

    own: Any
    preview: Preview
    forces: dict[str, Expression]
    elapsed: Expression = 0.0

    @classmethod
    def first(cls, own: Any, horizon: int) -> "Previewing":
        """Before the first tick."""
        return cls(own, Preview.of(horizon, 0.0), dict.fromkeys(FEET, 0.0))

    def loads(self, weight: Expression) -> dict[str, Reading]:
        """The forces as shares of this weight."""
        return {name: Reading(ca.if_else(is_finite(f), f / weight, 0), is_finite(f)) for name, f in self.forces.items()}


class PreviewStage(ABC):
    """Turns the ground forces into previews. It holds no per-run state.

    Attributes:
        first: The state to start from.
    """

    first: Previewing

    @abstractmethod
    def bind(self, state: Previewing) -> Callable[[], None]:
        """The call that takes in a live state's inputs, and writes its preview. It must be traceable."""


class StagePreviewer:
    """One run of such a stage, outside any controller. It can be copied and pickled."""

    def __init__(self, stage: PreviewStage) -> None:
        self.__setstate__((stage, array_of(stage.first)))

    def __getstate__(self) -> tuple[PreviewStage, Array]:
        return self._saved

    def __setstate__(self, saved: tuple[PreviewStage, Array]) -> None:
        self._saved = stage, array = saved
        self.state = view(stage.first, array)
        self._run = Program(array, lambda flat: stage.bind(view(stage.first, flat))).run

    def update(self, force: float | None, intact_force: float | None, elapsed: float) -> Preview:
        """Take in the ground forces (N, or None if missing) `elapsed` seconds after the last ones."""
        state = self.state
        forces: Any = state.forces
        forces.grf_prosthesis = math.nan if force is None else force
        forces.grf_intact = math.nan if intact_force is None else intact_force
        state.elapsed = elapsed
        self._run()
        return Preview.copy_of(state.preview)
