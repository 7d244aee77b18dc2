import json
from dataclasses import replace

import numpy as np
import optuna
import pytest

from ankle_mpc_cli import main
from dynamics_models import Device, InputError, NetworkSize, Schedule, Trainer, Training, evaluate, hold_out, train
from dynamics_models.study.dataset import Dataset, windows
from dynamics_models.study.protocol import TABLE_1
from simulation import collect, collect_on_bench, generate_walk, simulate, study_trials, tune
from tests.conftest import QUICK

SMALL = Training(6, size=NetworkSize(16, 2, 8), schedule=Schedule(8, 64, 1e-2))


@pytest.fixture(scope="module")
def trials():
    return study_trials(3)


def test_the_split_is_70_15_15_and_no_test_window_holds_a_training_sample(trials):
    data = Dataset(trials)
    assert np.diff(data.bounds).tolist() == [[630, 135, 135]] * 3
    rows = np.arange(len(data.torque))[:, None]
    touched = {
        part: set(windows(rows, data.targets(part, 20, 20), 20, 20).ravel()) | set(data.targets(part, 20, 20))
        for part in ("training", "validation", "test")
    }
    assert not touched["training"] & (touched["test"] | touched["validation"])
    assert (
        np.ptp(windows(np.repeat([0, 1, 2], 900)[:, None], data.targets("training", 20, 20), 20, 20), axis=1).max() == 0
    )


def test_whole_trials_can_be_held_out(trials, logs):
    rest, held = hold_out(trials, "-02")
    assert np.diff(Dataset(rest, held).bounds).tolist() == [[765, 135, 0], [765, 135, 0], [0, 0, 900]]
    samples = Trainer([log.rows(0, 600) for log in logs[:2]], held_out=[logs[2].rows(0, 300)], mass=85.0).samples
    assert samples.training.max() < 1200 < samples.validation.min()
    with pytest.raises(InputError, match="no trial"):
        hold_out(trials, "absent")


def test_table_2(trials, tmp_path):
    spiked = [trial.with_signals(hip_angle=np.where(trial["time"] > 29.8, 2.0, trial["hip_angle"])) for trial in trials]
    result = evaluate(spiked, settings=SMALL, jobs=1)
    rmse = result.summary().xs("cycle", level="part")["rmse"]
    for name in ("ffn", "gru", "da-gru"):
        assert rmse[name, 1, "zero-phase"] < 0.6 * rmse["equation-1", 1, "zero-phase"]
        assert rmse[name, 20, "zero-phase"] < 0.4 * rmse["persistence", 20, "zero-phase"]
    assert rmse["gru", 1, "causal"] != rmse["gru", 1, "zero-phase"]
    assert result.networks["gru", 1].spec.scales[1] < 1.2  # the spike in the test part has not set the hip's scale
    result.save_figure(tmp_path / "study.png")
    assert "26.6" in repr(result) and set(result.strides["part"]) == {"cycle", "stance", "swing"}


def test_equation_1_is_exact_where_it_is_true_and_persistence_by_hand(trials):
    def obeying(trial):
        angle, current = 0.2 * np.sin(trial["time"]), np.cos(trial["time"])
        torque = np.array([Device().torque_per_amp(q) for q in angle]) * current - 300 * angle - 900 * angle**3
        return trial.with_signals(ankle_angle=angle, motor_current=current, ankle_torque=np.roll(torque, 4))

    rmse = evaluate([obeying(trials[0])], networks=[], leads=[1], mass=85).summary().xs("cycle", level="part")["rmse"]
    assert rmse["equation-1"].item() < 1e-3
    ramp = trials[0].with_signals(ankle_torque=-85 * 0.03 * trials[0]["time"])
    row = evaluate([ramp], networks=[], leads=[20], mass=85).summary().loc["persistence", 20, "zero-phase", "cycle"]
    assert (row["rmse"], row["percent_rmse"], row["pcc"]) == pytest.approx((0.02, 100 * 0.02 / 0.9, 1), rel=0.01)


