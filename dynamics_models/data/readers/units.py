"""The units that gait labs write, and their factors to SI."""

import math
import re

from dynamics_models.errors import InputError
from dynamics_models.signals import GRAVITY

SHARE = "1"  # the unit of what lies from 0 to 1

# Spellings, SI unit, factor, and whether the wearer's mass multiplies it too.
_ROWS = (
    ("s sec secs second seconds", "s", 1.0, False),
    ("ms msec millisecond milliseconds", "s", 1e-3, False),
    ("us µs μs", "s", 1e-6, False),
    ("ns", "s", 1e-9, False),
    ("rad radian radians", "rad", 1.0, False),
    ("deg degree degrees ° º", "rad", math.radians(1), False),
    ("mrad", "rad", 1e-3, False),
    ("rad/s rad/sec rads radians/s", "rad/s", 1.0, False),
    ("deg/s deg/sec degs °/s °/sec degrees/s dps", "rad/s", math.radians(1), False),
    ("rpm rev/min", "rad/s", math.tau / 60, False),
    ("n newton newtons", "N", 1.0, False),
    ("kn", "N", 1e3, False),
    ("lbf", "N", 4.4482216, False),
    ("kgf", "N", 9.80665, False),
    ("n/kg nkg", "N", 1.0, True),
    ("bw", "N", GRAVITY, True),
    ("%bw", "N", GRAVITY / 100, True),
    ("nm", "Nm", 1.0, False),
    ("nmm mnm", "Nm", 1e-3, False),
    ("nm/kg nmkg", "Nm", 1.0, True),
    ("nmm/kg nmmkg", "Nm", 1e-3, True),
    ("ncm", "Nm", 1e-2, False),
    ("lbfft ftlbf ftlb ftlbs", "Nm", 1.3558179, False),
    ("a amp amps ampere amperes", "A", 1.0, False),
    ("ma", "A", 1e-3, False),
    ("fraction 01 bool boolean cycle cycles", SHARE, 1.0, False),
    ("% percent %gc %cycle", SHARE, 0.01, False),
)
_OTHERS = re.compile(r"[kcmuµμ]?(m|v|w|g|hz)|counts|ticks|frames|samples|°?c|.{1,4}/(s|s\^?[2²]|s/s|kg)|[(\[].*[)\]]")
_UNITS = {spelling: row[1:] for row in _ROWS for spelling in row[0].split()}


def lookup(unit: str) -> tuple[str, float, bool] | None:
    """The SI unit, the factor to it, and whether it is per kg; None for a unit that is not known."""
    return _UNITS.get(re.sub(r"[\s.*·_\-()\[\]]", "", unit).lower())


def is_unit(text: str) -> bool:
    """Whether this is a physical unit that can be converted."""
    return (lookup(text) or (SHARE,))[0] != SHARE


def looks_like_unit(text: str) -> bool:
    """Whether this is some unit rather than a name."""
    return is_unit(text) or text == "%" or _OTHERS.fullmatch(text.lower()) is not None


def to_si(unit: str, wanted: str | None, mass: float | None, what: str) -> float:
    """The factor from `unit` to SI.

    Args:
        wanted: The SI unit that the signal must end up in; None if it may be anything.
        what: Names the column in an error.
    """
    known = lookup(unit)
    if not unit or (wanted is None and not is_unit(unit)):
        return 1.0
    if known is None or known[0] != (wanted or known[0]):
        choices = ", ".join(row[0].split()[0] for row in _ROWS if row[1] == wanted)
        raise InputError(f"{what} is in {unit!r}, which is none of {choices}; give its `scale` to {wanted} in the map")
    if not known[2]:
        return known[1]
    if mass is None:
        raise InputError(f"{what} is in {unit}, which needs the person's `mass` in the map, or --mass")
    return known[1] * mass
