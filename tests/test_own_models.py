"""Users' own networks and model classes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from dynamics_models import (
    AffineForecast,
    AuthorityError,
    InputError,
    Model,
    ModelInfo,
    NetworkSize,
    NetworkSpec,
    Protocol,
    Schedule,
    TorqueNetwork,
    Training,
    check_model,
    evaluate,
    load_model,
    train,
)
from dynamics_models.models.storage import MODEL_NAMES
from mpc import OPTIMIZERS, Controller
from simulation import collect, collect_on_bench, generate_walk, simulate, study_trials

SPEC = NetworkSpec(("ankle_angle", "motor_current"), 5, 30.0)
SMALL = Training(6, size=NetworkSize(48, 2), schedule=Schedule(25, 64, 5e-3))


class Habits(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.out, self.norm = nn.GRU(2, 4, batch_first=True), nn.Linear(4, 1), nn.BatchNorm1d(4)

    def expected(self, x):
        return self.out(self.rnn(x)[0][:, -1])[:, 0]


class EveryStep(Habits):
    def forward(self, x):
        return self.out(self.rnn(x)[0])


class TakesState(Habits):
    def forward(self, x, h):
        y, h = self.rnn(x, h)
        return self.out(y[:, -1]), h


class MakesState(TakesState):
    def init_hidden(self, batch):
        return torch.zeros(1, batch, 4)


class Squeezes(Habits):
    def forward(self, x):
        return self.out(self.norm(self.rnn(x)[1].squeeze())).squeeze()


class BakesBatch(Habits):
    def forward(self, x):
        return self.out(self.rnn(x, torch.zeros(1, len(x), 4))[0][:, -1]).view(len(x))


@pytest.mark.parametrize("kind", [EveryStep, TakesState, MakesState, Squeezes, BakesBatch])
def test_modules_with_habits(kind, tmp_path):
    trained = kind()
    torch.save(trained.state_dict(), tmp_path / "weights.pt")
    spec = replace(SPEC, offsets=(0.1, 1), scales=(2, 4), output_scale=3.0, output_offset=0.5, unit="Nm/kg", sign=-1)
    network = TorqueNetwork.from_torch(kind(), spec, tmp_path / "weights.pt")
    for batch in (1, 2, 9):
        x = torch.rand(batch, 5, 2)
        expected = -(3 * trained.expected(x).detach().numpy() + 0.5) * 70
        assert network.predict(x.numpy() * (2, 4) + (0.1, 1), 70.0) == pytest.approx(expected, abs=0.01)


def test_bad_networks_are_named(tmp_path):
    torch.save(EveryStep(), tmp_path / "whole.pt")
    with pytest.raises(InputError, match="pickled code"):
        TorqueNetwork.from_torch(EveryStep(), SPEC, tmp_path / "whole.pt")
    time_first = EveryStep()
    time_first.rnn.batch_first = False
    with pytest.raises(InputError, match="batch first"):
        TorqueNetwork.from_torch(time_first, SPEC)
    (tmp_path / "own.onnx").write_bytes(TorqueNetwork.from_torch(EveryStep(), SPEC).graph)
    with pytest.raises(InputError, match="does not map windows"):
        TorqueNetwork.from_onnx(tmp_path / "own.onnx", replace(SPEC, signals=("ankle_angle",)))


def paper_form(excitation, protocol):
    trials = study_trials(4, excitation=excitation)
    return trials, evaluate(trials, networks=["ffn"], leads=[1], settings=SMALL, protocol=protocol, jobs=1).networks[
        "ffn", 1
    ]


@pytest.fixture(scope="module")
def excited():
    trials = collect(generate_walk(60.0), trials=4, rate=30.0)
    result = evaluate(trials, networks=["ffn"], leads=[1], settings=SMALL, protocol=Protocol(cutoffs={}), jobs=1)
    return trials, result.networks["ffn", 1]


def test_a_papers_form_network_controls_with_every_optimizer(excited, walk, reference, tmp_path):
    trials, network = excited
    train(trials[:2], network).save(tmp_path / "own.model")
    model, short = load_model(tmp_path / "own.model"), walk.between(0, 6)
    check_model(model)
    assert 0 < model.info.report.errors["model"] < model.info.report.errors["persistence"]
    passive = simulate("motor-off", short, reference=reference).scores.torque_rmse
    for optimizer, horizon in [*((name, None) for name in OPTIMIZERS), ("sqp", 1)]:
        scores = simulate(Controller(model, reference, optimizer, horizon=horizon), short).scores
        assert scores.fallback_share < 0.05 and scores.torque_rmse < 0.7 * passive


def test_a_network_is_not_moved_to_another_rate_or_given_a_made_up_mass(logs, trainer):
    network = TorqueNetwork.from_torch(EveryStep(), SPEC)
    with pytest.raises(InputError, match="runs at 30 Hz"):
        train(logs[0], network, rate=100)
    with pytest.raises(InputError, match="runs at 30 Hz"):
        trainer.adopt(network)
    with pytest.raises(InputError, match="give the mass"):
        train(collect_on_bench(20.0), TorqueNetwork(network.graph, replace(SPEC, unit="Nm/kg")))


def test_a_wrong_description_is_refused(excited, reference):
    trials, network = excited
    with pytest.raises(AuthorityError, match="scaling, unit and sign"):
        Controller(train(trials[0], TorqueNetwork(network.graph, replace(network.spec, sign=-1))), reference)


def test_a_network_trained_as_in_the_paper_is_refused_but_serves_a_hybrid(walk, reference):
    trials, network = paper_form(0.0, Protocol())
    with pytest.raises(AuthorityError, match="excitation"):
        Controller(train(trials[0], network), reference)
    hybrid, analytical = train(trials[:2], network, hybrid=True), train(trials[:2], "analytical", rate=30.0)
    assert 0 < hybrid.info.report.errors["model"] < 0.98 * analytical.info.report.errors["model"]
    assert simulate(hybrid, walk).scores.torque_rmse < 1.1 * simulate(analytical, walk).scores.torque_rmse


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_the_shipped_models_keep_the_contract(shipped, name):
    check_model(shipped(name))


class Reusing(AffineForecast):
    def linearize(self, currents):
        return self.matrix


class Mine(Model):
    def __init__(self, physics, flaw=None):
        super().__init__(ModelInfo("mine", physics.signals), physics)
        self.flaw, self.calls = flaw, 0

    def forecast(self, history):
        n, self.calls = history.horizon, self.calls + 1
        slope = np.ones((n, n)) if self.flaw == "acausal" else np.tri(n).T * (-1 if self.flaw == "backward" else 1)
        offset = np.full(2 * n, np.nan if self.flaw == "nan" else 0.1 * self.calls if self.flaw == "stateful" else 0.0)
        matrix = np.vstack([np.hstack([slope, 1e-3 * slope]), offset])
        kind = Reusing if self.flaw == "reusing" else AffineForecast
        return kind(matrix[:, :n] if self.flaw == "short" else matrix)


@pytest.mark.parametrize(
    ("flaw", "promise"),
    [
        ("acausal", "later current"),
        ("backward", "dorsiflexing"),
        ("nan", "finite"),
        ("stateful", "no state"),
        ("short", "shape"),
        ("reusing", "linearize must return a new array"),
    ],
)
def test_the_contract_check_finds_flaws(shipped, flaw, promise):
    check_model(Mine(shipped("analytical").physics))
    with pytest.raises(InputError, match=promise):
        check_model(Mine(shipped("analytical").physics, flaw))
