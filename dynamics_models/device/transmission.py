"""Transmissions: motor speed over ankle speed, as a function of the ankle angle."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import casadi as ca

from dynamics_models.compiled import Expression, clip
from dynamics_models.errors import InputError, require_positive
from dynamics_models.files import Strict


@dataclass(frozen=True)
class Linkage(Strict):
    """A ball screw that drives a crank (Prasanna et al. 2023, Appendix A).

    Attributes:
        moment_arm: From the ankle's axis to the nut's pin (d), m.
        link: From the ankle's axis to the screw's pin on the shank (b), m.
        offset: Ankle angle at which the screw is square to the moment arm, rad.
        screw_lead: Travel per turn, m.
        gearhead: Reduction between motor and screw.
    """

    moment_arm: float = 0.060
    link: float = math.hypot(0.060, 0.134)
    offset: float = math.radians(-4.5)
    screw_lead: float = 0.004
    gearhead: float = 3249 / 169
    kind: Literal["linkage"] = "linkage"

    def __post_init__(self) -> None:
        require_positive(moment_arm=self.moment_arm, screw_lead=self.screw_lead, gearhead=self.gearhead)
        if not self.link > self.moment_arm:
            raise InputError("link must be longer than moment_arm")

    def at(self, angle: Expression) -> Expression:
        """The ratio at an ankle angle in rad."""
        d, b = self.moment_arm, self.link
        # The printed (A3) adds angle - offset a second time inside the root, which breaks the triangle.
        beta = math.acos(d / b) + angle - self.offset
        screw = ca.sqrt(b**2 + d**2 - 2 * b * d * ca.cos(beta))
        return 2 * math.pi * self.gearhead / self.screw_lead * d * b * ca.sin(beta) / screw


@dataclass(frozen=True)
class ConstantRatio(Strict):
    """Gears or belts."""

    ratio: float
    kind: Literal["constant"] = "constant"

    def __post_init__(self) -> None:
        require_positive(ratio=self.ratio)

    def at(self, angle: Expression) -> Expression:
        """The ratio at an ankle angle in rad."""
        return self.ratio + 0 * angle


@dataclass(frozen=True)
class TabulatedRatio(Strict):
    """Measured `ratios` at rising `angles` (rad), joined by straight lines and held beyond the ends."""

    angles: tuple[float, ...]
    ratios: tuple[float, ...]
    kind: Literal["table"] = "table"

    def __post_init__(self) -> None:
        rising = all(a < b for a, b in pairwise(self.angles))
        if not (rising and 2 <= len(self.angles) == len(self.ratios) <= 100):
            raise InputError("a ratio table needs 2 to 100 rising angles and one ratio for each")
        if max(map(abs, self.angles)) > math.pi / 2:
            raise InputError("a ratio table's angles are in rad; these look like degrees")
        require_positive(ratios=min(self.ratios))

    def at(self, angle: Expression) -> Expression:
        """The ratio at an ankle angle in rad."""
        segments = zip(pairwise(self.angles), pairwise(self.ratios))
        return self.ratios[0] + sum((s - r) * clip((angle - a) / (b - a), 0, 1) for (a, b), (r, s) in segments)
