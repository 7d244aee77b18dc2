"""A 200 Hz loop on the wall clock, with the adapter and the recorder, and a plant behind the drivers.

It takes turns between running alone, beside `ankle-mpc monitor`, just after that is killed, and with a subscriber.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dynamics_models import Device, Schedule, Training, read_trial, train
from mpc import Controller, Limits
from mpc.hardware import Recorder, Wiring
from simulation import ReferencePlant, SensorModel, collect, generate_walk
from simulation.osl import Rig

WAYS = "alone", "monitored", "monitor killed", "subscribed"
ROUNDS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300.0)
    seconds = parser.parse_args().seconds
    device = Device.from_toml(Path(__file__).parents[1] / "examples" / "devices" / "open_source_leg.toml")
    limits, plant = Limits(25.0, 1500.0), partial(ReferencePlant, sensors=SensorModel(16384, velocity_noise=0.5))
    logs = collect(
        trials=4,
        device=device,
        limits=limits,
        plant=plant,
        excitation=2.0,
        signals=["ankle_angle", "motor_velocity", "grf_prosthesis"],
    )
    model = train(logs, "gru", device=device, mass=85.0, settings=Training(schedule=Schedule(10)))
    walk, times, turns = generate_walk(seconds + 5, seed=1), [], {}
    controller = Controller(model, walk.reference(), limits=limits)
    rig = Rig(plant(walk, device, rate=1000.0), real_time=True)
    with tempfile.TemporaryDirectory() as folder, rig.leg(limits=limits, wiring=Wiring(motor_offset=0.0)) as leg:
        step = leg.step

        def timed(*arguments):
            started = time.perf_counter()
            command = step(*arguments)
            times.append(time.perf_counter() - started)
            return command

        leg.step = timed
        with Recorder(Path(folder) / "run.csv") as recorder:
            watch, ok = [sys.executable, "-m", "ankle_mpc_cli", "monitor", recorder.path], 0
            for turn, way in enumerate(WAYS * ROUNDS):
                if way == "monitored":
                    monitor = subprocess.Popen(watch, stdout=subprocess.DEVNULL)
                elif way == "monitor killed":
                    assert monitor.poll() is None
                    monitor.kill()
                first, subscriber = len(times), [].append if way == "subscribed" else None
                ok += leg.run(controller, seconds / ROUNDS / len(WAYS), recorder=recorder, subscriber=subscriber)["ok"]
                turns[way, turn] = np.percentile(times[first:], [50, 99, 100]) * 1e6
        recorded = read_trial(recorder.path).duration
    table = pd.DataFrame(turns, ["median", "p99", "max"]).T.groupby(level=0, sort=False).agg(["min", "max"])
    print(f"A whole step in µs, least and most of {ROUNDS} turns\n{table.round().to_string()}")
    print(f"{ok / len(times):.2%} of {len(times)} steps ok; {recorded:.1f} s recorded")


if __name__ == "__main__":
    main()
