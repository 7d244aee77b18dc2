"""The compiled tick against the interpreted one, and the parts that stay in Python."""

import copy
from dataclasses import replace

import numpy as np
import onnx
import pytest

from dynamics_models import LearnedModel, load_model
from dynamics_models.models.storage import MODEL_NAMES
from dynamics_models.native.toolchain import Compiler, compiler
from mpc import MPPI, SQP, Controller, GaitReference, ImpedanceReference, Limits, Observation, PDObserver, Weights
from mpc.optimizers.pivoting import by_pivoting
from mpc.optimizers.quadratic import by_daqp
from simulation.experiments.lineup import BASELINES, named_controller
from tests import exported as e

pytestmark = [
    pytest.mark.skipif(compiler() is None, reason="needs a C compiler"),
    pytest.mark.usefixtures("usual_compiler"),
]
REFERENCE = GaitReference.level_walking(85.0)


@pytest.fixture(scope="module")
def rows(shipped):
    return e.troubled_walk(Controller(shipped("gru"), REFERENCE), faults=e.SENSOR_FAULTS[::7])


def assert_agree(make, rows):
    compiled = make()
    with e.interpreted():
        interpreted = make()
    assert compiled.compiled and not compiled.in_python and not interpreted.compiled
    answers, wanted = e.stepped(compiled, rows), e.stepped(interpreted, rows)
    assert np.mean(wanted[:, 1] == 0) > 0.3
    assert np.abs(answers[:, 0] - wanted[:, 0]).max() < 1e-3
    assert np.array_equal(answers[:, 1:], wanted[:, 1:])


@pytest.mark.parametrize("name", [*MODEL_NAMES, *BASELINES[1:]])
def test_each_model_and_baseline_agrees_under_faults(name, rows):
    assert_agree(lambda: named_controller(name, REFERENCE, None, None)[1], rows)


@pytest.mark.parametrize(
    ("name", "optimizer"), [("analytical", "mppi"), ("gru", "cem"), ("gru", "mppi-sqp"), ("hybrid", SQP(iterations=3))]
)
def test_each_optimizer_agrees(shipped, name, optimizer, rows):
    assert_agree(lambda: Controller(shipped(name), REFERENCE, optimizer), rows[:330])


def test_tight_limits_and_an_impedance_target_agree(shipped, rows):
    reference, limits = ImpedanceReference(200.0, 3.0, 0.05, mass=85.0), Limits(4.0, 60.0, -2.0, -0.05, 0.05)
    assert_agree(lambda: Controller(shipped("gru"), reference, limits=limits), rows[:500])


def test_pivoting_finds_daqps_optimum_with_many_dependent_and_pinned_constraints():
    rng, active = np.random.default_rng(0), []
    for _ in range(200):
        n = rng.integers(1, 13)
        residuals = rng.normal(size=(n + 1, 2 * n)) * 10 ** rng.uniform(-1, 2) * np.r_[np.ones(n), 8][:, None]
        gram = residuals @ residuals.T + 0.04 * np.eye(n + 1)
        rows = np.hstack([np.eye(n + 1, n), np.diff(np.eye(n + 1, n)), rng.normal(size=(n + 1, n)) * 3])
        step = rng.choice([0.1, 1.0, 5.0])
        high = np.r_[np.minimum(step * np.arange(1, n + 1), 3), np.full(n - 1, step), np.ones(n)]
        low = -high
        low[0] = high[0] if rng.random() < 0.2 else low[0]
        plan = by_pivoting(gram, rows, low, high, n)
        assert plan == pytest.approx(by_daqp(gram, rows, low, high, n), abs=2e-5)
        active.append(np.isclose(np.abs(np.append(plan, 1) @ rows), high).sum())
    assert max(active) > 12 and min(active) == 0
    impossible = np.array([1.0, -1.0, 0.0]), np.array([1.0, -1.0, 0.5])
    with np.errstate(all="ignore"):
        assert np.isnan(by_pivoting(np.eye(3), np.array([[1.0, 0, -1], [0, 1, 1], [0, 0, 0]]), *impossible, 0)).all()


def test_other_limits_weights_gains_and_profiles_build_nothing(shipped, monkeypatch):
    model = shipped("gru")
    Controller(model, REFERENCE), PDObserver(model, REFERENCE)
    monkeypatch.setattr(Compiler, "_linked", lambda *_: pytest.fail("it built a library"))
    other = GaitReference.level_walking(61.0, 1.4, 0.7)
    assert Controller(model, other, limits=Limits(3.0), weights=Weights(torque=0.3, current=0.2, fade=0.1)).compiled
    usual = PDObserver(model, other).gains
    assert PDObserver(model, other, gains=replace(usual, torque=1.0, lead=0.0)).compiled


def test_a_graph_that_cannot_be_translated_runs_on_onnxruntime(rows):
    model = load_model("ffn")
    graph = onnx.load_from_string(model.graph)
    relu = next(node for node in graph.graph.node if node.op_type == "Relu")
    relu.op_type = "LeakyRelu"
    relu.attribute.append(onnx.helper.make_attribute("alpha", 0.0))
    foreign = Controller(LearnedModel(model.info, model.physics, model.size, graph.SerializeToString(), {}), REFERENCE)
    assert foreign.compiled and foreign.in_python == ("model",)
    wanted = e.stepped(Controller(model, REFERENCE), rows[:400])
    assert e.stepped(foreign, rows[:400]) == pytest.approx(wanted, abs=1e-3)


def test_subclasses_are_run_and_not_replaced_by_their_parents_code(shipped, rows):
    class Halved(GaitReference):
        def start(self, period, horizon):
            whole = super().start(period, horizon)
            return lambda *seen: replace(preview := whole(*seen), table=preview.table * [0.5, 1, 1, 1])

    class Idle(MPPI):
        def refit(self, plans, costs):
            return np.zeros(plans.shape[1]), None

    halved = Controller(shipped("gru"), Halved(REFERENCE.stride, 85.0))
    idle = Controller(shipped("gru"), REFERENCE, Idle())
    assert (halved.in_python, idle.in_python) == (("reference",), ("optimizer",))
    assert not e.stepped(idle, rows[:300])[100:, 0].any()
    whole = Controller(shipped("gru"), REFERENCE)
    for each in halved, whole:
        e.stepped(each, rows[:300])
    assert copy.deepcopy(halved).preview.table[:, 0] == pytest.approx(whole.preview.table[:, 0] / 2)
    assert whole.preview.table[:, 0].any()


def test_a_replaced_reference_takes_effect_at_a_reset_which_keeps_the_heat(shipped, rows):
    controller = Controller(shipped("gru"), REFERENCE)
    controller.step(Observation(0.0, winding_temperature=60.0))
    controller.reference = ImpedanceReference(50.0, mass=85.0)
    e.stepped(controller, rows[:5])
    assert controller.preview.stiffness == 50 and controller.winding_temperature > 59
