"""Exported C against the controller that it came from: here, under sanitizers, from C++ and on a Cortex-M7."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from ankle_mpc_cli import main
from dynamics_models import InputError, load_model
from mpc import MPPI, Command, Controller, GaitReference, Limits, TerrainReference, TrajectoryReference
from mpc.export import export
from mpc.hardware import replay
from simulation.experiments.lineup import named_controller
from tests import exported as e
from tests.helpers import Flaky

pytestmark = [
    pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("cc")), reason="needs CMake and a compiler"),
    pytest.mark.usefixtures("usual_compiler"),
]
REFERENCE = GaitReference.level_walking(85.0)
QUICKER = "-fno-sanitize=pointer-overflow,null,alignment,object-size"  # these triple the build's time
AGREEMENT = 1e-3  # A


def new(name):
    return named_controller(name, REFERENCE, None, None)[1]


def assert_same(answers, wanted, agreement=AGREEMENT):
    differences = np.abs(answers[:, 0] - wanted[:, 0])
    assert differences.max() < agreement and np.quantile(differences, 0.9) < AGREEMENT
    assert np.array_equal(answers[:, 1:], wanted[:, 1:])


def test_sanitized_c_gives_the_same_commands_under_faults_and_hostile_input(tmp_path):
    name = "gru"
    export(new(name), tmp_path)
    program = (
        e.built(tmp_path, tmp_path / "build", f"-DCMAKE_C_FLAGS={e.SANITIZERS} {QUICKER}", "-DCMAKE_BUILD_TYPE=None")
        / "replay"
    )
    faulty = e.troubled_walk(new(name))
    # Bursts of wild numbers feed the estimator contradictions, on which it amplifies the rounding between two builds.
    for rows, agreement in (faulty, AGREEMENT), (e.hostile_rows(faulty, 0), 0.1):
        wanted = e.stepped(new(name), rows)
        assert len(set(wanted[:, 2])) > 8 and 0.1 < np.mean(wanted[:, 1] == 0) < 0.9
        assert_same(e.replayed(program, e.as_csv(rows)), wanted, agreement)


def test_the_command_writes_a_project_whose_replay_reads_trials_as_people_save_them(logs, tmp_path):
    options = "--model analytical --mass 70 --speed 1.2 --strength 0.8 --max-current 6 --max-angle 0.2 --out"
    assert main(["export", *options.split(), str(tmp_path / "c")]) == 0
    program = e.built(tmp_path / "c", tmp_path / "build", "-DCMAKE_BUILD_TYPE=None") / "replay"
    trial = logs[0].rows(0, 600)
    trial.save(tmp_path / "trial.csv")
    clean = (tmp_path / "trial.csv").read_text()
    reference = GaitReference.level_walking(70.0, 1.2, 0.8)
    controller = Controller(load_model("analytical"), reference, limits=Limits(6.0, max_angle=0.2))
    printed = subprocess.run([program], input=clean, capture_output=True, text=True, check=True).stdout
    currents = np.array(printed.splitlines(), float)
    assert np.abs(currents).max() == pytest.approx(6.0)
    assert currents == pytest.approx(replay(trial, controller)["proposed_current"], abs=AGREEMENT)

    header, body = clean.split("\n", 1)
    for text in (
        clean.replace(",", ";").replace(".", ","),
        clean.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + header.upper().replace("_", " ") + "\n" + body,
        "Time series (trial 3), left leg\n\n" + clean.replace("\n", "\n,,\n"),
        '"' + header.replace(",", '", "') + '"\n' + body,
    ):
        assert subprocess.run([program], input=text, capture_output=True, text=True).stdout == printed
    misspelt = subprocess.run([program], input=clean.replace("velocity", "speed"), capture_output=True, text=True)
    assert "no column motor_velocity" in misspelt.stderr
    for text, cause in (
        ("", "no header"),
        (clean.replace("hip_angle", "Hip Angle (deg)"), "units are not converted"),
        (clean.replace("hip_angle", "ankle_angle"), "two columns"),
        (clean + "1,2\n", "as many cells"),
        (f"{header}\n{'x,' * header.count(',')}x\n", "not a number"),
        (clean + "1" * 9000, "too long"),
    ):
        done = subprocess.run([program], input=text, capture_output=True, text=True)
        assert done.returncode == 2 and cause in done.stderr


PROBE = """
#include <math.h>
#include <stdio.h>
#include "ankle_mpc.h"
static ankle_mpc c;
static void show(int first) {
  ankle_mpc_command command;
  for (int k = first; k < first + 50; k++) {
    ankle_mpc_observation o = ankle_mpc_blank(k * 0.01);
    o.ankle_angle = 0.2, o.motor_velocity = sin(k), o.grf_prosthesis = 400 + cos(k);
    o.winding_temperature = k ? NAN : 200;
    command = ankle_mpc_step(&c, &o);
  }
  printf("%d %d ", command.status, command.current != 0);
}
int main(void) {
  const ankle_mpc_limits bad[] = {{NAN, 1, NAN, NAN, NAN}, {14000, 1, NAN, NAN, NAN}, {1, 0, NAN, NAN, NAN},
                                  {1, INFINITY, NAN, NAN, NAN}, {1, 1, 2, NAN, NAN}, {1, 1, NAN, 0, NAN}};
  const ankle_mpc_limits none = {0, 1, NAN, NAN, NAN};
  printf("%d ", ankle_mpc_init(&c, ANKLE_MPC_HARDWARE)), ankle_mpc_reset(&c), show(1);
  printf("%d ", ankle_mpc_init(&c, ANKLE_MPC_SIMULATION));
  for (int n = 0; n < 6; n++) printf("%d", ankle_mpc_set_limits(&c, &bad[n]));
  printf(" "), show(1);
  ankle_mpc_stop(&c), show(51), ankle_mpc_reset(&c), show(1);
  ankle_mpc_set_limits(&c, &none), ankle_mpc_reset(&c), show(1);
  ankle_mpc_init(&c, ANKLE_MPC_SIMULATION), show(0), ankle_mpc_reset(&c), show(1);
  const ankle_mpc_shape shapes[] = {{1, 50, 0.3, 0.1}, {NAN, 0.5, 0.3, 0.1}, {0.6, 0.5, 0.3, 0.1}};
  for (int n = 0; n < 3; n++) printf("%d", ankle_mpc_set_shape(&c, &shapes[n]));
  ankle_mpc_reset(&c);
  ankle_mpc_command command;
  double least = 0;
  for (int k = 0; k < 281; k++) {
    ankle_mpc_observation o = ankle_mpc_blank(k * 0.01);
    o.ankle_angle = 0.25 + 1e-4 * sin(k), o.motor_velocity = sin(k), o.gait_phase = k % 100 / 100.0;
    command = ankle_mpc_step(&c, &o);
    least = fmin(least, command.target_torque);
  }
  printf(" %.0f %.2f %d", least, command.gait.phase, command.gait.activity == ANKLE_MPC_WALKING);
}
"""


def test_the_header_refuses_bad_limits_and_hardware_and_keeps_limits_and_heat_through_a_reset(tmp_path):
    export(new("feedforward-pd"), tmp_path)
    (tmp_path / "probe.c").write_text(PROBE)
    for command in "cc -c ankle_mpc.c", "cc probe.c ankle_mpc.o -lm -o probe":
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    said = subprocess.run([tmp_path / "probe"], capture_output=True, text=True).stdout.split()
    assert " ".join(said) == "0 3 0 1 000000 0 1 3 0 0 1 0 0 0 0 0 0 001 -51 0.80 1"

    symbols = subprocess.run(["nm", "ankle_mpc.o"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert not re.findall(r" [bBdD] .*", symbols)  # no state of its own
    assert all(name.startswith("ankle_mpc_") for name in re.findall(r" T (.*)", symbols))
    needed = set(re.findall(r" U (.*)", symbols)) - {"memcpy", "memset", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"}
    assert needed <= {"sin", "cos", "exp", "expm1", "pow", "sqrt", "floor"}
    fast = subprocess.run(["cc", "-ffast-math", "-E", "ankle_mpc.c"], cwd=tmp_path, capture_output=True, text=True)
    assert fast.returncode and "rely on NaN" in fast.stderr


def test_the_cpp_example_runs_obeys_new_limits_holds_and_stops(tmp_path):
    export(new("gru"), tmp_path)
    program = e.built(e.EXAMPLES / "cpp", tmp_path / "build", f"-DCONTROLLER={tmp_path}") / "loop"
    lines = subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()
    (status, _, error, peak, _), limited, held, stopped = (
        [float(n) for n in re.findall(r"-?[\d.]+", s)] for s in lines
    )
    assert status == 0 and error < 5
    assert limited[3] == 0.1 < peak and (held[0], stopped[0], stopped[4]) == (2, 3, 0)


@pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="needs the Arm compiler and QEMU",
)
def test_an_emulated_cortex_m7_gives_the_same_currents_within_its_budget(tmp_path):
    assert main(["export", "--mass", "85", "--reference", "terrain", "--out", str(tmp_path)]) == 0
    controller = Controller(load_model("gru"), TerrainReference(85.0))
    rows = e.troubled_walk(controller, faults=e.SENSOR_FAULTS[::15])
    currents, cost = e.on_cortex_m7(tmp_path, rows)
    assert currents == pytest.approx(e.stepped(controller, rows)[:, 0], abs=AGREEMENT)
    assert 50_000 < cost["instructions"] < 1_000_000  # the network alone has 47,000 products
    assert cost["flash"] < 512 * 1024 and cost["ram"] < 128 * 1024


def test_python_parts_and_other_peoples_files_are_refused(shipped, tmp_path):
    class Clamped(Controller):
        def step(self, observation):
            return Command(0.0)

    for controller, part in (
        (Clamped(shipped("gru"), REFERENCE), "step"),
        (Controller(Flaky(shipped("gru")), REFERENCE), "model"),
        (Controller(shipped("gru"), REFERENCE, MPPI(cost=lambda *plan: 0.0)), "optimizer"),
        (Controller(shipped("gru"), TrajectoryReference.step(5.0)), "reference"),
    ):
        with pytest.raises(InputError, match=f"its {part} must run in Python"):
            export(controller, tmp_path)
    assert not any(tmp_path.iterdir())
    for _ in range(2):
        export(new("static-inverse"), tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("mine")
    with pytest.raises(InputError, match="not from an earlier export"):
        export(new("static-inverse"), tmp_path)
    assert (tmp_path / "CMakeLists.txt").read_text() == "mine"
