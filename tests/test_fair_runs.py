"""A score belongs to the controller that it is printed beside, and every controller runs under the same rules."""

import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from ankle_mpc_cli import main
from dynamics_models import AnalyticalModel, Device, InputError, Physics
from dynamics_models.device import ConstantRatio
from mpc import Assisted, Command, Controller, FeedforwardPD, Limits, MotorOff, Status
from simulation import Run, Scenario, compare, compare_suite, simulate
from simulation.reporting.tables import REASON
from tests.helpers import Spy

TIGHT = Limits(5.0, 200.0)
ONE_SCENARIO = {"scenarios": {"usual": Scenario()}, "plants": ["reference"], "seeds": 2, "duration": 8, "jobs": 1}


class Greedy:
    """Asks for 60 A, one way and then the other."""

    def step(self, observation):
        return Command(60.0 if observation.time % 0.4 < 0.2 else -60.0)


class Tiring:
    """Gives up after some steps, until it is reset."""

    def __init__(self, steps):
        self.steps = steps
        self.reset()

    def reset(self):
        self.left = self.steps

    def step(self, observation):
        self.left -= 1
        if observation.time < 2.5:
            return Command(0.0, status=Status.OFF, reason="warming up")
        return Command(0.0) if self.left >= 0 else Command(0.0, status=Status.DAMPING, reason="<b>tired</b> (very)")


@pytest.fixture(scope="module")
def short(walk):
    return walk.between(0, 6)


@pytest.fixture(scope="module")
def slipping(short):
    """Its shank turns faster than any IMU could be believed to, even once the record is filtered."""
    return replace(short, record=short.record.with_signals(shank_angle=1.4 * np.sin(26 * short.record["time"])))


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_fallbacks_score_is_named_so_and_says_why(slipping, tmp_path):
    result = compare(slipping, models=["gru"])
    rows = result.to_dict()["controllers"]
    assert rows["gru"]["served_by"] == "fallback" and "shank_" in rows["gru"]["reason"]
    assert (rows["motor-off"]["served_by"], rows["motor-off"]["reason"]) == ("ok", "")
    table = result.to_dataframe()
    assert "gru" not in table.index and table.loc["gru (mostly fallback)", REASON] == rows["gru"]["reason"]
    legend = legend_of(result.plot(ax=Figure().subplots()))
    assert "gru (mostly fallback)" in legend and "gru" not in legend
    result.save_report(tmp_path / "report.html")
    for page in (tmp_path / "report.html").read_text(), result._repr_html_(), repr(result["gru"]):
        assert "gru (mostly fallback)" in page and rows["gru"]["reason"] in page


