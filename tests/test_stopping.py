"""Stop means stop: the latch, every way out of a program, and the watchdog."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from dynamics_models import InputError
from mpc import Command, GaitReference, ImpedanceController, Limits
from mpc.hardware import LegStopped, check_unloaded
from tests.rigs import OSL, WIDE, Steady, commands_of, free_rig, locked_rig, walking_rig

DEADLINE = 0.3  # s
TRIES = 3  # a busy machine can make one try late; a slow stop makes all of them so
PATIENCE = 20.0  # s that a test waits for another thread
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # opensourceleg writes a log file where it runs


def test_a_stop_holds_until_resume():
    rig = free_rig()
    leg = rig.leg()
    with leg:
        leg.run(Steady(-1.0), 0.05)
        leg.stop()
    commands = commands_of(rig)
    for attempt in lambda: leg.step(Steady()), lambda: leg.run(Steady(), 1.0), lambda: check_unloaded(leg):
        with leg, pytest.raises(LegStopped, match=r"stop\(\) was called.*resume"):
            attempt()
    assert leg.stopped
    assert not any(current for _, current in commands)
    leg.resume()
    with leg:
        leg.run(Steady(), 0.05)
        assert rig.current == -8


def test_a_stop_that_comes_during_resume_holds():
    rig = locked_rig()
    with rig.leg() as leg:
        leg.run(Steady(), 0.05)
        leg._output.latch("the first press")
        leg.sleep = lambda seconds: (rig.sleep(seconds), leg.stop())
        leg.resume()
        assert (leg.stopped, rig.current) == (True, 0)


def test_leaving_a_block_ramps_down_and_does_not_latch():
    rig = locked_rig()
    leg = rig.leg()
    for _ in range(2):
        with leg:
            leg.run(Steady(), 0.05)
            assert rig.current == -8
        assert (rig.current, leg.stopped) == (0, False)


def test_a_stop_reaches_a_run_in_time_whatever_the_rate_limit():
    rig = locked_rig()
    with rig.leg() as leg:
        leg.limits = Limits(2.0)
        leg.run(Steady(), 0.2)
        assert rig.current == -2
        leg.limits = Limits(2.0, max_current_rate=0.1)
        with pytest.raises(LegStopped):
            leg.run(Steady(), 5.0, sync=lambda: rig.clock() > 1 and leg.stop())
        assert rig.current == 0
        assert rig.clock() < 1 + DEADLINE


@pytest.mark.parametrize("moment", [0.02, 0.1])
def test_a_run_learns_of_a_stop_that_was_resumed_at_once(moment):
    rig = locked_rig()
    presses = [moment]

    def sleep(seconds):
        rig.sleep(seconds)
        if presses and rig.clock() > moment - 1e-6:
            presses.clear()
            leg.stop()
            leg.resume()

    with rig.leg(sleep=sleep) as leg, pytest.raises(LegStopped):
        leg.run(Steady(), 0.1)
    assert rig.current == 0


def test_a_handler_that_stops_in_the_middle_of_a_write_has_the_last_word():
    rig = locked_rig()
    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        commands = commands_of(rig)
        write = leg.write
        leg.write = lambda current: (leg.stop(), write(current))
        with pytest.raises(LegStopped):
            leg.step(Steady())
    currents = [current for _, current in commands]
    assert currents == sorted(currents)
    assert currents[-1] == 0


def test_a_command_that_was_being_computed_during_a_stop_is_never_sent():
    class Slow:
        def step(self, observation):
            button = threading.Thread(target=leg.stop)
            button.start()
            button.join(PATIENCE)
            assert rig.current == 0
            commands.clear()
            return Command(-8.0)

    rig = locked_rig()
    commands = commands_of(rig)
    with rig.leg() as leg, pytest.raises(LegStopped):
        leg.run(Steady(), 0.1)
        leg.step(Slow())
    assert commands == []


def test_a_write_that_lands_after_the_ramp_is_undone_at_once():
    rig = locked_rig()
    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        write = leg.write

        def hanging(current):
            leg.write = write
            button = threading.Thread(target=leg.stop)
            button.start()
            button.join(PATIENCE)
            assert rig.current == 0
            commands.clear()
            write(current)

        commands = commands_of(rig)
        leg.write = hanging
        with pytest.raises(LegStopped):
            leg.step(Steady())
    assert [current for _, current in commands][:2] == [-8, 0]
    assert commands[0][0] == commands[1][0]


def test_an_exception_during_the_ramp_waits_for_its_end():
    rig = locked_rig()

    def interrupted(seconds):
        rig.sleep(seconds)
        raise KeyboardInterrupt

    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        leg.sleep = interrupted
        with pytest.raises(KeyboardInterrupt):
            leg.stop()
        assert rig.current == 0


def test_the_end_of_a_block_stops_a_run_in_another_thread():
    rig = locked_rig()
    driving = threading.Event()
    errors = []

    def work():
        try:
            leg.run(Steady(), 1e4, sync=lambda: rig.current and driving.set())
        except LegStopped as error:
            errors.append(error)

    with rig.leg() as leg:
        worker = threading.Thread(target=work)
        worker.start()
        assert driving.wait(PATIENCE)
    worker.join(PATIENCE)
    assert (len(errors), rig.current) == (1, 0)


def test_a_busy_host_does_not_set_off_the_watchdog_on_a_simulated_clock():
    rig = locked_rig()
    with rig.leg() as leg:
        leg.run(Steady(), 0.1)
        leg.run(Steady(), 0.005, sync=lambda: time.sleep(0.4))
        assert (rig.current, leg.stopped) == (-8, False)


def impedance():
    return ImpedanceController(OSL, GaitReference.level_walking(85.0), WIDE)


def test_a_hold_takes_the_same_simulated_time_and_outlasts_work_that_fails():
    rig = walking_rig()
    with rig.leg(limits=WIDE) as leg:
        assert leg.hold_during(impedance(), lambda: time.sleep(0.3) or "done") == "done"
        assert rig.clock() == pytest.approx(0.1)
        with pytest.raises(ZeroDivisionError):
            leg.hold_during(impedance(), lambda: 1 / 0)
        assert rig.current != 0
        with pytest.raises(InputError, match="can hold the wearer"):
            leg.hold_during(Steady(), float)
        assert rig.current == 0


def test_a_hold_is_stepped_for_as_long_as_the_work_takes():
    rig = locked_rig()
    commands = commands_of(rig)

    def work():
        for _ in range(40):
            count = len(commands)
            rig.sleep(0.006)
            give_up_at = time.monotonic() + PATIENCE
            while len(commands) == count:
                assert time.monotonic() < give_up_at
                time.sleep(0.001)

    with rig.leg() as leg:
        leg.hold_during(impedance(), work)
        assert not leg.stopped


def test_a_stop_ends_a_hold_without_waiting_for_the_work():
    rig = walking_rig()
    release = threading.Event()
    with rig.leg(limits=WIDE) as leg:
        started = time.monotonic()
        controller = impedance()
        with pytest.raises(LegStopped):
            leg.hold_during(controller, lambda: (leg.stop(), release.wait(3 * PATIENCE)))
        assert time.monotonic() - started < 3 * PATIENCE
        assert (rig.current, leg.stopped) == (0, True)
    release.set()


def test_a_stop_at_random_moments_of_the_bring_up():
    command = [sys.executable, "-m", "tests.stopped_bring_up", "0"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    attempts = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(attempts) == 11
    for attempt in attempts:
        assert attempt["told"] and attempt["current"] == 0 and attempt["driven"] < DEADLINE, attempt


@dataclass
class Outcome:
    """How a program ended: its exit code, the seconds from its cue to zero current, and all that it printed."""

    code: int
    delay: float
    events: list[str]


def outcome_of(program, disturb=None):
    """Run one of `doomed_leg`'s programs. Its cue is its own, or the moment when `disturb` is called with it."""
    command = [sys.executable, "-m", "tests.doomed_leg", program]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, process_group=0) as child:
        resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        executioner = threading.Timer(3 * PATIENCE, child.kill)
        executioner.start()
        try:
            lines = []
            if disturb is not None:
                while "ready" not in (line := child.stdout.readline()):
                    assert line, "the program ended before it was ready"
                lines.append(f"{time.monotonic()} cue")
                disturb(child)
            lines += child.stdout
            child.wait()
        finally:
            executioner.cancel()
            child.kill()
    times, events = zip(*(line.split() for line in lines))
    cue = events.index("cue")
    writes = [(float(when), float(event)) for when, event in list(zip(times, events))[cue:] if event[-1].isdigit()]
    currents = [current for _, current in writes]
    assert currents == sorted(currents), "the current must only fall, and stay at zero"
    assert currents[-1] == 0
    return Outcome(child.returncode, writes[currents.index(0)][0] - float(times[cue]), list(events))


