"""Training refuses bad torque labels by their cause, and accepts real legs."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from dynamics_models import AuthorityError, Device, InputError, Wearer, train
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
)
from tests.conftest import QUICK
from tests.legs import Departures, as_measured

DEVICES = sorted((Path(__file__).parents[1] / "examples" / "devices").glob("*.toml"))
LEGS = {
    "weak motor": Departures(torque_constant=0.75),
    "strong motor": Departures(torque_constant=1.15),
    "light rotor": Departures(inertia=0.8),
    "heavy rotor": Departures(inertia=1.3),
    "low supply": Departures(supply=0.78),
    "long delay": Departures(delay=35),
    "late velocity": Departures(velocity_delay=20),
    "filtered velocity": Departures(velocity_cutoff=12.0),
    "load cell low": Departures(force_offset=-100.0),
    "load cell high": Departures(force_offset=150.0),
    "stiff wearer": Departures(wearer=Wearer(3000.0, 8.0)),
    "typical, all low": Departures(0.9, 0.9, 0.88, 15, 6, 25.0, -40.0, Wearer(1200.0, 30.0)),
    "typical, all high": Departures(1.1, 1.15, 1.0, 15, 6, 25.0, 40.0, Wearer(250.0, 5.0)),
}


@pytest.fixture(scope="module")
def stroll():
    return generate_walk(14.0, seed=4)


@pytest.fixture(scope="module")
def log(logs):
    return logs[0].rows(0, 1500)


def refusal(logs, **options):
    return train(logs, "analytical", **options).info.authority.refusal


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
        refusal(as_measured(log, gain=1000.0))


def test_slow_noise_and_one_bad_trial_among_good_ones_are_found(log):
    wander = 25 * np.sin(2.3 * log["time"]) + 20 * np.sin(7.1 * log["time"])
    assert "in swing" in refusal(log.with_signals(ankle_torque=log["ankle_torque"] + wander))
    assert "in third" in refusal([log, log, replace(as_measured(log, offset=10.0), name="third")])


@pytest.mark.parametrize("name", ["ffn", "hybrid"])
def test_no_kind_of_model_controls_on_bad_labels(log, reference, name):
    with pytest.raises(AuthorityError, match="gain of about"):
        Controller(train(as_measured(log, gain=1.3), name, settings=QUICK), reference)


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
def test_an_imperfect_leg_is_fit_and_its_constants_are_found(stroll, name):
    leg = LEGS[name]
    gain = 0.97 if leg.torque_constant * leg.inertia <= 1 else 1.03  # the way that looks most like a bad label
    model = train([as_measured(log, gain, late=0.0, noise=0.0) for log in leg.logs(stroll)], "analytical")
    assert not model.info.authority.refusal
    # Current that a low supply cannot drive counts against the efficiency.
    assert model.physics.device.efficiency == pytest.approx(0.75 * leg.torque_constant, rel=0.2)
    lag = (leg.delay + leg.velocity_delay) / 1000 + 1 / (2 * np.pi * leg.velocity_cutoff)
    assert model.physics.delay == pytest.approx(lag, abs=0.006)


def test_other_plants_are_fit(stroll):
    for scenario in "worn drivetrain", "cam shifted 2°":
        assert not refusal(collect(stroll, trials=1, device=SCENARIOS[scenario].actual(Device())))
    assert not refusal(collect(stroll, trials=1, plant=MultibodyPlant))


@pytest.mark.parametrize("path", DEVICES, ids=lambda path: path.stem)
def test_the_example_devices_are_fit_until_their_labels_are_wrong(stroll, path):
    device = Device.from_toml(path)
    plant = partial(ReferencePlant, sensors=SensorModel(encoder_steps=16384, velocity_noise=0.5))
    (log,) = collect(stroll, trials=1, device=device, plant=plant, limits=Limits(30.0, 1500.0), excitation=3.0)
    assert not refusal(as_measured(log, gain=1.03), device=device)
    assert "gain of about" in refusal(as_measured(log, gain=0.5), device=device)


@pytest.mark.parametrize(("name", "mass"), [("moore_pre", 79.4), ("wang_slow", 58.0)])
def test_measured_walks_are_fit(shared, name, mass):
    (log,) = collect(Walk.from_csv(shared / "gait" / f"{name}.csv", mass), trials=1)
    assert not refusal(as_measured(log, gain=1.03))


def test_a_constant_at_its_bound_or_assumed_is_noted(stroll):
    ideal = Device(efficiency=1.0)
    model = train(Departures(torque_constant=1.15).logs(stroll, device=ideal), "analytical", device=ideal)
    assert not model.info.authority.refusal
    assert "efficiency is held at its upper bound of 1" in str(model.info.report)
    calm = train(collect(stroll, trials=1, excitation=0.0), "analytical")
    assert "stiffness and damping are assumed" in str(calm.info.report)
