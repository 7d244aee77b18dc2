from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from dynamics_models import AuthorityError, Device, InputError, NetworkSize, Trainer, Wearer, load_model, train
from dynamics_models.device import Cam, Friction
from dynamics_models.gait import typical_stride
from dynamics_models.models.learned import NETWORKS
from mpc import Controller, MotorOff
from simulation import ReferencePlant, collect, collect_on_bench, generate_walk, simulate
from simulation.logs import rms
from tests.conftest import QUICK
from tests.helpers import history_at


def test_the_physics_is_learned_from_logs_not_from_the_description():
    actual = Device(
        efficiency=0.6, cam=Cam((2.0, 180.0, 0.0, 900.0), (0.0, 0.0, 1200.0)), friction=Friction(4, 5, 0.15)
    )

    def plant(walk, device, **options):
        return ReferencePlant(walk, actual, wearer=Wearer(600, 12), **options)

    physics = train(collect(generate_walk(30.0), trials=2, plant=plant), "analytical").physics
    assert physics.mass == pytest.approx(85, rel=0.05)
    assert physics.device.efficiency == pytest.approx(0.6, rel=0.02)
    assert physics.device.friction.torque(1.0, 50.0) == pytest.approx(16.5, rel=0.05)
    for angle in (-0.2, 0.0, 0.25):
        assert physics.device.cam.torque(angle) == pytest.approx(actual.cam.torque(angle), abs=1)
    assert physics.wearer.stiffness == pytest.approx(600, rel=0.15)
    assert physics.wearer.damping == pytest.approx(12, rel=0.25)  # it errs low, under the estimator's cautious lever


@pytest.fixture(scope="module")
def fitted(trainer):
    """From a name to that model and the progress that its training reported."""

    @cache
    def fit(name):
        reports = []
        return trainer.fit(name, lambda *report: reports.append(report)), reports

    return fit


@pytest.mark.parametrize("name", NETWORKS)
def test_a_briefly_trained_network_controls(fitted, walk, reference, name):
    model, reports = fitted(name)
    assert [done for _, done, _, loss in reports if loss is not None] == [1, 2, 3]
    assert (
        simulate(Controller(model, reference), walk).scores.torque_rmse
        < 0.3 * simulate(MotorOff(), walk).scores.torque_rmse
    )


def test_a_seed_repeats_and_another_differs(trainer, fitted):
    again, other = (trainer.fit("ffn", settings=replace(QUICK, seed=seed)).graph for seed in (QUICK.seed, 7))
    assert fitted("ffn")[0].graph == again != other


def test_training_stops_early(trainer):
    reports, hopeless = [], replace(QUICK.schedule, epochs=50, patience=2, learning_rate=5.0)
    trainer.fit("ffn", lambda *report: reports.append(report), replace(QUICK, schedule=hopeless))
    assert len(reports) == 2 + 1


def test_samples_are_what_the_live_history_holds_and_never_the_future(logs, reference):
    trainer = Trainer(logs[0].rows(0, 1500), mass=85.0, strides=reference.stride)
    live = history_at(trainer.fit("ffn", settings=QUICK), logs[0], reference.stride, 700)  # it saw rows 0 to 700 only
    assert trainer.samples.features(np.array([700]))[0] == pytest.approx(live.features, rel=1e-5, abs=1e-5)


def test_a_model_may_read_fewer_or_further_signals(logs):
    extended = [log.with_signals(knee_angle=2 * log["hip_angle"]) for log in logs[:1]]
    model = train(extended, "ffn", signals=["grf_prosthesis", "knee_angle"], settings=QUICK)
    assert model.info.signals == ("ankle_angle", "grf_prosthesis", "knee_angle")
    assert model.info.angle_error < 0.02


def test_a_network_that_reads_no_force_is_still_judged_under_load(logs):
    authority = train(logs[0], "ffn", signals=["motor_velocity"], settings=QUICK).info.authority
    assert not authority.refusal and authority.response == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize("seed", range(2))
def test_only_excited_logs_give_a_network_authority(reference, seed):
    walk, settings = generate_walk(20, seed=seed, person=seed), replace(QUICK, seed=seed)
    assert not train(collect(walk, trials=2, seed=seed), "gru", settings=settings).info.authority.refusal
    calm = Trainer(collect(walk, trials=2, excitation=0.0, seed=seed), settings=settings)
    with pytest.raises(AuthorityError, match="Collect again with random excitation"):
        Controller(calm.fit("gru"), reference)
    assert not calm.fit("analytical").info.authority.refusal


def test_a_flipped_current_is_named(logs, reference):
    log = logs[0].rows(0, 1500)
    trainer = Trainer(log.with_signals(motor_current=-log["motor_current"]), mass=85.0, settings=QUICK)
    for name in "analytical", "ffn", "hybrid":
        with pytest.raises(AuthorityError, match="sign of motor_current"):
            Controller(trainer.fit(name), reference)


@pytest.mark.parametrize("name", ["analytical", "ffn", "hybrid"])
def test_the_held_out_error_is_stored_beside_its_floors(fitted, name, tmp_path):
    fitted(name)[0].save(tmp_path / "wearer.model")
    report = load_model(tmp_path / "wearer.model").info.report
    assert 1 < report.errors["model"] < report.errors["mean stride"] < report.errors["persistence"]
    assert (report.mass, report.horizon, report.notes) == (85, pytest.approx(0.1), ())


def test_the_floors_by_hand_on_a_bench_which_has_no_wearer():
    log = collect_on_bench(20.0)
    trainer = Trainer(log)
    report = trainer.fit("analytical").info.report
    torque = log["ankle_torque"]
    ticks = trainer.samples.validation
    coming = np.array([torque[ticks + ahead] for ahead in range(1, 11)])
    assert ticks.min() > 0.85 * len(log) and report.mass is None
    assert report.errors["persistence"] == pytest.approx(rms(coming - torque[ticks]), rel=1e-4)
    assert report.errors["mean"] == pytest.approx(rms(coming - torque[trainer.samples.training].mean()), rel=1e-4)
    with pytest.raises(InputError, match="strides would not be used"):
        train(log, "analytical", strides=typical_stride())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": 50.0}, "rate 100"),
        ({"signals": ["hip_angle"]}, "signals"),
        ({"settings": replace(QUICK, horizon=5)}, "horizon 10"),
        ({"settings": replace(QUICK, window=4)}, "window 8"),
        ({"settings": replace(QUICK, size=NetworkSize(hidden=8))}, "size"),
    ],
)
def test_fine_tuning_refuses_what_it_cannot_change(logs, shipped, options, cause):
    with pytest.raises(InputError, match=f"{cause}.*cannot change"):
        train(logs[0], shipped("gru"), **options)


def test_a_signal_that_would_not_be_read_is_refused(logs):
    with pytest.raises(InputError, match="would not read hip_angle"):
        train(logs, "analytical", signals=["hip_angle"])


def test_bad_logs_are_refused(logs, walk):
    log = logs[0]
    for trial, cause in [
        (log.with_signals(motor_current=1000 * log["motor_current"]), "mA"),
        (log.with_signals(ankle_angle=np.degrees(log["ankle_angle"])), "degrees"),
        (log.rows(0, 300), "too short"),
        (walk.record, "no column motor_current"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(trial, "analytical")
