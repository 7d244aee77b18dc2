"""Least-squares identification of the drivetrain and the cam from logs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
from scipy.optimize import lsq_linear

from dynamics_models.compiled import Expression, function, in_place
from dynamics_models.data.trial import Trial
from dynamics_models.device import Cam, Device, Friction
from dynamics_models.device.motion import delivered_torque, mean_current
from dynamics_models.gait.events import true_phase
from dynamics_models.signals import GRAVITY, Array

_SURE_SUPPLY = 0.72  # of the described voltage, above which the current may not have flowed
_MOST_ROWS = 200_000  # more add nothing to a fit of a few dozen numbers
_SMOOTHING = np.hanning(7)[1:-1] / np.hanning(7).sum()
_DEVICE_BOUNDS = {
    "efficiency": (0.05, 1.0),
    "rotor inertia, as a multiple of the described one,": (0.3, 3.0),
    "viscous friction, in Nm s/rad,": (0.0, np.inf),
    "Coulomb friction, in Nm,": (0.0, np.inf),
    "friction's share of the load": (0.0, np.inf),
}
_AT_BOUND = 1e-6  # in each constant's own unit


@dataclass(frozen=True)
class DeviceFit:
    """The result of `fit_device`.

    Attributes:
        efficiency: As the logs imply it, before it is held to physical bounds.
        misfit: RMS torque that the fit leaves unexplained, Nm.
        notes: One for each constant that sits at a bound.
    """

    device: Device
    efficiency: float
    misfit: float
    notes: tuple[str, ...]


def elementwise(law: Callable[..., Expression], *columns: Array) -> Array:
    """Evaluate a law of the device on arrays. Returns shape (rows, outputs)."""
    symbols = [ca.SX.sym(f"x{index}") for index in range(len(columns))]
    compiled = function(symbols, [law(*symbols)])
    result = np.empty((len(columns[0]), compiled.nnz_out(0)))
    in_place(compiled.map(len(result)), [np.ascontiguousarray(column) for column in columns], [result])()
    return result


def thin(rows: Array) -> Array:
    """At most `_MOST_ROWS` rows, evenly spread."""
    return rows[:: 1 + len(rows) // _MOST_ROWS]


def velocity_of(trial: Trial, device: Device) -> Array:
    """The drivetrain's output speed, rad/s."""
    if "motor_velocity" in trial:
        return trial["motor_velocity"] / elementwise(device.ratio, trial["ankle_angle"])[:, 0]
    return np.gradient(trial["ankle_angle"]) * trial.rate


def load_of(trial: Trial, mass: float) -> Array:
    """Load in body weights; 1 throughout for a trial without ground force, as on a bench."""
    if "grf_prosthesis" not in trial:
        return np.ones(len(trial))
    return np.maximum(trial["grf_prosthesis"], 0) / (mass * GRAVITY)


def near_supply(device: Device, angle: Expression, velocity: Expression, current: Expression) -> Expression:
    """Whether a low battery may have kept this current (A) from flowing, at the ankle's angle and speed."""
    motor = device.motor
    volts = current * motor.resistance + motor.torque_constant * velocity * device.ratio(angle)
    return ca.fabs(volts) > _SURE_SUPPLY * motor.voltage


