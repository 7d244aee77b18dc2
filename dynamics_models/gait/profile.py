"""All that the built-in references ask for, as numbers in a controller's state, so that another needs no new build."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import casadi as ca
import numpy as np

from dynamics_models.compiled import Expression, clip
from dynamics_models.gait.activity import ACTIVITY_CODES, STEPPING, Activity
from dynamics_models.gait.cycle import knots_of, values_at
from dynamics_models.gait.landmarks import STEEPEST
from dynamics_models.gait.marks import marks_of_cycle
from dynamics_models.gait.stride import Stride
from dynamics_models.gait.typical import FASTEST, SLOWEST, STAIRS, typical_stairs, typical_stride
from dynamics_models.signals import Array

CURVES = "torque", "angle", "load", "intact_load", "shank"
_USUAL = 1.1  # m/s
# The speeds (m/s) and slopes (rad) of the walking strides between which a profile interpolates. Stairs follow them.
ANCHORS = (_USUAL, 0.0), (SLOWEST, 0.0), (FASTEST, 0.0), (_USUAL, STEEPEST), (_USUAL, -STEEPEST)
_STANDING_STIFFNESS = 3.5  # Nm/rad per kg of wearer, under full load
_STANDING_PRIORITY = 0.25  # so that the motor does not buzz to chase the observer's noise
_RELUCTANCE = 0.1  # weight, against a given stride's 1, on keeping each built-in trend


@dataclass
class Bump:
    """A torque in place of the walking stride's, if `peak` (Nm/kg) is above 0. The rest are in cycles."""

    peak: Expression = 0.0
    timing: Expression = 0.5
    rise: Expression = 0.4
    fall: Expression = 0.15


def bump_at(bump: Bump, phases: Array) -> Array:
    """Its torque, Nm/kg."""
    offset = phases - bump.timing
    near = np.maximum(1 - np.maximum(-offset / np.minimum(bump.rise, bump.timing), offset / bump.fall), 0.0)
    return -bump.peak * near * near * (3 - 2 * near)


BUMP_RANGES = {"peak": (0.2, 2.2), "timing": (0.35, 0.62), "rise": (0.1, 0.6), "fall": (0.05, 0.25)}


@dataclass
class Spring:
    """The target while no stride is followed.

    Attributes:
        stiffness: Nm/rad, with `damping` in Nm s/rad and `equilibrium` in rad.
        priority: As in `Preview`.
        standing: Whether it stands in for a stride. Then it is in proportion to the load, and a passive foot where
            that is not measured.
        weighed: Whether the load cell tells the load; otherwise the foot counts as held.
    """

    stiffness: Expression = 0.0
    damping: Expression = 0.0
    equilibrium: Expression = 0.0
    priority: Expression = 1.0
    standing: Expression = 0.0
    weighed: Expression = 1.0


@dataclass
class Manner:
    """How a profile's strides are used.

    Attributes:
        mass: The wearer's, kg.
        size: Their stride's length over that of the average adult who swings the shank as far and as often.
        strength: A factor on the strides' torque.
        assists: By activity, whether its stride is followed.
        given: Whether a reference in Python gives the preview instead.
    """

    mass: Expression
    size: Expression = 1.0
    strength: Expression = 1.0
    assists: dict[str, Expression] = field(default_factory=lambda: dict.fromkeys(STEPPING, 0.0))
    bump: Bump = field(default_factory=Bump)
    spring: Spring = field(default_factory=Spring)
    given: Expression = 0.0


@dataclass
class Repertoire:
    """A stride for each of the `ANCHORS`, and for stairs up and down.

    Attributes:
        knots: A row for each stride: its `CURVES` as splines, knot by knot.
        marks: A row for each: what its shank is recognised by.
    """

    knots: Array
    marks: Array

    def __post_init__(self) -> None:
        if isinstance(self.knots, np.ndarray):  # exported code then keeps them in half the memory
            self.knots = self.knots.astype(np.float32).astype(float)

    @classmethod
    def of(cls, strides: Sequence[Stride]) -> Repertoire:
        """Of those seven."""
        knots = [np.column_stack([knots_of(getattr(stride, name)) for name in CURVES]).ravel() for stride in strides]
        return cls(np.array(knots), np.array([marks_of_cycle(np.asarray(stride.shank)) for stride in strides]))

    @staticmethod
    @cache
    def typical() -> Repertoire:
        """The built-in strides."""
        return Repertoire.of(_built_in([]))

    @classmethod
    def around(cls, stride: Stride) -> Repertoire:
        """One stride at every speed and slope. Only the shank changes as the built-in one does, to be recognised."""
        strides = _built_in([stride])
        return cls.of(
            [*(replace(stride, shank=each.shank) for each in strides[: len(ANCHORS)]), *strides[len(ANCHORS) :]]
        )

    @classmethod
    def fitted(cls, strides: Sequence[Stride]) -> Repertoire:
        """The built-in strides, changed to pass through these as nearly as may be, with as little change of trend."""
        typical = cls.of(_built_in(strides))
        own = cls.of([replace(each, shank=stride_like(each).shank) for each in strides])
        weights = np.array([ca.DM(weights_of(_speed(s), s.slope, s.activity)).full().ravel() for s in strides])
        trends = np.eye(len(typical.knots))[1:]
        trends[: len(ANCHORS) - 1, 0] = -1
        # Stairs are tied to nothing, so any weight at all outweighs theirs.
        trends *= np.where(np.arange(len(trends)) < len(ANCHORS) - 1, _RELUCTANCE, 1e-6)[:, None]
        changes = np.linalg.pinv(np.vstack([weights, trends]))[:, : len(strides)] @ (
            own.knots - weights @ typical.knots
        )
        changes[:, CURVES.index("shank") :: len(CURVES)] = 0
        return cls(typical.knots + changes, typical.marks)


