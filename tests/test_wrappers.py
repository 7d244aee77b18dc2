"""What `Assisted` and `Excited` send, and what they say about it."""

import inspect
import math

import numpy as np
import pytest

from dynamics_models import Device
from mpc import (
    Assisted,
    Command,
    Controller,
    Excited,
    ImpedanceController,
    Limits,
    Observation,
    Status,
    TrajectoryReference,
)
from simulation import ReferencePlant, run_closed_loop
from tests.rigs import Steady


class Scripted:
    """Gives whichever command it holds, or raises it."""

    def __init__(self, current, status=Status.OK):
        self.answer = Command(current, status=status)

    def step(self, observation):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def ticks(controller, first, last, **options):
    return [controller.step(Observation(k / 100, 0.0, motor_velocity=0.0), **options) for k in range(first, last)]


def test_a_wrapper_stops_everything_within_it():
    assisted = Assisted(Steady(), Steady(), level=0.5)
    assisted.limits = Limits(6.0)
    assert ticks(assisted, 0, 20)[-1].current == -6
    assisted.stop()
    commands = ticks(assisted, 20, 40)
    assert (commands[0].current, commands[-1].current, commands[-1].status) == (pytest.approx(-5.6), 0, "off")


def test_in_shadow_the_status_is_the_bases():
    assisted = Assisted(Scripted(0.0, Status.OFF), Steady(4.3), level=0.0)
    command = ticks(assisted, 0, 10)[-1]
    assert (command.current, command.status, command.reason) == (4.3, "ok", "")
    assert (assisted.proposal.status, assisted.counts["off"]) == ("off", 10)
    assert ticks(Assisted(Steady(), Scripted(0.0, Status.OFF), level=0.0), 0, 10)[-1].status == "off"


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (Command(0.0, status=Status.OFF, reason="reversed"), "reversed"),
        (Command(1.0, status=Status.DAMPING, reason="late"), "late"),
        (Command(-9.0, status=Status.FALLBACK, reason="unfamiliar"), "unfamiliar"),
        (Command(math.nan), "the controller's current is not finite"),
        (RuntimeError("broken"), "the controller raised RuntimeError: broken"),
    ],
)
def test_a_healthy_base_takes_over_and_gives_way_gradually(failure, reason):
    new = Scripted(-8.0)
    assisted = Assisted(new, Steady(4.3), ramp=1.0)
    assert ticks(assisted, 0, 110)[-1].current == -8
    new.answer = failure
    commands = ticks(assisted, 110, 130)
    assert {(command.status, command.reason) for command in commands} == {
        ("fallback", f"handed back to the base: {reason}")
    }
    assert commands[10].current == 4.3
    new.answer = Command(-8.0)
    assert ticks(assisted, 130, 140)[-1].status == "ok"
    assert assisted.share == pytest.approx(0.1)


def test_nothing_is_handed_to_a_base_that_is_off_or_no_better():
    for base in None, Scripted(0.0, Status.DAMPING), Scripted(0.0, Status.OFF):
        command = ticks(Assisted(Scripted(2.0, Status.DAMPING), base, ramp=0.1), 0, 30)[-1]
        assert (command.current, command.status) == (2, "damping")


def test_a_blend_with_a_failed_base_is_not_ok():
    command = ticks(Assisted(Steady(), Scripted(0.0, Status.OFF), level=0.5, ramp=0.1), 0, 30)[-1]
    assert (command.current, command.status) == (-4, "fallback")


def test_the_wearer_keeps_the_bases_push_off_when_mpc_stops(shipped, walk, reference):
    def run(controller, fault=None):
        return run_closed_loop(controller, ReferencePlant(walk), reference, fault=fault).log

    def stopping(observation):
        if observation.time >= 4:
            mpc.stop()
        return observation

    mpc = Controller(shipped("gru"), reference)
    handed = run(Assisted(mpc, ImpedanceController(Device(), reference), ramp=1.0), stopping)
    alone = run(ImpedanceController(Device(), reference))
    assert set(handed["status"][401:]) == {1}
    assert handed["ankle_torque"][600:].min() == pytest.approx(alone["ankle_torque"][600:].min(), rel=0.02)


@pytest.mark.parametrize("wrap", [Excited, Assisted, lambda inner: Excited(Assisted(Steady(), inner))])
def test_wrappers_take_what_a_controller_takes(wrap):
    inner = ImpedanceController(Device(), TrajectoryReference.step(-100.0, at=0.0))
    wrapper = wrap(inner)
    assert inspect.signature(wrapper.step) == inspect.signature(inner.step)
    ticks(wrapper, 0, 1, limits=Limits(2.0))
    commands = ticks(wrapper, 1, 200, applied_current=12.0, sent_current=0.0)
    assert 0 < np.abs([command.current for command in commands]).max() <= 2
    assert inner.limits == wrapper.limits == Limits(2.0)
    assert pytest.approx(wrapper.winding_temperature, rel=1e-12) == inner.winding_temperature > 40


@pytest.mark.parametrize("wrap", [lambda inner: inner, Excited, lambda inner: Assisted(Steady(), inner, level=0.0)])
def test_a_new_controller_takes_over_the_current_without_a_dip(wrap):
    limits = Limits(max_current_rate=300.0)
    controller = wrap(ImpedanceController(Device(), TrajectoryReference.step(-100.0, at=0.0), limits))
    (first,) = ticks(controller, 0, 1, sent_current=-10.0)
    assert first.current == pytest.approx(-10, abs=1.5)


def test_a_reset_repeats_the_excitation():
    excited = Excited(Steady(0.0))
    first = ticks(excited, 0, 50)
    excited.reset()
    assert ticks(excited, 0, 50) == first
    assert any(command.current for command in first)
