"""Proportional torque feedback with damping injection and iterative learning."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.estimation.outlook import Lessons
from dynamics_models.gait.preview import ANGLE
from mpc.conventional.feedforward_pd import FeedforwardPD, Gains
from mpc.conventional.law import Moment

_BOUND = 80.0  # Nm of learned motor torque


@dataclass(frozen=True)
class LearningGains(Gains):
    """Further gains, on the error of the estimated torque. `stance_damping` is the damping that is injected.

    Attributes:
        torque: With `smoothing` and `caution`, as in `ObserverGains`.
        learning: Nm of motor torque added in later strides per Nm of error.
        advance: How long before the error that torque comes, s.
        forgetting: Share of the learned torque that is lost in a stride.
    """

    torque: float = 4.0
    smoothing: float = 0.005
    caution: float = 1.0
    learning: float = 0.5
    advance: float = 0.03
    forgetting: float = 0.05


class IterativeLearning(FeedforwardPD):
    """The best of the nine torque controllers that Zhang, Cheah and Collins compared (ICRA 2015).

    Here it also has `FeedforwardPD`'s feedforward and swing control, so it need not learn from nothing.
    """

    gains: LearningGains

    def _default_gains(self) -> LearningGains:
        return LearningGains()

    def _memory(self) -> dict[str, Any]:
        return {"error": 0.0, "unrest": 0.0, "learned": np.zeros_like(Lessons.none(0).series)}

    @classmethod
    def law(cls, moment: Moment) -> tuple[Expression, Mapping[str, Expression]]:
        gains = moment.gains
        preview = moment.now.preview
        stance = cls._stance(moment)
        felt, boldness = cls._feedback(moment)
        error = felt["error"]
        lessons = Lessons(moment.memory["learned"] * (1 - gains.forgetting * preview.phase_step), np.zeros(1))
        earlier = replace(preview, phase=preview.phase - gains.advance / moment.period * preview.phase_step)
        learned = preview.foresees * clip(lessons.at(preview.phase), -_BOUND, _BOUND)
        lessons = lessons.taught(
            earlier, stance * error, moment.now.continuing * preview.habitual * gains.learning, _BOUND
        )
        torque = cls._along(moment, preview.table[:, ANGLE], stance * (boldness * gains.torque * error + learned))
        return torque, {**felt, "learned": lessons.series}