@dataclass
class Profile:
    """One reference."""

    manner: Manner
    repertoire: Repertoire = field(default_factory=Repertoire.typical)

    @classmethod
    def stepping(cls, repertoire: Repertoire, mass: float, activities: Sequence[Activity], **manner: Any) -> Profile:
        """One that follows the strides of these activities, and otherwise lets a wearer of `mass` kg stand."""
        spring = Spring(_STANDING_STIFFNESS * mass, priority=_STANDING_PRIORITY, standing=1.0)
        assists: dict[str, Expression] = {each: float(each in activities) for each in STEPPING}
        return cls(Manner(mass, assists=assists, spring=spring, **manner), repertoire)

    @classmethod
    def of(cls, stride: Stride, mass: float, **manner: Any) -> Profile:
        """One that follows this stride in forward walking."""
        return cls.stepping(Repertoire.around(stride), mass, [Activity.WALKING], size=size_from([stride]), **manner)

    def torque_at(self, phase: Array, speed: Array, slope: Array, activity: Array) -> Array:
        """What it would ask for (Nm) if it knew the gait, with NaN where it follows no stride.

        Args:
            activity: As in `ACTIVITY_CODES`.
        """
        manner, shares = self.manner, {each: 1.0 * (activity == ACTIVITY_CODES[each]) for each in STEPPING}
        weights = ca.DM(weights_of(speed, slope, shares)).full().reshape(-1, len(phase))
        knots = self.repertoire.knots[:, CURVES.index("torque") :: len(CURVES)]
        torque = (values_at(knots.T, phase) * weights.T).sum(1)
        torque = np.where(shares[Activity.WALKING] * manner.bump.peak > 0, bump_at(manner.bump, phase), torque)
        followed = sum(manner.assists[each] * shares[each] for each in STEPPING)
        return np.where(followed, manner.strength * manner.mass * torque, np.nan)


def size_from(strides: Sequence[Stride]) -> float:
    """`Manner.size`, as shown by those walking strides whose speed is known."""
    ratios = [s.speed / s.apparent_speed for s in strides if s.speed and s.activity == Activity.WALKING]
    return float(np.clip(np.median(ratios), 0.5, 1.5)) if ratios else 1.0


def walking_weights(speed: Expression, slope: Expression) -> list[Expression]:
    """Of each of the `ANCHORS` in the stride at this speed (m/s) and slope (rad). It goes no further than they do."""
    others = [clip((speed - _USUAL) / (end - _USUAL), 0, 1) for end in (SLOWEST, FASTEST)]
    others += [clip(slope / end, 0, 1) for end in (STEEPEST, -STEEPEST)]
    return [1 - sum(others), *others]


def weights_of(speed: Expression, slope: Expression, activity: Activity | dict[Any, Expression]) -> Expression:
    """Of each of a repertoire's strides, for an activity or for a share of each."""
    shares = activity if isinstance(activity, dict) else {each: float(each == activity) for each in STEPPING}
    walking = [shares[Activity.WALKING] * weight for weight in walking_weights(speed, slope)]
    return ca.vertcat(*walking, *(shares[each] for each in STAIRS))


def stride_like(stride: Stride) -> Stride:
    """The built-in stride for the same condition."""
    if stride.activity != Activity.WALKING:
        return typical_stairs(stride.activity)
    return typical_stride(
        float(np.clip(_speed(stride), SLOWEST, FASTEST)), float(np.clip(stride.slope, -STEEPEST, STEEPEST))
    )


def _speed(stride: Stride) -> float:
    return stride.apparent_speed if stride.speed is None else stride.speed


def _built_in(own: Sequence[Stride]) -> list[Stride]:
    """A repertoire's seven strides, with their shanks moved as far as these differ from the built-in ones.

    People's shanks differ more than one person's does with speed, so no trend is taken from them.
    """
    gaps = {
        activity: np.mean(found, axis=0)
        for activity in STEPPING
        if (found := [s.shank - stride_like(s).shank for s in own if s.activity == activity and s.shank is not None])
    }
    lean = np.mean(gaps.get(Activity.WALKING, 0.0))
    strides = [*(typical_stride(*anchor) for anchor in ANCHORS), *map(typical_stairs, STAIRS)]
    return [replace(each, shank=each.shank + gaps.get(each.activity, lean)) for each in strides]
