"""Predictions of the test samples, in the data set's unit: Equation 1, two honest floors, networks and whole models."""

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.gait import Stride, typical_stride
from dynamics_models.gait.events import LONGEST_STRIDE, strides
from dynamics_models.models.model import Model
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.signals import GAIT_SENSORS, GRAVITY, Array
from dynamics_models.study.dataset import Dataset, Filtering, windows
from dynamics_models.training.identify import elementwise
from dynamics_models.training.logs import at_rate, common_sensors
from dynamics_models.training.samples import Ticks, replay
from dynamics_models.training.unweighed import is_unweighed, with_expected_force

RIDGE_WINDOW = 20
_CHUNK = 4096  # windows gathered at a time


def _chunks(targets: Ticks) -> list[Ticks]:
    return np.array_split(targets, 1 + len(targets) // _CHUNK)


def persistence(data: Dataset, targets: Ticks, lead: int) -> Array:
    """The torque stays as it is. This floor is given the measured torque, which no network sees."""
    return data.torque[targets - lead]


def equation_1(data: Dataset, targets: Ticks, device: Device, seed: int) -> Array:
    """Geared motor torque plus a cubic in the angle, one sample ahead: the best of five folds' least squares."""
    angle, active = (
        data.filtered(["ankle_angle"], data.protocol.cutoffs, "zero-phase")[:, 0],
        np.zeros(len(data.torque)),
    )
    if "motor_current" in data.signals:
        active = elementwise(device.torque_per_amp, angle)[:, 0] * data.inputs[:, data.signals.index("motor_current")]
    passive = np.roll(data.torque * data.mass, -1) - active
    rows = np.concatenate([data.targets("training", 1, 1), data.targets("validation", 1, 1)]) - 1
    fits = []
    for fold in np.array_split(np.random.default_rng(seed).permutation(rows), 5):
        rest = np.setdiff1d(rows, fold)
        cubic = np.linalg.lstsq(np.vander(angle[rest], 4), passive[rest], rcond=None)[0]
        fits.append((np.mean((np.polyval(cubic, angle[fold]) - passive[fold]) ** 2), cubic))
    best = min(fits, key=lambda fit: fit[0])[1]
    return (np.polyval(best, angle[targets - 1]) + active[targets - 1]) / data.mass[targets]


def ridge(data: Dataset, targets: Ticks, lead: int) -> Array:
    """Linear regression on the networks' inputs, with the penalty that validates best."""
    training, validation = (data.targets(part, RIDGE_WINDOW, lead) for part in ("training", "validation"))
    scaled = (data.inputs - data.inputs[training].mean(axis=0)) / (data.inputs[training].std(axis=0) + 1e-12)

    def design(part: Ticks) -> Array:
        return np.column_stack([windows(scaled, part, RIDGE_WINDOW, lead).reshape(len(part), -1), np.ones(len(part))])

    gram = sum((rows := design(part)).T @ rows for part in _chunks(training))
    moment = sum(design(part).T @ data.torque[part] for part in _chunks(training))
    identity = len(training) * np.eye(RIDGE_WINDOW * len(data.signals) + 1)
    candidates = np.column_stack(
        [np.linalg.solve(gram + penalty * identity, moment) for penalty in np.logspace(-8, 0, 9)]
    )
    errors = sum(
        ((design(part) @ candidates - data.torque[part, None]) ** 2).sum(axis=0) for part in _chunks(validation)
    )
    return np.concatenate([design(part) @ candidates[:, np.argmin(errors)] for part in _chunks(targets)])


def by_network(data: Dataset, targets: Ticks, network: TorqueNetwork, how: Filtering) -> Array:
    """A network's predictions from inputs filtered as it was trained, causally, or not at all."""
    spec = network.spec
    inputs = data.filtered(spec.signals, spec.cutoffs, how)
    raw = np.concatenate(
        [network.predict(windows(inputs, part, spec.window, spec.lead), 1.0) for part in _chunks(targets)]
    )
    return raw if spec.unit == "Nm/kg" else raw / data.mass[targets]


def by_model(data: Dataset, targets: Ticks, model: Model, lead: int) -> Array:
    """A whole model's forecasts under the logged currents, from what it would have seen live."""
    predictions, wanted = np.full(len(data.torque), np.nan), set((targets - lead).tolist())
    for trial, mass, (first, _, test, end) in zip(data.trials, data.masses, data.bounds):
        if test == end:
            continue
        wearer = mass if data.unit == "Nm/kg" else model.physics.mass
        names = [name for name in model.info.signals if name != "grf_prosthesis" or not is_unweighed(trial)]
        further = common_sensors([trial], GAIT_SENSORS if is_unweighed(trial) else ["grf_prosthesis"])
        log = at_rate(trial, (*names, "ankle_torque", *further), model.rate)
        stride = _preview(log, test - first, wearer)
        if stride is not None and is_unweighed(log):
            log = with_expected_force(log, stride, wearer)
        history = model.new_history(lead, wearer)
        forecast, currents = model.bind(history), np.pad(log["motor_current"], (0, lead), "edge")
        for row in replay(log, history, stride, wearer):
            if first + row in wanted:
                predictions[first + row + lead] = (
                    forecast().rollout(history.acting(currents[None, row : row + lead]))[0, lead - 1] / mass
                )
    return predictions[targets]


def _preview(log: Trial, test: int, mass: float) -> Stride | None:
    """The mean stride of the rows before the `test`, or failing that the built-in one. A bench has none."""
    if "grf_prosthesis" not in log:
        return typical_stride() if is_unweighed(log) else None
    load = log["grf_prosthesis"] / (mass * GRAVITY)
    if not len(strides(load, log.rate)):
        return None
    is_enough = test > 2 * LONGEST_STRIDE * log.rate and len(strides(load[:test], log.rate))
    return Stride.mean_of(log.rows(0, test), mass=mass) if is_enough else typical_stride()
