"""Generated code against NumPy, CasADi and onnxruntime; and the cache that keeps it."""

import os
import shutil
import subprocess
import sys

import casadi as ca
import numpy as np
import pytest

from dynamics_models.native.cache import LOCATION
from dynamics_models.native.flow import outside, pick, ranked, repeat, variable, when, window
from dynamics_models.native.kernel import Kernel
from dynamics_models.native.program import Program
from dynamics_models.native.toolchain import compiler
from dynamics_models.native.trace import Untraceable
from tests.exported import interpreted

pytestmark = [
    pytest.mark.skipif(compiler() is None, reason="needs a C compiler"),
    pytest.mark.usefixtures("usual_compiler"),
]
ODD = [np.nan, np.inf, -np.inf, 0.0, 1e-300, -1e300, 25.0, -0.3, 1.0]


def both_ways(routine, states):
    """The states after the routine, compiled and as NumPy runs it."""
    program, expected, results = Program(np.zeros(states.shape[1]), routine), states.copy(), []
    assert program.compiled
    for state in expected:
        program.state[:] = state
        program.run()
        results.append(program.state.copy())
        with np.errstate(all="ignore"):
            routine(state)()
    return np.array(results), expected


@pytest.mark.parametrize("seed", range(4))
def test_random_array_code_does_what_numpy_does(seed):
    """Views, copies and writes in place are mixed, so that a wrong fusion or reuse of memory shows."""

    def routine(state):
        rng = np.random.default_rng(seed)
        views = lambda x: x, lambda x: x.T, lambda x: x[::-1], lambda x: x[:, [2, 0, 3, 1]]

        def run():
            live = list(state.reshape(3, 4, 4))
            for _ in range(60):
                a, b = (views[rng.integers(4)](live[rng.integers(len(live))]) for _ in range(2))
                kind = rng.integers(8)
                if kind == 0:
                    a[1:] = b[:-1] * 0.9
                elif kind == 1:
                    live[rng.integers(3)] -= np.tanh(b) * b[0, 1]
                elif kind == 2:
                    for _ in when(a[0, 0] > b[1, 2]):
                        live[0][:] = np.where(a > b, a, b.sum(0) / 4)
                elif kind == 3:
                    total = variable(a)
                    for number in repeat(3):
                        total += np.tanh(pick(b, number) - total.max(1, keepdims=True)) * 0.3
                    live.append(total)
                else:
                    joined = np.concatenate([a[:1], np.abs(b[1:])])
                    live.append([np.tanh(a @ b), np.minimum(a, b[0]) + 0.5, joined, a - b.T / 2][kind - 4])
            state[:16] = sum(live[3:]).reshape(-1)

        return run

    results, expected = both_ways(routine, np.random.default_rng(seed).normal(size=(20, 48)))
    np.testing.assert_allclose(results, expected, 1e-8, 1e-8)


def test_wild_numbers_give_numpys_results_and_indices_stay_inside():
    table = np.arange(12.0).reshape(2, 6)

    def routine(state):
        def run():
            a, b = state[0], state[1]
            results = (
                np.maximum(a, b),
                np.minimum(a, b),
                np.tanh(a),
                np.sign(a),
                a <= b,
                pick(table[1], a),
                state[:2].max(),
            )
            for index, result in enumerate(results):
                state[2 + index] = result

        return run

    states = np.array([[a, b, *[0] * 7] for a in ODD for b in ODD])
    np.testing.assert_allclose(*both_ways(routine, states), 1e-11)


def test_ranks_windows_floats_and_pauses():
    weights, asked = np.random.default_rng(0).normal(size=(30, 170)).astype(np.float32), []

    def routine(state):
        ask = outside(lambda: asked.append(0) or len(asked) % 3 != 0)

        def run():
            going = variable(1.0)
            state[30:200] = np.tanh(state[:30].astype(np.float32) @ weights)
            state[200] = ranked(state[:30], 7)
            state[201:207] = window(weights[:2], np.floor(np.abs(state[0]) * 9), 3).reshape(-1)
            for number in repeat(9, going):
                state[207] = number
                going[...] = ask()

        return run

    results, expected = both_ways(routine, np.random.default_rng(1).normal(size=(10, 208)))
    np.testing.assert_allclose(results, expected, atol=5e-6)
    assert set(results[:, 207]) == {2}


