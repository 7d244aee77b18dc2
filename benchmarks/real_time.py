"""A 200 Hz loop on the wall clock, with the adapter and the recorder, and a plant behind the drivers."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from dynamics_models import Device, Schedule, Training, read_trial, train
from mpc import Controller, Limits
from mpc.hardware import Recorder, Wiring
from simulation import ReferencePlant, SensorModel, collect, generate_walk
from simulation.osl import Rig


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
    walk, times = generate_walk(seconds + 5, seed=1), []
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
            counts = leg.run(controller, seconds, rate=200.0, recorder=recorder)
        recorded = read_trial(recorder.path).duration
    median, tail, worst = np.percentile(times, [50, 99.9, 100]) * 1e6
    print(f"{len(times)} whole steps: median {median:.0f} µs, p99.9 {tail:.0f}, max {worst:.0f}")
    print(f"{counts['ok'] / len(times):.2%} ok; {recorded:.1f} s recorded")


if __name__ == "__main__":
    main()
