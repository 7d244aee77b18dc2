from functools import partial

import numpy as np
import pytest

from dynamics_models import Adaptation, Device, Schedule, Trainer, Training, Wearer
from dynamics_models.gait import typical_stride
from mpc import Controller, GaitReference, PDObserver
from simulation import SCENARIOS, ReferencePlant, Scenario, SensorModel, collect, compare_suite, generate_walk, simulate
from simulation.logs import rms

OFF = Adaptation(rate=0.0)


def late_error(controller, walk, **options):
    log = simulate(controller, walk, **options).log.rows(700)
    return rms(log["ankle_torque"] - log["target_torque"]) / 85


@pytest.mark.parametrize("scenario", ["worn drivetrain", "cam shifted 2°"])
@pytest.mark.parametrize(
    ("kind", "name"), [(Controller, "gru"), (Controller, "analytical"), (PDObserver, "analytical")]
)
def test_drift_is_learned_in_swing(shipped, reference, scenario, kind, name):
    walk, device = generate_walk(14), SCENARIOS[scenario].actual(Device())
    learning, fixed = (
        late_error(kind(shipped(name), reference, adaptation=a), walk, device=device) for a in (None, OFF)
    )
    assert learning < 0.75 * fixed


def test_a_torque_sensor_finds_what_swing_cannot(shipped, reference):
    cam = Device().cam
    device, walk = Device(cam=type(cam)(cam.polynomial, (0.0, 0.0, 1150.0))), generate_walk(14)
    sensed, blind = (
        late_error(
            Controller(shipped("gru"), reference), walk, device=device, plant=partial(ReferencePlant, sensors=sensors)
        )
        for sensors in (SensorModel(torque_noise=1.0), None)
    )
    assert sensed < 0.7 * blind


def test_strides_teach_within_a_bound_and_can_be_forgotten(shipped):
    walk, reference = generate_walk(25, 0.7, person=2), GaitReference.level_walking(85.0, 1.2)

    def lessons(controller):
        return controller.history.outlook[:, 0] - controller.history.targets[:, 3]

    def residual(adaptation, seed=0):
        controller, seen = Controller(shipped("analytical"), reference, adaptation=adaptation), []

        class Watch:
            def step(self, observation):
                command = controller.step(observation)
                seen.append((controller.history["residual"][-1], np.abs(lessons(controller)).max()))
                return command

        controller.clock = float
        simulate(Watch(), walk, reference=reference, seed=seed)
        return controller, *np.transpose(seen[1500:])

    # One run's ratio lies between 0.69 and 0.82, as the noise and even the compiler's rounding fall.
    learned, unlearned = (np.array([residual(each, seed)[1] for seed in range(3)]) for each in (None, OFF))
    (controller, _, taught), (_, _, bounded) = map(residual, (None, Adaptation(bound=0.02)))
    assert rms(learned) < 0.82 * rms(unlearned) and taught.max() > 10 and bounded.max() <= 0.02 * 85 + 1e-9
    controller.forget()
    plant = ReferencePlant(walk)
    for tick in range(12):
        controller.step(plant.observe().replace(time=25 + tick / 100))
    assert np.abs(lessons(controller)).max() < 1


@pytest.mark.parametrize("name", ["gru", "analytical"])
def test_a_very_stiff_wearer_turns_the_gain_down(shipped, walk, reference, name):
    controller = Controller(shipped(name), reference)
    simulate(controller, walk)
    usual = controller.gain
    scores = simulate(controller, walk, plant=partial(ReferencePlant, wearer=Wearer(1500, 4))).scores
    assert controller.gain < 0.8 * usual and scores.current_rms < 5 and scores.fallback_share == 0


def test_a_hybrid_needs_no_excitation_to_learn_what_the_physics_lacks():
    """Here that is a ripple of the torque with the angle. A correction of zero would tie with the physics."""
    logs = collect(generate_walk(20, seed=5, person=2), trials=3, excitation=0.0)
    logs = [log.with_signals(ankle_torque=log["ankle_torque"] + 8 * np.sin(25 * log["ankle_angle"])) for log in logs]
    trainer = Trainer(logs, strides=typical_stride(), settings=Training(schedule=Schedule(epochs=10)))
    hybrid, analytical = (trainer.fit(name) for name in ("hybrid", "analytical"))
    assert hybrid.info.report.errors["model"] < 0.96 * analytical.info.report.errors["model"]
    walk, level = generate_walk(10, person=2), GaitReference.level_walking(85.0)
    learned, plain = (simulate(each, walk, reference=level).scores.torque_rmse for each in (hybrid, analytical))
    assert learned < 1.05 * plain


def test_the_suite(tmp_path):
    scenarios = {"usual": Scenario(), "<b>late</b>": Scenario(sensor_delay=0.02)}
    suite = compare_suite(["gru"], scenarios=scenarios, plants=["reference"], seeds=2, duration=8, jobs=2)
    rows, runs = suite.summary().loc["reference"], suite.scores.query("scenario == 'usual' and controller == 'gru'")
    assert rows.loc[("usual", "gru"), "torque_rmse_interval"] == pytest.approx(
        12.706 * np.ptp(runs["torque_rmse"]) / 2, rel=1e-3
    )
    rmse = rows["torque_rmse"].unstack()
    assert (rmse["gru"] < rmse["feedforward-pd"]).all() and rmse["gru"]["usual"] < rmse["gru"]["<b>late</b>"]
    suite.save_report(tmp_path / "suite.html")
    assert "&lt;b&gt;late" in (tmp_path / "suite.html").read_text()
