"""Finding the machine's C compiler, and building and loading libraries with it."""

import ctypes
import os
import shlex
import shutil
import subprocess
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dynamics_models.native.arithmetic import ARITHMETIC
from dynamics_models.native.cache import digest, found, kept

INTERPRET = "ANKLE_MPC_INTERPRET"  # the environment variable that turns compiling off
# Neither changes a result. Nothing like -ffast-math may join them: the guards rely on NaN.
EXACT_FLAGS = "-fno-math-errno", "-fno-trapping-math"


@dataclass(frozen=True)
class Unit:
    """One C file, which relies on `ARITHMETIC`.

    Attributes:
        name: Stands for its contents.
        source: Gives them. That may be slow, so it is called only when the file must be built.
        loops: Whether it has loops to vectorise. Straight code runs fastest when it is shortest.
    """

    name: str
    source: Callable[[], str] = field(compare=False)
    loops: bool = False


class Compiler:
    """A working compiler in the style of GCC or Clang."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = [*command, "-std=gnu99", "-fPIC", *EXACT_FLAGS]
        # The macros tell its version and this processor's instructions, so machines can share a home folder.
        probe = ["-dM", "-E", "-xc", "-"]
        try:
            macros = self._run(["-march=native", *probe])
            self._command.append("-march=native")
        except subprocess.CalledProcessError:
            macros = self._run(probe)
        self._identity = digest(*self._command, macros, ARITHMETIC)
        self._loaded: dict[str, ctypes.PyDLL] = {}
        self.works = True

    def library(self, units: Sequence[Unit]) -> ctypes.PyDLL | None:
        """These files as a loaded library, or None with a warning if that fails. Its calls keep the GIL."""
        key = digest(*map(self._key, units))
        try:
            if key not in self._loaded:
                self._loaded[key] = ctypes.PyDLL(str(found(key) or self._linked(key, units)))
        except (OSError, subprocess.CalledProcessError) as error:
            self.works = False
            _warn(error)
        return self._loaded.get(key)

    def _linked(self, key: str, units: Sequence[Unit]) -> Path:
        # CasADi is not thread-safe, so the sources are written here.
        sources = [None if found(self._key(unit)) else unit.source() for unit in units]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = [str(path) for path in pool.map(self._object, units, sources)]
        return kept(key, ".so", lambda path: self._run(["-shared", *objects, "-o", str(path), "-lm"]))

    def _object(self, unit: Unit, source: str | None) -> Path:
        def make(path: Path) -> None:
            self._run([*_effort(unit), "-c", "-xc", "-", "-o", str(path)], ARITHMETIC + (source or unit.source()))

        return kept(self._key(unit), ".o", make)

    def _key(self, unit: Unit) -> str:
        return digest(self._identity, unit.name, *_effort(unit))

    def _run(self, arguments: Sequence[str], source: str = "") -> str:
        command = [*self._command, *arguments]
        return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def compiler() -> Compiler | None:
    """The one that `CC` names, or else `cc`. None if there is none that works, or if compiling is turned off."""
    name, *options = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if os.environ.get(INTERPRET, "0") not in ("", "0") or not (path := shutil.which(name)):
        return None
    probed = _probed((path, *options))
    return probed if probed and probed.works else None


@cache
def _probed(command: tuple[str, ...]) -> Compiler | None:
    try:
        return Compiler(command)
    except (OSError, subprocess.CalledProcessError) as error:
        _warn(error)
        return None


def _effort(unit: Unit) -> tuple[str, ...]:
    return ("-O3", "-fno-inline-functions") if unit.loops else ("-Os",)


def _warn(error: Exception) -> None:
    cause = (getattr(error, "stderr", "") or str(error)).strip()[:500]
    warnings.warn(f"the C compiler failed, so ankle-mpc interprets its code, which is slower: {cause}", stacklevel=2)