def timely(program, disturb=None):
    for _ in range(TRIES):
        if (outcome := outcome_of(program, disturb)).delay < DEADLINE:
            return outcome
    pytest.fail(f"the current took {outcome.delay:.3f} s to reach zero")


def sending(number, times=1):
    def disturb(child):
        for _ in range(times):
            child.send_signal(number)
            time.sleep(0.04)

    return disturb


@pytest.mark.parametrize("program", ["run", "loop"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGINT"])
def test_a_signal_ends_at_zero_and_then_has_its_usual_effect(name, program):
    number = getattr(signal, name)
    assert timely(program, sending(number, times=3)).code == -number


@pytest.mark.parametrize(("program", "number"), [("threaded", signal.SIGTERM), ("run", signal.SIGUSR1)])
def test_a_single_signal_is_enough(program, number):
    assert timely(program, sending(number)).code == -number


def test_the_users_handlers_run_after_the_ramp():
    assert timely("late handler", sending(signal.SIGTERM)).code == 7
    outcome = timely("own handler", sending(signal.SIGTERM))
    assert outcome.code == 7
    assert outcome.events[-2:] == ["0.0", "handled"]


def test_a_suspended_program_is_at_zero_and_stays_stopped():
    def suspend(child):
        child.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
        child.send_signal(signal.SIGCONT)

    assert timely("run", suspend).code == 1


@pytest.mark.parametrize(("program", "code"), [("return", 0), ("exit", 7), ("raise", 1)])
def test_the_end_of_a_program_without_a_block_is_at_zero(program, code):
    assert timely(program).code == code


def test_the_death_of_a_forked_worker_leaves_the_leg_alone():
    outcome = timely("forking")
    assert outcome.code == 0
    assert outcome.events[outcome.events.index("cue") - 1] == "-8.0"


@pytest.mark.parametrize("program", ["hung controller", "hung read", "hung write", "paused host"])
def test_a_hang_ends_at_zero(program):
    assert timely(program).code == 7


def test_a_stall_of_the_whole_process_is_not_taken_for_a_hang():
    def stall(child):
        child.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        child.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        child.send_signal(signal.SIGTERM)

    def survives():
        outcome = outcome_of("watched loop", stall)
        return outcome.code == -signal.SIGTERM and outcome.delay > 1.0

    assert any(survives() for _ in range(TRIES))
