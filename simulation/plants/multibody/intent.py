"""The motion and the efforts with which the leg would reproduce a record, if the ankle did its part."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from dynamics_models import InputError
from dynamics_models.gait.events import heel_strikes
from dynamics_models.signals import GRAVITY, Array
from simulation.plants.multibody import leg as body
from simulation.walks import Walk

SOCKET_STIFFNESS = np.array([100_000.0, 3_000.0])  # along the shank, N/m, and in tilt, Nm/rad
_STRIDE_LENGTH, _STANCE = 1.1, 0.63  # m; share of the cycle
_CLEARANCE = 0.04  # m
_PITCH = PchipInterpolator(
    [-0.1, 0, 0.09, 0.5, 0.63, 0.7, 0.9, 1, 1.09], [0.1, 0.12, 0, 0, -0.5, -0.6, 0.1, 0.12, 0]
)  # rad


@dataclass(frozen=True, eq=False)
class Intent:
    """One row for each of the record's.

    Attributes:
        positions: Of the `MOVING` joints; `velocities` and `efforts` likewise.
        belt_speed: m/s.
        hip_offset: The record's hip angle less the thigh's from the vertical, rad.
    """

    positions: Array
    velocities: Array
    efforts: Array
    belt_speed: Array
    hip_offset: float


def intent_of(walk: Walk, leg: body.Leg) -> Intent:
    """Work up from the foot: its pads sink by the recorded force, and the ankle and hip take the recorded angles."""
    record = walk.record
    record.require("hip_angle")
    force, torque, ankle, rate = record["grf_prosthesis"], record["ankle_torque"], record["ankle_angle"], record.rate
    progress = gaussian_filter1d(_progress(force / (walk.mass * GRAVITY), rate), 0.02 * rate, mode="nearest")
    cycle, swing = progress % 1, np.clip((progress % 1 - _STANCE) / (1 - _STANCE), 0, 1)

    # A flat foot shares the load so as to put its centre where the record has it. A rolling foot has one pad down.
    roll = _PITCH(cycle)
    flat_share = np.clip((-torque / (force + 10) - body.HEEL) / (body.TOE - body.HEEL), 0, 1)
    toe_share = np.clip(flat_share - roll / 0.08, 0, 1)
    pitch = roll + force * (1 - 2 * toe_share) / body.PAD_STIFFNESS / (body.TOE - body.HEEL)
    centre = _turned(body.HEEL + toe_share * (body.TOE - body.HEEL), -body.ANKLE_HEIGHT, pitch)
    sunk = force * (toe_share**2 + (1 - toe_share) ** 2) / body.PAD_STIFFNESS
    travel = _STRIDE_LENGTH * (_STANCE / 2 - cycle + swing**2 * (3 - 2 * swing))
    pad = np.array([travel + body.HEEL + toe_share * (body.TOE - body.HEEL), _CLEARANCE * np.sin(np.pi * swing) - sunk])
    # Friction supplies whatever part of the recorded torque the vertical force cannot.
    shear = np.clip((torque + centre[0] * force) / centre[1], -0.4 * force, 0.4 * force)

    hip_offset = float(record["hip_angle"].mean() - 0.15)
    thigh, give = record["hip_angle"] - hip_offset, np.zeros((2, len(record)))
    for _ in range(2):  # the socket's give follows from the efforts, which hardly depend on it
        pylon = pitch - ankle
        shank = pylon - give[1]
        socket = pad - centre + _turned(0, body.PYLON, pylon)
        knee = socket + _turned(0, body.SHANK - give[0], shank)
        hip = knee + _turned(0, body.THIGH, thigh)
        positions = gaussian_filter1d(
            np.column_stack([*hip, thigh, shank - thigh, *give, ankle]), 0.008 * rate, axis=0, mode="nearest"
        )
        velocities = np.gradient(positions, axis=0) * rate
        efforts = np.array(
            [leg.efforts(*row) for row in zip(positions, velocities, np.gradient(velocities, axis=0) * rate)]
        )
        efforts[:, body.FORWARD] -= shear
        efforts[:, body.UP] -= force
        efforts[:, body.SOCKET_SLIDE] -= force * np.cos(shank) - shear * np.sin(shank)
        for joint, place in (body.HIP, hip), (body.KNEE, knee), (body.SOCKET_TILT, socket):
            efforts[:, joint] -= (pad[0] - place[0]) * force - (pad[1] - place[1]) * shear
        give = gaussian_filter1d(-(efforts[:, [body.SOCKET_SLIDE, body.SOCKET_TILT]] / SOCKET_STIFFNESS).T, 0.01 * rate)
    return Intent(positions, velocities, efforts, _STRIDE_LENGTH * np.gradient(progress) * rate, hip_offset)


def _turned(x: Array | float, z: Array | float, angle: Array) -> Array:
    return np.array([x * np.cos(angle) - z * np.sin(angle), x * np.sin(angle) + z * np.cos(angle)])


def _progress(load: Array, rate: float) -> Array:
    """Cycles walked: whole at each touchdown, and `_STANCE` more at toe-off, however long the wearer stood."""
    strikes = heel_strikes(load) - 0.015 * rate
    if len(strikes) < 2:
        raise InputError("the multibody plant needs a walk with at least one whole stride")
    usual, light = np.median(np.diff(strikes)), np.flatnonzero(load < 0.03)
    first_light = light[0] if len(light) and load[0] > 0.03 else strikes[0] - (1 - _STANCE) * usual
    rows, cycles = [], []
    for number, strike in enumerate([min(first_light - _STANCE * usual, strikes[0] - 0.9 * usual), *strikes]):
        later = light[light > strike + 0.25 * usual]
        off = (
            first_light
            if number == 0
            else later[0]
            if len(later)
            else max(len(load) + 0.3 * rate, strike + _STANCE * usual)
        )
        third = min((off - strike) / 3, 0.35 * rate)
        rows += [strike, strike + third, off - third, off]
        cycles += [number + _STANCE * share / 3 for share in range(4)]
    return np.interp(
        np.arange(len(load)),
        [*np.maximum.accumulate(np.array(rows)), rows[-1] + (1 - _STANCE) * usual],
        [*cycles, len(strikes) + 1],
    )
