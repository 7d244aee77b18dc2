"""The stock leg, through opensourceleg's own Dephy and TMotor drivers."""

import contextlib
import importlib
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

from dynamics_models import InputError
from mpc import Command, Excited, Fault, GaitReference, ImpedanceController, Limits
from mpc.hardware import HardwareError, OpenSourceLeg, Recorder, StopFailed, Wiring, check_unloaded, drivers
from simulation import generate_walk
from tests.rigs import ACTUATORS, EXAMPLES, OSL, WIDE, Steady, commands_of, free_rig, locked_rig, walking_rig

either_actuator = pytest.mark.parametrize("actuator", ACTUATORS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # opensourceleg writes a log file where it runs


def impedance():
    return ImpedanceController(OSL, GaitReference.level_walking(85.0), WIDE)


def stopped_controller(model, reference, limits, clock):
    controller = ImpedanceController(OSL, reference, limits)
    controller.stop()
    return controller


@pytest.mark.parametrize("shadow_fails", [False, True])
def test_a_short_bring_up_on_tmotor_never_lets_go_of_the_wearer(shadow_fails, tmp_path, monkeypatch, capsys):
    """test_examples runs the whole of it on Dephy's driver."""
    monkeypatch.syspath_prepend(EXAMPLES)
    example = importlib.import_module("open_source_leg")
    monkeypatch.setattr(example, "generate_walk", lambda duration, **options: generate_walk(32.0, **options))
    if shadow_fails:
        monkeypatch.setattr(example, "Controller", stopped_controller)
    rig, set_wearer = example.simulated_rig("tmotor", 75.0, 5.0)
    leg = rig.leg(limits=example.LIMITS)
    run, step = leg.run, leg.step
    cuts = {120.0: 30.0, 30.0: 1.0 if shadow_fails else 7.0, 15.0: 5.0}
    commands, stages = [], []
    leg.run = lambda controller, seconds, **options: run(controller, cuts.get(seconds, seconds), **options)
    leg.step = lambda *arguments: commands.append(step(*arguments)) or commands[-1]

    def ready(stage):
        stages.append(stage)
        if stage == "collect":
            leg.ramp_down = lambda: stages.append("let go")
        if stage != "check":
            assert commands[-1].status == "damping" and Fault.HELD in commands[-1].faults
        if stage == "rest":
            del leg.ramp_down
        set_wearer(stage)

    with leg, pytest.raises(example.ShadowFailed) if shadow_fails else contextlib.nullcontext():
        baseline, mpc = example.bring_up(leg, 75.0, tmp_path, ready)
        assert mpc < baseline
    assert stages == ["check", "collect", "walk", "walk", "rest"]
    assert rig.current == 0
    assert "5.0° from the encoder's" in capsys.readouterr().out


def test_the_rig_runs_the_real_classes_and_leaves_no_stand_in_behind():
    kinds = [type(free_rig(actuator=actuator).actuator) for actuator in ACTUATORS]
    assert [f"{kind.__module__}.{kind.__name__}" for kind in kinds] == [
        "opensourceleg.actuators.dephy.DephyActuator",
        "opensourceleg.actuators.tmotor.TMotorServoActuator",
    ]
    assert all(hasattr(sys.modules[name], "__file__") for name in ("can", "flexsea") if name in sys.modules)


@either_actuator
def test_currents_angles_and_speeds_arrive_in_si(actuator):
    rig = free_rig(actuator=actuator)
    with rig.leg() as leg:
        leg.run(Steady(-2.0), 0.1)
        seen = leg.read(0.0)
        assert rig.current == -2
        assert leg.report.current == pytest.approx(-2, abs=0.2)
        assert rig.plant.angle < -0.05
        assert leg.report.motor_angle / 41.5 == pytest.approx(rig.plant.angle, abs=0.002)
        assert seen.motor_velocity == pytest.approx(rig.plant.motor_velocity, abs=2)
        assert seen.supply_voltage == (33.3 if actuator == "dephy" else None)


@either_actuator
def test_a_mirrored_motor_is_mirrored_in_every_signal(actuator):
    rig = free_rig(actuator=actuator)
    with rig.leg(wiring=Wiring(motor_sign=-1)) as leg:
        leg.run(Steady(-2.0), 0.1)
        assert rig.current == 2
        assert max(leg.report.current, leg.report.motor_angle, leg.observation.motor_velocity) < -1


@either_actuator
@pytest.mark.parametrize("degrees", [-30.0, 5.0])
def test_the_zeros_are_measured_and_removed(actuator, degrees):
    rig = free_rig(actuator=actuator, motor_offset=math.radians(degrees))
    with rig.leg(limits=WIDE) as leg:
        assert leg.read(0.0).ankle_torque is None
        check = check_unloaded(leg)
        assert check.passed
        assert check.current_ratio == pytest.approx(1, abs=0.02)
        assert math.degrees(leg.motor_offset) == pytest.approx(degrees, abs=0.02)
        rig.use(walking_rig().plant)
        controller = impedance()
        errors = []
        for _ in range(600):
            leg.step(controller)
            errors.append(leg.observation.ankle_torque - rig.plant.torque)
            rig.sleep(0.005)
    settled = errors[20:]  # the plant starts under load with its spring slack
    assert abs(np.mean(settled)) < 0.3
    assert np.std(settled) < 1.5  # the spring also accelerates the foot


def test_a_leg_that_fails_the_check_gets_no_label_and_says_so(caplog):
    with walking_rig(motor_offset=0.1).leg() as leg, Recorder("run.csv") as recorder:
        assert not check_unloaded(leg).passed
        leg.run(Steady(), 0.1, recorder=recorder)
    assert "ankle_torque" not in recorder.path.read_text()
    assert caplog.text.count("gets no ankle_torque") == 1


def test_a_torque_sensor_must_read_zero_in_the_air():
    with free_rig().leg(torque=lambda: 310.0) as leg:
        assert check_unloaded(leg).problems == ("ankle_torque is 310 Nm with the foot in the air: zero its sensor",)


def test_a_position_taken_for_the_rotors_fails_the_check():
    with free_rig(actuator="tmotor").leg() as leg:
        leg._driver.gearbox = 1.0
        (problem,) = check_unloaded(leg).problems
    assert "moves 0.11 times" in problem
    assert leg.motor_offset is None


@either_actuator
def test_the_check_verifies_the_unit_against_the_reported_current(actuator):
    with free_rig(actuator=actuator, current_gain=0.001).leg() as leg:
        check = check_unloaded(leg)
    assert abs(check.current_ratio) < 0.01
    assert "A or mA" in check.problems[0]


def test_an_untested_tmotor_driver_or_a_wrong_unit_is_refused(monkeypatch):
    rig = free_rig(actuator="tmotor")
    with pytest.raises(InputError, match="current_unit"):
        rig.leg(current_unit="mA")
    monkeypatch.setattr(drivers, "version", lambda name: "3.6.0")
    with pytest.raises(InputError, match=r"install 3\.5\.0"):
        rig.leg()


def test_the_gear_ratio_must_fit_the_device():
    rig = free_rig(actuator="tmotor")
    rigid = replace(OSL, series_stiffness=None)
    angles = []
    rig.quirks.motor_offset = 0.2
    rig.sleep(0.005)
    for rig.actuator._gear_ratio in 41.5, 83 / 18, 9.0:
        angles.append(OpenSourceLeg(rig.actuator, rigid).read(0.0).ankle_angle)
    assert angles == pytest.approx([0.2] * 3, abs=0.001)
    rig.actuator._gear_ratio = 58.4
    with pytest.raises(InputError, match=r"gear_ratio is 58\.4"):
        rig.leg()


@either_actuator
@pytest.mark.parametrize(
    ("quirk", "value", "cause"),
    [("fault_code", 3, "drive reports"), ("current_gain", 0.0, "does not follow"), ("current_gain", 2.0, "follow")],
)
def test_a_faulty_drive_ends_the_run_at_zero(actuator, quirk, value, cause):
    rig = locked_rig(actuator=actuator)
    with rig.leg() as leg:
        leg.run(Steady(-4.0), 0.2)
        setattr(rig.quirks, quirk, value)
        with pytest.raises(HardwareError, match=cause):
            leg.run(Steady(-4.0), 0.15)
        assert rig.current == 0


@either_actuator
def test_a_silent_drive_is_a_fault_and_cannot_confirm_the_stop(actuator):
    rig = locked_rig(actuator=actuator)
    controller = Steady()
    with rig.leg() as leg:
        leg.run(controller, 0.2)
        rig.quirks.silent = True
        with pytest.raises(StopFailed, match=r"-8\.0 A: cut its power") as raised:
            leg.run(controller, 0.15)
        assert "gone silent" in str(raised.value)
        assert rig.current == 0
        assert controller.seen[-1].motor_velocity is None
        rig.quirks.silent = False


@either_actuator
def test_a_stop_that_does_not_get_through_says_so_and_can_be_repeated(actuator):
    rig = locked_rig(actuator=actuator)
    with rig.leg() as leg:
        leg.run(Steady(), 0.2)
        rig.quirks.link_down = True
        with pytest.raises(StopFailed, match=r"may still hold -(8\.[012]|7\.[89]) A"):
            leg.stop()
        assert rig.current == -8
        rig.quirks.link_down = False
        leg.stop()
        assert rig.current == 0


@either_actuator
def test_a_stop_outlasts_a_link_that_drops_the_whole_ramp(actuator):
    rig = locked_rig(actuator=actuator)

    def sleep(seconds):
        rig.sleep(seconds)
        rig.quirks.link_down = 0.199 < rig.clock() < 0.6

    with rig.leg(sleep=sleep) as leg:
        leg.run(Steady(), 0.2)
        leg.stop()
        assert rig.current == 0
        assert rig.clock() > 0.6


def test_a_swallowed_can_error_ends_a_walk():
    rig = walking_rig(actuator="tmotor")
    controller = impedance()
    with rig.leg(limits=WIDE) as leg:
        leg.run(controller, 4.0)
        rig.quirks.link_down = True
        with pytest.raises(HardwareError, match="does not follow"):
            leg.run(controller, 1.0)
        rig.quirks.link_down = False


def test_an_overheated_tmotor_stops_and_works_again_once_cool():
    rig = locked_rig(actuator="tmotor")
    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        rig.quirks.case_temperature = 85.0
        with pytest.raises(HardwareError, match="85"):
            leg.run(Steady(), 0.1)
        assert rig.current == 0
        rig.quirks.case_temperature = 40.0
        rig.sleep(0.01)
        leg.read(0.0)
        leg.run(Steady(), 0.1)
        assert rig.current == -8


@either_actuator
@pytest.mark.parametrize("rate", [20.0, 200.0])
def test_delay_noise_and_lag_are_not_taken_for_a_fault(actuator, rate):
    device = replace(OSL, motor=replace(OSL.motor, current_lag=0.005))
    rig = walking_rig(device, actuator=actuator, delay=0.035, current_noise=0.5)
    with rig.leg(limits=WIDE) as leg:
        counts = leg.run(Excited(Steady(-3.0), 6.0, ramp=0.1, device=device, limits=WIDE), 5.0, rate=rate)
    assert counts["ok"] == 5 * rate


@either_actuator
def test_a_supply_that_limits_the_current_is_not_taken_for_a_fault(actuator):
    class Swinging:
        def step(self, observation):
            shortfalls.append(abs(leg.current - leg.report.current))
            return Command(math.copysign(20.0, math.cos(observation.time * math.tau / 0.5)))

    weak = replace(OSL.motor, voltage=0.78 * 15.0)
    rig = free_rig(replace(OSL, motor=weak), actuator=actuator)
    described = replace(OSL, motor=replace(weak, voltage=15.0), series_stiffness=None)
    shortfalls = []
    with OpenSourceLeg(rig.actuator, described, limits=WIDE, clock=rig.clock, sleep=rig.sleep) as leg:
        leg.run(Swinging(), 3.0)
    assert np.median(shortfalls) > 10


@pytest.mark.parametrize("rate", [50.0, 1000.0])
def test_dephys_thermal_model_keeps_real_time(rate):
    rig = locked_rig()
    with rig.leg() as leg:
        leg.run(Steady(-10.0), 4.0, rate=rate)
        leg.read(0.0)
        heated = rig.actuator.winding_temperature
        leg.ramp_down()
        rig.sleep(17.4)
        leg.read(0.0)
    # From 21 °C toward the 25 °C case, plus 100 A² in 0.317 ohm through 1.07 K/W, with a time constant of 17.4 s.
    assert heated == pytest.approx(21 + (4 + 33.9) * (1 - math.exp(-4.0 / 17.4)), abs=0.1)
    assert rig.actuator.winding_temperature - 25 == pytest.approx((heated - 25) / math.e, abs=0.1)
    assert rig.actuator.frequency == 500


def test_dephys_thermal_factor_is_applied():
    rig = locked_rig()
    rig.actuator._thermal_model.update = lambda **state: 0.25
    with rig.leg(limits=Limits(14.0)) as leg:
        leg.run(Steady(), 0.1)
        assert rig.current == -3.5


def test_the_users_current_gains_are_kept_and_the_mode_never_changes():
    rig = locked_rig()
    commands = commands_of(rig)
    with rig.leg():
        assert rig.actuator.gains["kp"] == 40
        rig.actuator.set_current_gains(kp=55, ki=300)
    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        commands.clear()
    assert (rig.actuator.gains["kp"], rig.actuator.mode.name) == (55, "CURRENT")
    assert np.diff([current for _, current in commands], prepend=-8).max() == pytest.approx(0.2, abs=0.002)


def test_a_load_cell_of_either_sign_works_and_a_wrong_one_is_named():
    with walking_rig(loadcell_sign=1).leg() as leg, pytest.raises(HardwareError, match=r"loadcell_sign=1\)"):
        leg.run(Steady(0.0), 2.0)
    for sign in 1, -1:
        controller = Steady(0.0)
        with walking_rig(loadcell_sign=sign).leg(wiring=Wiring(loadcell_sign=sign)) as leg:
            leg.run(controller, 2.0)
        assert max(seen.grf_prosthesis for seen in controller.seen) > 700


@pytest.mark.parametrize(("sensor", "signal"), [("encoder", "ankle_angle"), ("loadcell", "grf_prosthesis")])
def test_one_failed_read_is_one_missing_sample(sensor, signal):
    rig = free_rig()
    controller = Steady(0.0)

    def sleep(seconds):
        rig.sleep(seconds)
        setattr(rig.quirks, f"failing_{sensor}_reads", int(round(rig.clock() * 100) % 100 == 50))

    with rig.leg(sleep=sleep) as leg:
        leg.run(controller, 1.0, rate=100)
        assert [tick for tick, seen in enumerate(controller.seen) if getattr(seen, signal) is None] == [50]
        assert check_unloaded(leg).passed
