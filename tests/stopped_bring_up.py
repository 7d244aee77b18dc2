"""The bring-up example, with shorter walks, stopped from another thread at random moments. It prints JSON lines."""

import contextlib
import io
import json
import random
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

from mpc.hardware import LegStopped
from simulation import generate_walk
from tests.rigs import ACTUATORS, EXAMPLES, commands_of

sys.path.insert(0, str(EXAMPLES))
import open_source_leg as example

MASS = 75.0  # kg
SHORT = 1.0  # s to which each walk is cut
SHADOW = 4.0  # s, enough for MPC's start to be under 5% of its steps
WHOLE = 6.0 + 4 * SHORT + SHADOW + 10 * 0.1  # s of check, walks, shadow and holds


def attempt(actuator, moment=None, at_training=False, collecting=SHORT):
    """Bring the leg up, pressing stop at `moment` s or during training."""
    rig, ready = example.simulated_rig(actuator, MASS, 5.0)
    commands = commands_of(rig)
    pressed = []

    def press():
        pressed.append(rig.clock())
        threading.Thread(target=leg.stop).start()
        while not leg.stopped:
            time.sleep(0.001)

    def sleep(seconds):
        rig.sleep(seconds)
        if moment is not None and rig.clock() >= moment and not pressed:
            press()

    def train(*arguments, **options):
        if at_training:
            press()
        if not models:
            models.append(real_train(*arguments, **options))
        return models[0]

    def run(controller, duration, **options):
        return real_run(controller, cuts.get(duration, duration), **options)

    cuts = {120.0: collecting, 30.0: SHORT, 15.0: SHADOW, 5.0: SHORT}
    example.train = train
    leg = rig.leg(limits=example.LIMITS, sleep=sleep)
    real_run = leg.run
    leg.run = run
    told = False
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()), leg:
        try:
            example.bring_up(leg, MASS, Path(folder), ready)
        except LegStopped:
            told = True
    for thread in threading.enumerate():  # a stop leaves the training to end in the background
        if thread.name == "work while held":
            thread.join()
    driven = max(when for when, current in commands if current)
    print(json.dumps({"moment": pressed[0], "told": told, "driven": driven - pressed[0], "current": rig.current}))


if __name__ == "__main__":
    models = []
    real_train = example.train
    example.generate_walk = cache(lambda duration, **options: generate_walk(32.0, **options))
    attempt(ACTUATORS[0], at_training=True, collecting=30.0)
    rng = random.Random(int(sys.argv[1]))
    count = 10
    for index in range(count):  # one in each tenth of the whole
        attempt(ACTUATORS[index % 2], (index + rng.random()) / count * WHOLE)
