"""Building and running exported controllers. The tests do it for a few, and `benchmarks.exported` for all."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

from dynamics_models.native.toolchain import INTERPRET
from dynamics_models.signals import GAIT_SENSORS, SENSORS
from mpc import Observation
from mpc.command import STATUS_CODES
from simulation import Imperfections, ReferencePlant, Stretch, generate_course
from simulation.faults import SensorFault
from tests.ordeals import SENSOR_FAULTS

EXAMPLES = Path(__file__).parents[1] / "examples"
COLUMNS = "time", *SENSORS, *GAIT_SENSORS, "supply_voltage", "winding_temperature", "motor_current"
SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
_QEMU = "qemu-system-arm -M mps2-an500 -icount shift=0 -semihosting -display none -serial none -monitor none -kernel"


@contextmanager
def interpreted():
    """Controllers that are made in this block are not compiled."""
    with mock.patch.dict(os.environ, {INTERPRET: "1"}):
        yield


def troubled_walk(controller, leg="typical", seed=0, faults=SENSOR_FAULTS):
    """Rows of a closed loop on an imperfect leg: five sound seconds, each sensor fault, and then a bad clock."""
    injected = [SensorFault(kind, signals, 5 + 1.37 * n) for n, (kind, signals) in enumerate(faults)]
    course = [Stretch(5 + 1.37 * len(faults) / 2), Stretch(2, slope=0.1), Stretch(3, "stairs-down")]
    walk = generate_course([*course, Stretch(1.37 * len(faults) / 2 + 0.01)], seed=seed, person=seed)
    plant, rows = ReferencePlant(walk, leg=Imperfections.named(leg, seed), seed=seed), []
    controller.clock = float
    for tick in range(plant.ticks):
        seen, left = plant.observe(), plant.ticks - tick
        for fault in injected:
            seen = fault(seen)
        seen.time = rows[-1][0] if 280 < left < 300 else seen.time + 0.2 * (left < 150)
        plant.advance(current := controller.step(seen).current)
        rows.append([*(getattr(seen, name) for name in COLUMNS[:-1]), current])
    return rows


def hostile_rows(rows, seed):
    """The same, with bursts of every kind of number that C can be given."""
    rng, table = np.random.default_rng(seed), np.array(rows, float)
    junk = [np.nan, np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324, 0.0, 1e9, -1e9, 1e-3]
    for first in range(200, len(table) - 20, 90):
        burst = table[first : first + rng.integers(1, 20)]
        wild = rng.normal(size=burst.shape) * 10.0 ** rng.integers(-3, 5, burst.shape)
        spoiled = np.where(rng.random(burst.shape) < 0.5, rng.choice(junk, burst.shape), wild)
        burst[:] = np.where(rng.random(burst.shape) < rng.choice([0.05, 0.3, 1.0]), spoiled, burst)
    return table.tolist()


def as_csv(rows):
    lines = (",".join("" if value is None else repr(float(value)) for value in row) for row in rows)
    return "\n".join([",".join(COLUMNS), *lines]) + "\n"


def stepped(controller, rows):
    """What `replay --status` should print."""
    controller.reset()
    controller.clock, sent, answers = float, 0.0, []
    for *values, current in rows:
        command = controller.step(Observation(**dict(zip(COLUMNS, values))), sent_current=sent)
        answers.append((command.current, STATUS_CODES[command.status], command.fault_bits))
        sent = current
    return np.array(answers)


def built(source, folder, *options):
    """The build folder of a CMake project."""
    for command in ["-S", source, "-B", folder, *options], ["--build", folder]:
        done = subprocess.run(["cmake", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return Path(folder)


def replayed(program, text):
    done = subprocess.run([program, "--status"], input=text, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return np.loadtxt(done.stdout.splitlines(), delimiter=",")


def on_cortex_m7(project, rows):
    """The currents on the emulated board, and what the firmware took: bytes, and most instructions in a step."""
    folder = built(EXAMPLES / "cortex_m7", project / "m7", f"-DCONTROLLER={project}")
    (project / "trial.csv").write_text(as_csv(rows))
    with (project / "trial.csv").open() as trial:
        done = subprocess.run(
            [*_QEMU.split(), folder / "firmware"], stdin=trial, capture_output=True, text=True, timeout=600
        )
    assert done.returncode == 0, done.stderr
    sizes = subprocess.run(["arm-none-eabi-size", folder / "firmware"], capture_output=True, text=True, check=True)
    text, data, bss = map(int, sizes.stdout.splitlines()[1].split()[:3])
    cost = json.loads(done.stderr)
    return np.loadtxt(done.stdout.splitlines()), cost | {"flash": text + data, "ram": data + bss + cost["stack"]}