def fit_device(trials: Sequence[Trial], described: Device) -> DeviceFit:
    """Fit efficiency, inertia, cam and friction. Geometry and motor constants stay as described."""
    locked = label_restates_motion(trials, described)

    def build(p: Sequence[float]) -> Device:
        return replace(
            described,
            efficiency=p[0],
            motor=replace(described.motor, inertia=p[1] * described.motor.inertia),
            friction=Friction(p[2], p[3], p[4], described.friction.width),
            cam=described.cam if locked else Cam(tuple(p[5:9]), (0.0, 0.0, p[9]), described.cam.rest),
        )

    # The observer's law is linear in these ten numbers, so differences of the law itself are the regressors.
    origin = np.array([0.5, 1.0] + [0.0] * 8)
    probes = [build((origin + 0.5 * unit).tolist()) for unit in np.eye(len(origin))]

    def regressors(
        angle: Expression, velocity: Expression, acceleration: Expression, *currents: Expression
    ) -> Expression:
        current = mean_current(described, currents[0], currents[1], 1 / trials[0].rate)
        unsure = ca.fabs(described.stops.torque(angle)) + near_supply(described, angle, velocity, current)
        base, *nudged = (
            delivered_torque(d, angle, velocity, acceleration, current) for d in (build(origin.tolist()), *probes)
        )
        slopes = ca.vertcat(*nudged) / 0.5 - base / 0.5
        return ca.vertcat(slopes, base - ca.dot(slopes, origin), unsure)

    blocks = []
    for trial in trials:
        angle, torque, current = trial["ankle_angle"], trial["ankle_torque"], trial["motor_current"]
        velocity = velocity_of(trial, described)
        rows = elementwise(
            regressors,
            _middle(angle)[1:],
            _middle(velocity)[1:],
            np.diff(velocity)[1:] * trial.rate,
            current[1:-1],
            current[:-2],
        )
        rows[:, -2] = _middle(torque)[1:] - rows[:, -2]
        # Smoothing both sides alike keeps the equation true and the noise out of the acceleration.
        rows = np.apply_along_axis(np.convolve, 0, rows, _SMOOTHING, "valid")
        blocks.append(rows[rows[:, -1] == 0, :-1])  # the stops and the supply may not be as described
    rows = thin(np.vstack(blocks))
    scale = np.sqrt(np.mean(rows[:, :-1] ** 2, axis=0)) + 1e-9
    # A faint pull toward the datasheet settles what the logs cannot, such as inertia on a locked joint.
    prior = np.array([described.efficiency, 1.0] + [0.0] * 8)
    pull = 1e-3 * np.sqrt(len(rows))
    design = np.vstack([rows[:, :-1] / scale, pull * np.eye(len(scale))])
    target = np.concatenate([rows[:, -1], pull * prior * scale])
    low, high = np.transpose([*_DEVICE_BOUNDS.values(), *[(-np.inf, np.inf)] * 5])
    fitted = np.clip(lsq_linear(design, target, (low * scale, high * scale), method="bvls").x / scale, low, high)
    return DeviceFit(
        device=build(fitted.tolist()),
        efficiency=float(np.linalg.lstsq(design, target, rcond=None)[0][0] / scale[0]),
        misfit=float(np.sqrt(np.mean((rows[:, :-1] @ fitted - rows[:, -1]) ** 2))),
        notes=_bound_notes("the", fitted.tolist(), _DEVICE_BOUNDS),
    )


def _bound_notes(owner: str, values: Sequence[float], bounds: Mapping[str, tuple[float, float]]) -> tuple[str, ...]:
    return tuple(
        f"{owner} {name} is held at its {side} bound of {bound:g}; the logs alone would put it beyond"
        for value, (name, pair) in zip(values, bounds.items())
        for side, bound in zip(("lower", "upper"), pair)
        if abs(value - bound) < _AT_BOUND
    )


def label_restates_motion(trials: Sequence[Trial], device: Device) -> bool:
    """Whether the torque is just a spring's, as on a locked bench. Such logs cannot tell the cam from the fixture."""
    columns = [[np.ones(len(t)), t["ankle_angle"], velocity_of(t, device), t["ankle_torque"]] for t in trials]
    rows = thin(np.hstack(columns).T)
    left = rows[:, -1] - rows[:, :-1] @ np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)[0]
    return bool(left.var() < 0.03 * rows[:, -1].var())


def current_surprise(trials: Sequence[Trial], device: Device, mass: float) -> list[Array]:
    """The part of each current (A) that gait phase, the sensors and earlier currents do not explain."""
    surprises = []
    for trial in trials:
        load, phase = load_of(trial, mass), true_phase(load_of(trial, mass), trial.rate)
        sensors = [trial["ankle_angle"], velocity_of(trial, device), load]
        sensors += [trial[name] for name in ("grf_intact", "hip_angle") if name in trial]
        columns = [np.ones(len(trial)), *(_lag(trial["motor_current"], lag) for lag in (1, 2, 3))]
        columns += [_lag(values, lag) for values in sensors for lag in (0, 1, 2, 3)]
        columns += [column * load for column in columns]
        columns += [np.nan_to_num(wave(2 * np.pi * n * phase)) for n in range(1, 17) for wave in (np.sin, np.cos)]
        design, current = np.column_stack(columns), trial["motor_current"]
        design /= np.sqrt(np.mean(design**2, axis=0)) + 1e-9
        gram = design.T @ design + 1e-8 * len(design) * np.eye(len(columns))
        # Each trial has its own fit, since each may have had its own controller.
        surprises.append(current - design @ np.linalg.solve(gram, design.T @ current))
    return surprises


def _middle(values: Array) -> Array:
    return (values[1:] + values[:-1]) / 2


def _lag(values: Array, ticks: int) -> Array:
    return np.concatenate([np.full(ticks, values[0]), values[: len(values) - ticks]])