def test_table_1_has_the_papers_values():
    gru = TABLE_1["gru", 20]
    assert (gru.window, gru.size.layers, gru.size.hidden, gru.schedule.batch, gru.schedule.patience) == (
        18,
        2,
        64,
        16,
        10,
    )


def test_a_refused_model_can_be_evaluated(trials, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = train(trials, "ffn", settings=QUICK)
    assert model.info.authority.refusal
    model.save("calm.model")
    trials[0].save("trial.csv")
    assert main(["evaluate", "trial.csv", "--model", "calm.model", "--json"]) == 0
    rows = {row["model"]: row for row in json.loads(capsys.readouterr().out)["results"] if row["part"] == "cycle"}
    assert rows["calm"]["rmse"] < 0.6 * rows["persistence"]["rmse"]


def test_bench_logs_are_scored_by_the_second_in_nm(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = collect_on_bench(20.0)
    ramp = log.with_signals(ankle_torque=3 * log["time"])
    result = evaluate([ramp], networks=["ffn"], leads=[20], settings=SMALL, epochs=1, jobs=1)
    row = result.summary().loc["persistence", 20, "zero-phase", "cycle"]
    assert (row["rmse"], row["strides"]) == pytest.approx((2.0, 2), rel=0.01)
    assert result.unit == result.networks["ffn", 20].spec.unit == "Nm" and set(result.strides["part"]) == {"cycle"}
    log.save("bench.csv")
    train(log, "analytical").save("bench.model")
    assert main(["evaluate", "bench.csv", "--model", "bench.model", "--json"]) == 0
    rows = {row["model"]: row for row in json.loads(capsys.readouterr().out)["results"]}
    assert rows["bench"]["rmse"] < 0.5 * rows["persistence"]["rmse"]


def test_a_search_resumes_and_refuses_other_data(trials, tmp_path):
    options = {"storage": f"sqlite:///{tmp_path}/search.db", "epochs": 4, "largest": 16}
    first = tune(trials[:1], "ffn", candidates=2, **options)
    study = optuna.load_study(study_name=None, storage=options["storage"])
    study.ask()  # as a killed worker leaves it: started, and never finished
    second = tune(trials[:1], "ffn", candidates=9, **options)
    assert (
        (first.completed, second.completed + second.pruned) == (2, 9) and second.pruned and second.score <= first.score
    )
    assert study.trials[3].params != study.trials[0].params
    with pytest.raises(InputError, match="other trials"):
        tune(trials[1:2], "ffn", **options)


def test_a_closed_loop_search_with_two_workers(logs, walk, tmp_path):
    storage = f"sqlite:///{tmp_path}/search.db"
    result = tune(
        [logs[0].rows(0, 1500)],
        "ffn",
        objective="closed-loop",
        candidates=2,
        storage=storage,
        walk=walk.between(0, 6),
        epochs=1,
        largest=16,
        workers=2,
    )
    assert result.completed >= 1 and result.score < 0.1


def test_fine_tuning_starts_from_the_earlier_weights(shipped):
    walk = generate_walk(30, 0.7, person=77)
    settings = replace(QUICK, schedule=Schedule(3))
    logs = collect(walk, trials=1)
    tuned, fresh = (train(logs, start, settings=settings) for start in (shipped("gru"), "gru"))
    assert not tuned.physics.simulation_only and tuned.graph != shipped("gru").graph
    kept, chance = (
        np.corrcoef(model.weights["trunk.2.weight"].ravel(), shipped("gru").weights["trunk.2.weight"].ravel())[0, 1]
        for model in (tuned, fresh)
    )
    assert kept > 0.95 and kept > chance + 0.1
    # On a leg that the physics describes, both track as the physics does.
    test = generate_walk(15, 0.7, person=77, seed=1)
    assert simulate(tuned, test).scores.torque_rmse < 1.1 * simulate(fresh, test).scores.torque_rmse


def test_a_missing_gpu_is_named(trainer):
    with pytest.raises(InputError, match="unknown accelerator"):
        trainer.fit("ffn", settings=replace(QUICK, accelerator="tpu"))
