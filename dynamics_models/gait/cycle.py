"""Curves over one gait cycle as cubic splines, which a tick can read at any phase."""

import numpy as np

from dynamics_models.native.flow import pick, wrapped
from dynamics_models.signals import Array

KNOTS = 100
KNOT_PHASES = np.arange(KNOTS) / KNOTS

# From 1, x, x² and x³ within an interval to the weights of its four knots; then the same for the slope per cycle.
_VALUE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_SLOPE = np.diag([1.0, 2.0, 3.0], 1) @ _VALUE * KNOTS
_AROUND = np.arange(-1.0, 3.0)[:, None]


def knots_of(curve: Array) -> Array:
    """Those of the periodic spline through an evenly sampled cycle."""
    spectrum = np.fft.rfft(curve)[: KNOTS // 2] * KNOTS / len(curve)
    return np.fft.irfft(spectrum * 3 / (2 + np.cos(2 * np.pi * np.arange(len(spectrum)) / KNOTS)), KNOTS)


def values_at(knots: Array, phases: Array) -> Array:
    """A row of the splines' values at each phase. `knots` has a column for each spline."""
    return _weighed(_VALUE, *_located(knots, phases))


def values_and_slopes_at(knots: Array, phases: Array) -> tuple[Array, Array]:
    """The same, and their slopes per cycle."""
    located = _located(knots, phases)
    return _weighed(_VALUE, *located), _weighed(_SLOPE, *located)


def _located(knots: Array, phases: Array) -> tuple[Array, Array]:
    place = phases * KNOTS
    below = np.floor(place)
    return pick(knots, wrapped(below + _AROUND, KNOTS)), place - below


def _weighed(basis: Array, near: Array, x: Array) -> Array:
    constant, linear, square, cube = basis[:, :, None]
    return (near * (constant + x * (linear + x * (square + x * cube)))[:, :, None]).sum(0)
