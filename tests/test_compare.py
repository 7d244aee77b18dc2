import json
from functools import partial

import numpy as np
import pytest

from ankle_mpc_cli import main
from dynamics_models import AnalyticalModel, Device, InputError, Physics, Trial, read_trials
from dynamics_models.device import ConstantRatio
from dynamics_models.models.storage import MODEL_NAMES
from mpc import (
    Command,
    Controller,
    Excited,
    FeedforwardPD,
    Gains,
    LearningGains,
    Limits,
    MotorOff,
    ObserverGains,
    PDObserver,
)
from simulation import (
    Lineup,
    ReferencePlant,
    Run,
    Walk,
    compare,
    generate_walk,
    report,
    run_closed_loop,
    simulate,
    tune_gains,
)
from simulation.plots import cycle_figure
from tests.conftest import QUICK
from tests.helpers import Spy


class Boaster:
    """Does nothing, and claims a target that would make that look good."""

    def step(self, observation):
        return Command(0.0, target_torque=-1.0)


def test_mpc_beats_the_baselines_and_the_scorer_takes_nobodys_word():
    walk = generate_walk(20.0, seed=3)  # the estimator's cautious start would be much of a shorter one
    rmse = {name: run.scores.torque_rmse for name, run in compare(walk, controllers={"mine": Boaster()}).runs.items()}
    assert rmse["mine"] == rmse["motor-off"]
    assert rmse["pd-observer"] < rmse["feedforward-pd"] < rmse["motor-off"]
    assert all(rmse[name] < min(0.6 * rmse["feedforward-pd"], rmse["pd-observer"]) for name in MODEL_NAMES)


def test_scores_by_hand(walk):
    ticks, force = len(walk.record), walk.record["grf_prosthesis"]
    columns = {
        "ankle_torque": np.where(np.arange(ticks) < 300, 1e3, 8.5),
        "true_angle": np.where(force < 50, 0.02, 0.3),
        "true_force": force,
        "motor_current": np.where(np.arange(ticks) % 2, 3.0, -3.0),
        "status": np.arange(ticks) % 4 == 0,
    }
    zeros = dict.fromkeys(["target_torque", "target_angle", "motor_velocity", "step_time"], np.zeros(ticks))
    scores = Run(Trial(columns | zeros, 100.0), 85.0).scores
    assert (scores.torque_rmse, scores.worst_stride_rmse, scores.swing_angle_rmse) == pytest.approx((0.1, 0.1, 0.02))
    assert (scores.current_rms, scores.current_rate_peak, scores.fallback_share) == pytest.approx((3, 600, 0.25))
    assert scores.energy_per_stride == pytest.approx(0.8 * 9 * walk.reference().stride.period, rel=0.02)


def test_the_scored_target_is_the_one_given_a_tick_earlier(shipped, walk, reference):
    spy = Spy(Controller(shipped("gru"), reference))
    log = simulate(spy, walk, reference=reference).log
    given = np.array([command.target_torque for command in spy.commands])
    # The controller's reference reads forces less their estimated offsets, of about 2 N, and the scorer's does not.
    assert np.abs(log["target_torque"][301:] - given[300:-1]).max() < 0.5
    assert np.abs(log["target_torque"][300:] - given[300:]).max() > 5


