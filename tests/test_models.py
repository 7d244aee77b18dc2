"""The contract that every model keeps."""

import io
import json
import subprocess
import sys
import zipfile
from functools import cache

import numpy as np
import pytest
import torch

from dynamics_models import InputError, load_model
from dynamics_models.models.graph import open_graph
from dynamics_models.models.storage import MODEL_NAMES, SHIPPED
from dynamics_models.training.networks.forecaster import Forecaster
from dynamics_models.training.samples import replay
from tests.helpers import history_at

PLANS = np.random.default_rng(0).uniform(1, 5, (4, 10))


@pytest.fixture(params=MODEL_NAMES)
def model(request, shipped):
    return shipped(request.param)


@pytest.fixture(scope="module")
def replayed(logs, reference):
    """A model's history at a row of the first log. It is shared, so a test must not change it."""
    return cache(lambda model, row: history_at(model, logs[0], reference.stride, row))


@pytest.fixture(params=[440, 470, 500, 530])
def history(request, model, replayed):
    return replayed(model, request.param)


def test_jacobian_matches_finite_differences(model, history):
    forecast, nudges = model.forecast(history), 1e-5 * np.eye(10)
    expected = (forecast.rollout(PLANS[0] + nudges) - forecast.rollout(PLANS[0] - nudges)).T / 2e-5
    assert forecast.jacobian(PLANS[0]) == pytest.approx(expected, rel=1e-4, abs=1e-7)
    assert np.append(PLANS[0], 1) @ forecast.linearize(PLANS[0]) == pytest.approx(forecast.rollout(PLANS)[0])


@pytest.mark.parametrize("method", ["rollout", "jacobian", "linearize"])
def test_a_result_outlives_later_calls_and_ticks(model, logs, reference, replayed, method):
    history, later = history_at(model, logs[0], reference.stride, 440), replayed(model, 500)
    refresh = model.bind(history)
    plan = PLANS if method == "rollout" else PLANS[0]
    kept = getattr(refresh(), method)(plan)
    expected = kept.copy()
    history.features[:] = later.features
    assert not np.array_equal(getattr(refresh(), method)(plan + 1), expected)
    assert np.array_equal(kept, expected)


def test_a_later_current_never_moves_an_earlier_output(model, history):
    forecast = model.forecast(history)
    change = (forecast.rollout(PLANS[0] + 3 * np.eye(10)) - forecast.rollout(PLANS[:1])).reshape(10, 2, 10)
    for tick in range(10):
        assert np.abs(change[tick, :, :tick]).max(initial=0) < 1e-10
        assert change[tick, 1, tick:].sum() != 0


def test_forecasts_come_true(model, logs, reference):
    errors, history = [], model.new_history(10)
    for row in replay(logs[0].rows(0, 720), history, reference.stride, 85.0):
        if row >= 600 and row % 15 == 0:
            outputs = model.forecast(history).rollout(logs[0]["motor_current"][None, row : row + 10])
            errors.append(outputs[0, [1, 11]] - [logs[0][name][row + 2] for name in ("ankle_torque", "ankle_angle")])
    assert np.all(np.sqrt(np.mean(np.square(errors), axis=0)) < [4.0, 0.003])


def test_a_shorter_horizon_is_the_start_of_a_longer_one(model, logs, reference):
    long, short = (
        model.forecast(history_at(model, logs[0], reference.stride, 470, n)).rollout(PLANS[:, :n]) for n in (10, 4)
    )
    assert short == pytest.approx(long[:, [0, 1, 2, 3, 10, 11, 12, 13]], rel=0.02, abs=1e-3)


@pytest.mark.parametrize("name", MODEL_NAMES[1:])
@pytest.mark.parametrize("batch", [1, 4])
def test_the_graph_matches_torch(shipped, replayed, name, batch):
    model = shipped(name)
    features = np.array([replayed(model, row).features for row in (440, 470, 500, 530)[:batch]], np.float32)
    expected = Forecaster.of(model).eval()(torch.from_numpy(features)).detach().numpy()
    assert open_graph(model.graph).run(None, {"input": features})[0] == pytest.approx(expected, rel=1e-3, abs=2e-4)


def test_a_file_round_trips_and_holds_no_pickle_or_path(model, replayed, tmp_path):
    model.save(tmp_path / "copy.model")
    copy, history = load_model(tmp_path / "copy.model"), replayed(model, 440)
    assert (copy.info, copy.physics) == (model.info, model.physics)
    assert np.array_equal(copy.forecast(history).rollout(PLANS), model.forecast(history).rollout(PLANS))
    with zipfile.ZipFile(tmp_path / "copy.model") as archive:
        assert set(archive.namelist()) <= {"model.json", "graph.onnx", "weights.npz"}
        assert not any(b".py" in archive.read(name) for name in archive.namelist() if name != "weights.npz")


def rewritten(tmp_path, **changes):
    with zipfile.ZipFile(SHIPPED / "gru.model") as old, zipfile.ZipFile(tmp_path / "new.model", "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name.split(".")[0], old.read(name)))
    return tmp_path / "new.model"


def test_bad_files_are_refused(tmp_path):
    (tmp_path / "cut.model").write_bytes((SHIPPED / "gru.model").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "cut.model")
    with pytest.raises(InputError, match="version 99"):
        load_model(rewritten(tmp_path, model=json.dumps({"format_version": 99})))
    np.savez(pickled := io.BytesIO(), weight=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickle"):
        load_model(rewritten(tmp_path, weights=pickled.getvalue()))
    with pytest.raises(InputError, match="choose from analytical"):
        load_model("lstm")


def test_the_shipped_models_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 5e6


def test_the_control_path_imports_nothing_heavy():
    script = """
import sys
from dynamics_models import load_model
from mpc import Controller, GaitReference, Observation
controller = Controller(load_model("gru"), GaitReference.level_walking(mass=85.0), clock=float)
print([controller.step(Observation(k / 100, 0.0, 0.1, 400.0, 400.0, 0.0)) for k in range(50)][-1].status)
print(*sorted({"torch", "pandas", "scipy", "matplotlib", "cvxpy", "simulation"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split() == ["ok"]
