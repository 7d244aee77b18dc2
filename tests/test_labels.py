"""Training refuses bad torque labels by their cause, and accepts real legs."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from dynamics_models import AuthorityError, Device, InputError, Trainer, Wearer, train
from dynamics_models.training.balance import fit_balance
from dynamics_models.training.label_check import label_refusal
from mpc import Controller, Limits
from simulation import (
    SCENARIOS,
    MultibodyPlant,
    ReferencePlant,
    SensorModel,
    Walk,
    collect,
    collect_on_bench,
    generate_walk,
    simulate,
)
from simulation.plants import EXTREME_LEGS, Imperfections
from tests.conftest import QUICK

DEVICES = sorted((Path(__file__).parents[1] / "examples" / "devices").glob("*.toml"))
LAGGING = Imperfections(delay=0.015, velocity_delay=0.006, velocity_cutoff=25.0)
LEGS = EXTREME_LEGS | {
    "all-low": replace(
        LAGGING, wearer=Wearer(1200.0, 30.0), torque_constant=0.9, inertia=0.9, supply=0.88, force_offset=-40.0
    ),
    "all-high": replace(LAGGING, wearer=Wearer(250.0, 5.0), torque_constant=1.1, inertia=1.15, force_offset=40.0),
}


def as_measured(log, gain=1.0, late=0.005, noise=2.0, offset=0.0):
    """The log with its label scaled, `late` seconds behind, and with noise and an offset in Nm."""
    torque = np.interp(log["time"] - late, log["time"], log["ankle_torque"])
    errors = np.random.default_rng(0).normal(offset, noise, len(log))
    return log.with_signals(ankle_torque=gain * torque + errors)


@pytest.fixture(scope="module")
def stroll():
    return generate_walk(14.0, seed=4)


@pytest.fixture(scope="module")
def log(logs):
    return logs[0].rows(0, 1500)


@pytest.fixture(scope="module")
def log_on(stroll):
    """From a leg's name to its log, with the label's gain off in the way that looks most like a bad label."""

    @cache
    def logged(name):
        leg = LEGS[name]
        gain = 0.97 if leg.torque_constant * leg.inertia <= 1 else 1.03
        return as_measured(*collect(stroll, trials=1, leg=leg), gain)

    return logged


def refusal(logs, device=None):
    """Training's verdict on the labels, without the fits that follow it."""
    logs, device = logs if isinstance(logs, list) else [logs], device or Device()
    return label_refusal(logs, fit_balance(logs, device), device)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"noise": 50.0}, "Nm of noise"),
        ({"noise": 12.0}, "Nm of noise"),
        ({"gain": 0.5}, "gain of about 0.5"),
        ({"gain": 0.8}, "gain of about 0.8"),
        ({"gain": 1.3}, "gain of about 1.3"),
        ({"offset": 8.0}, "offset"),
        ({"offset": -30.0}, "offset"),
        ({"gain": -1.0}, "sign of ankle_torque is"),
        ({"gain": 1 / 85, "noise": 0.02}, "unit"),
        ({"late": 0.1}, "timing"),
    ],
    ids=str,
)
def test_a_bad_label_is_refused_by_its_cause(log, flaw, cause):
    assert cause in refusal(as_measured(log, **{"late": 0.0} | flaw))


def test_a_label_in_nmm_is_refused_outright(log):
    with pytest.raises(InputError, match="unit"):
        train(as_measured(log, gain=1000.0), "analytical")


def test_slow_noise_and_one_bad_trial_among_good_ones_are_found(log):
    wander = 25 * np.sin(2.3 * log["time"]) + 20 * np.sin(7.1 * log["time"])
    assert "in swing" in refusal(log.with_signals(ankle_torque=log["ankle_torque"] + wander))
    assert "in third" in refusal([log, log, replace(as_measured(log, offset=10.0), name="third")])