@pytest.mark.parametrize("optimizer", ["sqp", "mppi"])
def test_a_run_repeats_from_its_seed(walk, optimizer):
    first, again, other = (
        simulate("gru", walk.between(0, 4), optimizer=optimizer, seed=seed).log["motor_current"] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_later_sample_never_moves_an_earlier_command(walk, reference):
    record = walk.record
    later = {name: np.where(record["time"] > 6.5, 0.8 * values, values) for name, values in record.signals.items()}
    a, b = (
        simulate("gru", w, reference=reference).log["motor_current"] for w in (walk, Walk(record.with_signals(**later)))
    )
    assert a[:620] == pytest.approx(b[:620], abs=1e-6) and not np.allclose(a[660:], b[660:])


def test_tuning_improves_poor_gains(shipped, walk, reference):
    walk = walk.between(0, 6)
    model, poor = shipped("analytical"), Gains(2000.0, 5.0, 100.0, 5.0, 0.02)
    before, after = (
        simulate(FeedforwardPD(model, reference, gains=gains), walk).scores.torque_rmse
        for gains in (poor, tune_gains(poor, model, walk, reference, runs=30))
    )
    assert after < 0.7 * before


def test_a_lineup_is_trained_on_the_given_walk(walk, shipped, monkeypatch):
    monkeypatch.setattr("simulation.experiments.lineup.tune_gains", partial(tune_gains, runs=4))
    lineup = Lineup.trained(walk.between(0, 6), ["ffn", shipped("gru")], settings=QUICK, seconds=36, jobs=1)
    assert [type(gains) for gains in lineup.tuned.values()] == [Gains, ObserverGains, LearningGains]
    assert not lineup.models["ffn"].physics.simulation_only and lineup.models["gru"] is shipped("gru")
    result = compare(walk, models=lineup, leg="ideal")
    assert result["ffn"].scores.torque_rmse < result["feedforward-pd"].scores.torque_rmse


def test_excitation_is_bounded_ramped_and_within_one_sided_limits(walk):
    current = simulate(Excited(MotorOff(), 2.0, limits=Limits(0.0, 200.0, -14.0)), walk).log["motor_current"]
    assert current.max() == 0 and -4 <= current.min() < -3 and current[:20].min() > -0.5
    assert np.abs(np.diff(current)).max() <= 2 + 1e-9


def test_a_model_of_another_device_needs_that_device(walk):
    geared = Device("geared", ConstantRatio(1500.0))
    model = AnalyticalModel(Physics(geared))
    with pytest.raises(InputError, match="geared"):
        compare(walk, models=[model])
    assert compare(walk, models=[model], device=geared)["feedforward-pd"].scores.fallback_share == 0


def test_a_name_cannot_be_used_twice(walk):
    with pytest.raises(InputError, match="taken"):
        compare(walk, models=[], controllers={"motor-off": Boaster()})


@pytest.mark.parametrize(
    ("name", "mass", "leg", "share"),
    [
        ("moore_pre", 79.4, "typical", 0.6),
        ("wang_slow", 58.0, "ideal", 0.6),
        ("wang_slow", 58.0, "typical", 0.85),  # MPC's error grows by a third on this leg, and the baseline's not
    ],
)
def test_shipped_models_track_measured_walks(shared, name, mass, leg, share):
    walk = Walk.from_csv(shared / "gait" / f"{name}.csv", mass).between(0, 15)
    baseline = simulate("feedforward-pd", walk, leg=leg).scores.torque_rmse
    for model in MODEL_NAMES:
        scores = simulate(model, walk, leg=leg).scores
        assert scores.torque_rmse < share * baseline and scores.fallback_share < 0.01


def test_jobs_change_no_score(walk):
    short = walk.between(0, 5)
    alone, spread = (compare(short, models=["gru"], jobs=jobs) for jobs in (1, 2))
    assert [run.scores.torque_rmse for run in alone.runs.values()] == [
        run.scores.torque_rmse for run in spread.runs.values()
    ]
    with pytest.raises(InputError, match="jobs"):
        compare(short, jobs=0)


def test_a_renewed_controller_is_as_a_new_one(shipped, walk, reference):
    used, new = (PDObserver(shipped("analytical"), reference, gains=ObserverGains(torque=gain)) for gain in (1.0, 6.0))
    short = walk.between(0, 3)
    before = run_closed_loop(used, ReferencePlant(short), reference).log["motor_current"]
    used.renew(new.gains)
    renewed, fresh = (run_closed_loop(each, ReferencePlant(short), reference).log for each in (used, new))
    assert np.array_equal(renewed["motor_current"], fresh["motor_current"])
    assert used.winding_temperature == new.winding_temperature and np.abs(before - fresh["motor_current"]).max() > 1


def test_the_figure_gives_each_controller_a_panel_and_a_pdf_has_truetype_fonts(walk, tmp_path):
    result = compare(walk.between(0, 6), models=["analytical"])
    panels = {ax.get_title(): ax.get_ylim()[1] for ax in cycle_figure(result.runs).axes}
    assert panels["analytical"] == panels["pd-observer"] < 0.3 * panels["motor-off (own scale)"]
    result.save_figure(tmp_path / "figure.pdf")
    content = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content


def test_the_command_runs_the_mixed_course_on_chosen_sensors(tmp_path, capsys):
    line = f"simulate --gait mixed-course --sensors imu,foot-switch --out {tmp_path / 'run.csv'} --json"
    assert main(line.split()) == 0 and json.loads(capsys.readouterr().out)["fallback_share"] == 0
    (log,) = read_trials(tmp_path / "run.csv")
    assert "grf_prosthesis" not in log and set(log["estimated_activity"]) == {0, 1, 2, 3}
    assert report(tmp_path / "run.csv", tmp_path / "run.html", mass=85.0)["strides"] > 40