def test_a_branch_on_a_traced_value_is_refused():
    with pytest.raises(Untraceable, match="branch with `when`"):
        Program(np.zeros(2), lambda state: lambda: state[0] > 0 and None)


def every_operation(factor):
    x, y = ca.SX.sym("x"), ca.SX.sym("y")
    one = ca.sin, ca.cos, ca.tan, ca.acos, ca.exp, ca.expm1, ca.log, ca.sqrt, ca.tanh, ca.fabs, ca.sign, ca.floor
    two = ca.fmin, ca.fmax, ca.atan2, ca.logic_or, ca.logic_and, ca.lt, ca.le, ca.eq, ca.ne, ca.power
    rest = ca.if_else(x, y, 2 * x), factor * x - y, x / y, 1 / x, -x, x**2, x**0.7
    return ca.Function("f", [x, y], [ca.vertcat(*(f(x) for f in one), *(f(x, y) for f in two), *rest)])


def test_a_kernel_gives_casadis_results_and_new_constants_build_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv(LOCATION, str(tmp_path))
    x, y = np.array([[a, b] for a in ODD for b in ODD]).T[:, :, None]
    for factor in 3.5, 4.25:
        with interpreted():
            expected = Kernel.of(every_operation, factor)(x, y)
        np.testing.assert_allclose(Kernel.of(every_operation, factor)(x, y), expected, 1e-11)
    assert len(list(tmp_path.glob("*/*.so"))) == 1

    def side_by_side(state):
        kernel, rows = Kernel.of(every_operation, 4.25), state.reshape(len(x), -1)
        return lambda: rows.__setitem__(slice(None), kernel(rows[:, :1], rows[:, 1:2]))

    first = np.hstack([x, y, expected[:, 2:]]).reshape(1, -1)
    np.testing.assert_allclose(both_ways(side_by_side, first)[0], expected.reshape(1, -1), 1e-11)


PROGRAM = """
from dynamics_models import Device
from dynamics_models.native.toolchain import compiler
from mpc import Limits
from mpc.limiter import Limiter
print(Limiter(Limits(), Device(), 0.01).limit(99.0, 0.005), compiler() is not None)
"""


def started(**environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], env=os.environ | environment, **options)


def test_the_cache_survives_rival_builds_and_damage_and_then_spares_the_compiler(tmp_path):
    log, script = tmp_path / "builds", tmp_path / "cc"
    script.write_text(f'#!/bin/sh\ncase "$*" in *" -o "*) echo >> {log};; esac\nexec {shutil.which("cc")} "$@"\n')
    script.chmod(0o755)
    setting = {LOCATION: str(tmp_path / "cache"), "CC": str(script)}

    def builds_of(count):
        log.write_text("")
        for process in [started(**setting) for _ in range(count)]:
            assert process.communicate()[0] == "5.0 True\n"
        return len(log.read_text())

    first = builds_of(2)
    assert first == len([*tmp_path.glob("cache/*/*.o"), *tmp_path.glob("cache/*/*.so")]) > 0
    assert builds_of(1) == 0
    for path in tmp_path.glob("cache/*/entry-*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert builds_of(1) == first


def test_a_home_that_cannot_be_written_and_a_missing_or_broken_compiler_all_work(tmp_path):
    (tmp_path / "home").write_text("a file, so that not even root can make a folder in it")
    (broken := tmp_path / "cc").write_text('#!/bin/sh\ncase "$*" in *" -o "*) echo no headers >&2; exit 1;; esac\n')
    broken.chmod(0o755)
    homeless = started(HOME=str(tmp_path / "home"), XDG_CACHE_HOME="", **{LOCATION: ""})
    missing, failing = started(CC="no-such-compiler"), started(CC=str(broken), **{LOCATION: str(tmp_path / "cache")})
    careless = started(CC="cc -ffast-math", **{LOCATION: str(tmp_path / "cache")}).communicate()[0]
    assert "rely on NaN" in careless and careless.endswith("5.0 False\n")
    assert homeless.communicate()[0].endswith("5.0 True\n")
    assert missing.communicate()[0] == "5.0 False\n"
    said = failing.communicate()[0]
    assert said.count("interprets its code") == 1 and "no headers" in said and said.endswith("5.0 False\n")