def test_no_kind_of_model_controls_on_bad_labels(log, reference):
    trainer = Trainer(as_measured(log, gain=1.3), mass=85.0, settings=QUICK)
    for name in "analytical", "ffn", "hybrid":
        with pytest.raises(AuthorityError, match="gain of about"):
            Controller(trainer.fit(name), reference)


def test_labels_on_a_bench():
    log = collect_on_bench(20.0)
    assert not refusal(as_measured(log, gain=1.03))
    for flaw, cause in (
        ({"gain": 0.5}, "gain"),
        ({"gain": 1.4}, "gain"),
        ({"offset": 25}, "offset"),
        ({"noise": 50}, "noise"),
    ):
        assert cause in refusal(as_measured(log, **flaw))


@pytest.mark.parametrize("name", LEGS)
def test_an_imperfect_leg_does_not_pass_for_a_bad_label(log_on, name):
    assert not refusal(log_on(name))


@pytest.mark.parametrize(
    "name", ["weak-motor", "low-battery", "long-delay", "late-velocity", "filtered-velocity", "all-low", "all-high"]
)
def test_an_imperfect_leg_is_fit_and_its_constants_are_found(log_on, name):
    leg, model = LEGS[name], train(log_on(name), "analytical", mass=85.0)
    found = model.physics
    assert not model.info.authority.refusal
    assert found.device.efficiency == pytest.approx(0.75 * leg.torque_constant, rel=0.05)
    assert found.delay == pytest.approx(leg.delay, abs=0.002)
    lag = leg.velocity_delay + 1 / (2 * np.pi * leg.velocity_cutoff)
    assert found.leg.velocity_delay + found.leg.velocity_filter == pytest.approx(lag, abs=0.002)


def test_other_plants_are_fit(stroll):
    for scenario in "worn drivetrain", "cam shifted 2°":
        assert not refusal(collect(stroll, trials=1, device=SCENARIOS[scenario].actual(Device())))
    assert not refusal(collect(stroll, trials=1, plant=MultibodyPlant))


@pytest.mark.parametrize("path", DEVICES, ids=lambda path: path.stem)
def test_the_example_devices_are_fit_until_their_labels_are_wrong(stroll, path):
    device = Device.from_toml(path)
    plant = partial(ReferencePlant, sensors=SensorModel(encoder_steps=16384, velocity_noise=0.5))
    (log,) = collect(stroll, trials=1, device=device, plant=plant, limits=Limits(30.0, 1500.0), excitation=3.0)
    assert not train(as_measured(log, gain=1.03), "analytical", device=device).info.authority.refusal
    assert "gain of about" in refusal(as_measured(log, gain=0.5), device=device)


@pytest.mark.parametrize(("name", "mass"), [("moore_pre", 79.4), ("wang_slow", 58.0)])
def test_measured_walks_are_fit(shared, name, mass):
    (log,) = collect(Walk.from_csv(shared / "gait" / f"{name}.csv", mass), trials=1)
    assert not refusal(as_measured(log, gain=1.03))


def test_a_constant_at_its_bound_is_noted(stroll):
    ideal = Device(efficiency=1.0)
    (log,) = collect(stroll, trials=1, device=ideal, leg="strong-motor")
    model = train(as_measured(log), "analytical", device=ideal)
    assert not model.info.authority.refusal
    assert "efficiency is held at its upper bound of 1" in str(model.info.report)


def test_logs_without_excitation_serve_a_stiff_wearer(stroll, walk):
    """Such logs do not show the wearer's stiffness, so the controller has to find it."""
    leg = Imperfections(wearer=Wearer(1200.0, 8.0))
    calm = train(collect(stroll, trials=1, excitation=0.0, leg=leg), "analytical", mass=85.0)
    own, shipped = (simulate(model, walk, leg=leg).scores for model in (calm, "analytical"))
    assert own.fallback_share == 0 and own.torque_rmse < 1.25 * shipped.torque_rmse
