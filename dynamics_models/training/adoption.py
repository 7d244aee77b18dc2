"""Making a model of a network that was trained elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.errors import InputError
from dynamics_models.gait.events import LONGEST_STRIDE
from dynamics_models.gait.preview import LOAD
from dynamics_models.models.history import History
from dynamics_models.models.info import ModelInfo
from dynamics_models.models.physics import LAGS, Physics
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.models.windowed import RolledForecast, WindowModel
from dynamics_models.signals import Array
from dynamics_models.training import authority
from dynamics_models.training.samples import Ticks, replay
from dynamics_models.training.unweighed import Followed

_PROBES = 600  # ticks of the logs at which the network is run
_TRUST = 0.2  # of the fitted correction, since a controller's currents are not those of the logs


def adopt(
    network: TorqueNetwork,
    info: ModelInfo,
    physics: Physics,
    trials: Sequence[Trial],
    strides: Sequence[Followed | None],
    hybrid: bool,
) -> WindowModel:
    """Judge the network's authority on these logs, or fit how far a hybrid should follow it."""
    spec, verdict = network.spec, info.authority
    assert verdict is not None
    window, memory = max(spec.window + spec.lead, LAGS), round(LONGEST_STRIDE * spec.rate)
    info = replace(
        info,
        name="window-hybrid" if hybrid else "window",
        window=window,
        memory=0 if hybrid else memory,
        adaptive=hybrid,
    )
    model = WindowModel(info, physics, network)
    horizon = model.default_horizon if hybrid else max(round(0.05 * spec.rate), 1)

    departures, misses, learned, physical = [], [], [], []
    for history, forecast, currents, outputs in _probes(model, trials, strides, horizon):
        ankle = forecast.of_angle().rollout(np.array([currents + 1, currents]))
        departures.append(forecast.departure())
        misses.append(outputs - ankle[1])
        if not hybrid and history.outlook[:, LOAD].min() > 0.5:
            own = forecast.rollout(np.array([currents + 1, currents]))
            learned.append(authority.step_response(own[:1], own[1:], spec.rate))
            physical.append(authority.step_response(ankle[:1], ankle[1:], spec.rate))
    if len(departures) < 30 or not (hybrid or learned):
        raise InputError("the logs have too little time under load to judge the network on")
    x, y = np.array(departures), np.array(misses)
    if hybrid:
        model.trust = tuple((_TRUST * x @ y / (x @ x + 1e-9)).tolist())
        return model
    physics_refusal = verdict.refusal
    verdict = authority.judge_network(verdict, physics.device, np.concatenate(learned), np.concatenate(physical))
    error, spread = np.sqrt(np.mean(x**2)), np.concatenate([trial["ankle_torque"] for trial in trials]).std()
    if not physics_refusal and error > max(0.5 * spread, 3 * y[:, 0].std()):
        refusal = (
            f"its torques are {error:.3g} Nm from those of the logs; check its description's scaling, unit and sign"
        )
        verdict = replace(verdict, refusal=refusal)
    model.info = replace(info, authority=verdict)
    return model


def forecasts_at(
    model: WindowModel, trials: Sequence[Trial], strides: Sequence[Followed | None], ticks: Ticks, horizon: int
) -> Array:
    """The model's outputs under the logged currents at some ticks, counted through the trials end to end."""
    wanted = set(ticks.tolist())
    outputs = []
    first = 0
    for trial, stride in zip(trials, strides):
        history = model.new_history(horizon)
        forecast = model.bind(history)
        for row in replay(trial, history, stride, model.physics.mass):
            if first + row in wanted:
                outputs.append(forecast().rollout(history.acting(trial["motor_current"][None, row : row + horizon]))[0])
        first += len(trial)
    return np.array(outputs)


def _probes(
    model: WindowModel, trials: Sequence[Trial], strides: Sequence[Followed | None], horizon: int
) -> Iterator[tuple[History, RolledForecast, Array, Array]]:
    """At ticks spread over the logs: the history, its forecast, and the currents and outputs that followed."""
    every = 1 + sum(map(len, trials)) // _PROBES
    for trial, stride in zip(trials, strides):
        history = model.new_history(horizon)
        forecast = RolledForecast(model.network, model.physics, history)
        for row in replay(trial, history, stride, model.physics.mass):
            if row % every == 0 and model.info.window < row < len(trial) - horizon:
                forecast.refresh()
                outputs = [trial[name][row + 1 : row + 1 + horizon] for name in ("ankle_torque", "ankle_angle")]
                yield (
                    history,
                    forecast,
                    history.acting(trial["motor_current"][row : row + horizon]),
                    np.concatenate(outputs),
                )
