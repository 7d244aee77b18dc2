"""A program that drives a leg on the wall clock, and prints each write. Its argument names how it is written."""

import os
import signal
import sys
import threading
import time

from dynamics_models import Device
from mpc import Command, Limits, Observation
from mpc.hardware import Leg, LegStopped

CURRENT = -8.0  # A
HANG = 1.0  # s


def say(event):
    os.write(1, f"{time.monotonic()} {event}\n".encode())


class Printing(Leg):
    """It hangs once in whichever part `hangs` names."""

    hangs = ""

    def hang_in(self, part):
        if self.hangs == part and self.current == CURRENT:
            self.hangs = ""
            say("cue")
            time.sleep(HANG)

    def read(self, now):
        self.hang_in("read")
        return Observation(now)

    def write(self, current):
        say(current)
        self.hang_in("write")


class Pushing:
    def step(self, observation):
        leg.hang_in("controller")
        return Command(CURRENT)


def drive():
    while leg.current != CURRENT:
        leg.step(controller)
        time.sleep(0.005)
    leg.limits = Limits(max_current_rate=1.0)


def loop():
    drive()
    say("ready")
    while True:
        leg.step(controller)
        time.sleep(0.005)


def run():
    with leg:
        drive()
        say("ready")
        leg.run(controller, 60.0)


def threaded():
    threading.Thread(target=run, daemon=True).start()
    time.sleep(60.0)


def late_handler():
    with leg:
        drive()
        signal.signal(signal.SIGTERM, lambda *details: os._exit(7))
        leg.run(controller, 0.01)
        loop()


def own_handler():
    signal.signal(signal.SIGTERM, lambda *details: say("handled"))
    try:
        loop()
    except LegStopped:
        sys.exit(7)


def forking():
    drive()
    if not (child := os.fork()):
        signal.raise_signal(signal.SIGTERM)
    while not os.waitpid(child, os.WNOHANG)[0]:
        leg.run(controller, 0.01)
    say("cue")


def ending(how):
    drive()
    say("cue")
    how()


def hanging(part):
    leg.hangs = part
    try:
        leg.run(controller, 60.0)
    except LegStopped:
        sys.exit(7)


def pausing():
    drive()
    say("cue")
    time.sleep(HANG)
    os._exit(7)


PROGRAMS = {
    "run": run,
    "loop": loop,
    "watched loop": loop,
    "threaded": threaded,
    "late handler": late_handler,
    "own handler": own_handler,
    "forking": forking,
    "return": lambda: ending(lambda: None),
    "exit": lambda: ending(lambda: sys.exit(7)),
    "raise": lambda: ending(lambda: 1 / 0),
    "hung controller": lambda: hanging("controller"),
    "hung read": lambda: hanging("read"),
    "hung write": lambda: hanging("write"),
    "paused host": pausing,
}

if __name__ == "__main__":
    for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP:  # a test runner may have been told to ignore them
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    program = sys.argv[1]
    # Only where it is the subject may the watchdog act, or it would cover for whatever else failed.
    leg = Printing(Device(), **({} if program.startswith(("hung", "paused", "watched")) else {"patience": 10.0}))
    controller = Pushing()
    PROGRAMS[program]()
