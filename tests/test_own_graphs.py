"""Users' networks as they really save them: other axes, external weights, and tensors left in a module."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from dynamics_models import InputError, NetworkSpec, TorqueNetwork
from dynamics_models.models import torque_network

pytestmark = pytest.mark.usefixtures("folder")

SPEC = NetworkSpec(("ankle_angle", "motor_current"), 4, 100.0)
WINDOWS = torch.rand(4, 4, 2, generator=torch.Generator().manual_seed(0))


class Net(nn.Module):
    """Its `way` says what it does with a window."""

    def __init__(self, way):
        super().__init__()
        torch.manual_seed(0)
        self.rnn, self.out, self.way, self.hidden = nn.LSTM(2, 4), nn.Linear(4, 1), way, None

    def forward(self, x):
        return self.way(self, x)

    def steps(self, time_first):
        return self.out(self.rnn(time_first)[0])

    def expected(self):
        return self.steps(WINDOWS.transpose(0, 1))[-1, :, 0].detach().numpy()


def saved(module, example, dynamic=(0, 1)):
    with warnings.catch_warnings(action="ignore"):
        axes = {"x": {axis: f"n{axis}" for axis in dynamic}}
        torch.onnx.export(module, (example,), "net.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)
    return "net.onnx"


@pytest.mark.parametrize(
    ("way", "shape", "dynamic"),
    [
        (lambda net, x: net.steps(x), (4, 3, 2), (0, 1)),
        (lambda net, x: net.steps(x)[-1], (4, 3, 2), (0, 1)),
        (lambda net, x: net.steps(x), (4, 1, 2), ()),
        (lambda net, x: net.steps(x.transpose(0, 1)), (3, 4, 2), (0,)),
        (lambda net, x: net.steps(x.permute(2, 0, 1))[-1], (3, 2, 4), (0,)),
    ],
    ids=["time first", "last step", "fixed batch", "output alone", "signals first"],
)
def test_a_graph_is_run_with_its_own_order_of_axes(way, shape, dynamic):
    net = Net(way)
    network = TorqueNetwork.from_onnx(saved(net, torch.rand(shape), dynamic), SPEC)
    for batch in 1, 3, 4:
        assert network.predict(WINDOWS[:batch].numpy(), 80.0) == pytest.approx(net.expected()[:batch], abs=1e-5)


def test_a_network_that_mixes_its_batch_is_refused():
    net = Net(lambda net, x: net.steps((x - x.mean((0, 1))).transpose(0, 1))[-1])
    with pytest.raises(InputError, match="rest of its batch"):
        TorqueNetwork.from_onnx(saved(net, WINDOWS), SPEC)
    attention = nn.Sequential(nn.Linear(2, 8), nn.TransformerEncoderLayer(8, 1, 8), nn.Flatten(), nn.Linear(32, 1))
    with pytest.raises(InputError, match="batch first"):
        TorqueNetwork.from_torch(attention, SPEC)


def test_external_weights_are_taken_into_the_graph(monkeypatch):
    net = Net(lambda net, x: net.steps(x.transpose(0, 1))[-1])
    Path("export").mkdir()
    model = onnx.load(saved(net, WINDOWS))
    onnx.save(model, "export/net.onnx", save_as_external_data=True, location="net.data", size_threshold=64)
    graph = TorqueNetwork.from_onnx("export/net.onnx", SPEC).graph
    with monkeypatch.context() as patch, pytest.raises(InputError, match="limit"):
        patch.setattr(torque_network, "MAX_BYTES", Path("export/net.onnx").stat().st_size + 100)
        TorqueNetwork.from_onnx("export/net.onnx", SPEC)
    shutil.move("export/net.onnx", "alone.onnx")
    shutil.rmtree("export")
    assert TorqueNetwork(graph, SPEC).predict(WINDOWS.numpy(), 80.0) == pytest.approx(net.expected(), abs=1e-5)
    with pytest.raises(InputError, match=r"net\.data: no such file"):
        TorqueNetwork.from_onnx("alone.onnx", SPEC)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "normed", [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm, nn.utils.spectral_norm]
)
def test_normalised_weights(normed):
    module = nn.Sequential(normed(nn.Conv1d(4, 3, 2)), nn.Flatten(), nn.Linear(3, 1)).eval()
    expected = module(WINDOWS).detach().numpy().ravel()
    network = TorqueNetwork.from_torch(module, SPEC)
    assert network.predict(WINDOWS.numpy(), 80.0) == pytest.approx(expected, abs=1e-5)


def keeps(net, x):
    y, net.hidden = net.rnn(x.transpose(0, 1))
    return net.out(y[-1])


def carries(net, x):
    y, hidden = net.rnn(x.transpose(0, 1), net.hidden)
    net.hidden = tuple(part.detach() for part in hidden)
    return net.out(y[-1])


@pytest.mark.parametrize("used_on", [0, 3, 4])
@pytest.mark.parametrize("way", [keeps, carries])
def test_a_stored_hidden_state_starts_afresh_and_the_module_keeps_it(way, used_on):
    net = Net(way)
    if used_on:
        net(torch.rand(used_on, 4, 2))
    before = net.hidden
    network = TorqueNetwork.from_torch(net, SPEC)
    assert network.predict(WINDOWS.numpy(), 80.0) == pytest.approx(net.expected(), abs=1e-5) and net.hidden is before


def test_state_that_cannot_be_started_afresh_is_named():
    net = Net(lambda net, x: carries(net, x + net.hidden[0].sum()))
    net.hidden = (torch.zeros(1, 1, 4),) * 2
    with pytest.raises(InputError, match="stored hidden as None"):
        TorqueNetwork.from_torch(net, SPEC)
    net = Net(lambda net, x: keeps(net, x) + net.calls.add_(1))
    net.calls = torch.zeros(1)
    with pytest.raises(InputError, match="in place"):
        TorqueNetwork.from_torch(net, SPEC)
    net.log = (row for row in np.ones(2))
    with pytest.raises(InputError, match="cannot be copied"):
        TorqueNetwork.from_torch(net, SPEC)