@pytest.mark.parametrize("command", ["compare --models gru", "simulate --out run.csv"])
def test_the_commands_say_why(slipping, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    slipping.record.save("walk.csv")
    line = f"{command} --gait walk.csv --mass 85".split()
    assert main(line) == 0
    assert "gru (mostly fallback): shank_" in capsys.readouterr().out
    assert main([*line, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    row = printed["controllers"]["gru"] if "controllers" in printed else printed
    assert row["served_by"] == "fallback" and "shank_" in row["reason"]


def test_the_reason_is_that_of_the_scored_ticks(short, tmp_path):
    run = simulate(Tiring(550), short, name="mine")
    assert run.reasons["warming up"] > run.reasons["<b>tired</b>"]
    assert run.to_dataframe().loc["mine", REASON] == "<b>tired</b>" and "<b>" not in run._repr_html_()
    assert REASON not in simulate(Tiring(1000), short).to_dataframe()
    run.save(tmp_path / "run.csv")
    assert Run.from_csv(tmp_path / "run.csv", 85.0).reason == "no reason was recorded"


def test_a_users_controller_is_held_to_the_limits(short):
    result = compare(short, models=[], controllers={"mine": Greedy()}, limits=TIGHT)
    for run in result["mine"], simulate(Greedy(), short, limits=TIGHT):
        assert (run.scores.current_peak, run.scores.current_rate_peak) == pytest.approx((5, 200))
    assert result.to_dataframe()["clipped, %"].tolist() == [0, 0, 0, 0, 0, 100]
    scores = simulate(Greedy(), short).scores
    assert (scores.current_peak, scores.current_rate_peak) == pytest.approx((14, 1000))


def test_a_controller_with_wider_limits_of_its_own_is_held_too(shipped, short):
    controllers = {"mine": lambda reference: Controller(shipped("analytical"), reference)}
    run = compare(short, models=[], controllers=controllers, limits=Limits(2.0))["mine"]
    assert run.scores.current_peak == 2 and run.scores.fallback_share == 0


def test_users_controllers_join_the_suite(shipped, tmp_path):
    references = []

    def twin(reference):
        references.append(reference)
        return Controller(shipped("analytical"), reference, limits=TIGHT)

    tiring = Tiring(400)
    controllers = {"twin": twin, "greedy": Greedy(), "tiring": tiring}
    suite = compare_suite(["analytical"], controllers=controllers, limits=TIGHT, **ONE_SCENARIO)
    runs = dict(list(suite.scores.groupby("controller")))
    assert runs["twin"]["torque_rmse"].tolist() == runs["analytical"]["torque_rmse"].tolist()
    assert not np.array_equal(references[0].stride.torque, references[1].stride.torque)
    assert runs["greedy"]["current_peak"].tolist() == [5, 5]
    assert tiring.left == 400 and runs["tiring"]["fallback_share"].tolist() == pytest.approx([0.8, 0.8], abs=0.01)

    row = suite.to_dataframe().loc["reference", "usual"]
    assert row["tiring"].endswith("(mostly damping)") and "mostly" not in row["greedy"]
    assert "tiring, 80.0% not ok: <b>tired</b>" in row[REASON]
    assert suite.to_dict()["suite"][-1]["reason"] == "<b>tired</b>"
    legend = legend_of(suite.plot(ax=Figure().subplots()))
    assert "tiring (mostly damping)" in legend and "tiring" not in legend
    suite.save_report(tmp_path / "suite.html")
    assert "&lt;b&gt;tired" in (tmp_path / "suite.html").read_text()


def test_the_suite_refuses_what_it_cannot_run_fairly(shipped, reference):
    slow = AnalyticalModel(Physics(rate=50.0))
    for entrant, cause in [
        (Spy(FeedforwardPD(shipped("analytical"), reference)), "holds one reference"),
        (lambda reference: Spy(Controller(slow, reference)), "runs at 50 Hz"),
        (Greedy, "function from the reference"),
    ]:
        with pytest.raises(InputError, match=cause):
            compare_suite([], controllers={"mine": entrant}, **ONE_SCENARIO)
    with pytest.raises(InputError, match="geared"):
        compare_suite([AnalyticalModel(Physics(Device("geared", ConstantRatio(1500.0))))], **ONE_SCENARIO)


@pytest.mark.parametrize("wrap", [Spy, lambda inner: Spy(Assisted(inner, ramp=0.1))], ids=["own", "nested"])
def test_simulate_sees_through_wrappers_and_resets_them(short, reference, wrap):
    gentle = replace(reference, strength=0.6)
    wrapped = wrap(Controller(AnalyticalModel(Physics(rate=50.0)), gentle))
    first = simulate(wrapped, short)
    assert first.reference is gentle and first.log.rate == 50
    assert np.array_equal(simulate(wrapped, short).log["motor_current"], first.log["motor_current"])
    geared = AnalyticalModel(Physics(Device("geared", ConstantRatio(1500.0))))
    with pytest.raises(InputError, match="geared"):
        simulate(wrap(Controller(geared, reference)), short)


def test_a_users_own_reset_is_called(short):
    wrapped = Spy(Tiring(500))
    assert simulate(wrapped, short).reasons == simulate(wrapped, short).reasons


def test_an_optimizer_that_would_not_be_used_is_refused(shipped, short, reference):
    for controller in "pd-observer", MotorOff(), Controller(shipped("gru"), reference):
        with pytest.raises(InputError, match="optimizer would not be used"):
            simulate(controller, short, optimizer="mppi")
    with pytest.raises(InputError, match="optimizer would not be used"):
        compare(short, models=[], optimizer="mppi")
