"""The sizes that a C3D file declares. ezc3d overwrites them with what it found, and crashes or hangs on some."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

from dynamics_models.errors import InputError

BLOCK = 512  # bytes
WORD = 2**16  # one more than the header can count
_KEY = 0x50
_BIG_ENDIAN = 86  # the processor type of MIPS


@dataclass(frozen=True)
class Layout:
    """From the header and the parameter section.

    Attributes:
        first: The first frame's number, from 1, as far as 16 bits hold it.
        frames: How many there are, likewise.
        analog_values: In one frame, over all channels.
    """

    first: int
    frames: int
    analog_values: int


def read_layout(path: Path) -> Layout:
    """Raises if this is no C3D file, or if its channels cannot be scaled."""
    with path.open("rb") as file:
        head = file.read(2 * 255 * BLOCK).lstrip(b"\0")
    if len(head) < 2 * BLOCK or head[1] != _KEY or len(section := head[(head[0] - 1) * BLOCK :]) < BLOCK:
        raise InputError(f"{path} does not begin as a C3D file does")
    order = ">" if section[3] == _BIG_ENDIAN else "<"
    analog_values, first, last, data_block = struct.unpack_from(f"{order}3H6xH", head, 4)
    if path.stat().st_size <= (data_block - 1) * BLOCK:
        raise InputError(f"{path} ends before its data begin; it is cut short")
    parameters = _parameters(section, order)

    def count(key: str) -> int:
        return struct.unpack(f"{order}H", parameters[key][1])[0] if key in parameters else 0

    if not count("POINT:USED") and not (count("ANALOG:USED") and analog_values):
        raise InputError(f"{path} has neither points nor analog channels")
    for key in "ANALOG:SCALE", "ANALOG:OFFSET":
        given = sum(size for name, (size, _) in parameters.items() if name.rstrip("0123456789") == key)
        if given < count("ANALOG:USED"):
            raise InputError(f"{path}: {key} has {given} values for {count('ANALOG:USED')} channels")
    return Layout(max(first, 1), count("POINT:FRAMES") or last - first + 1, analog_values)


def _parameters(section: bytes, order: str) -> dict[str, tuple[int, bytes]]:
    """Each parameter's number of values and first two bytes, by GROUP:NAME."""
    groups, found, at = {}, [], 4
    while at + 2 < len(section) and (length := abs(struct.unpack_from("b", section, at)[0])):
        group, name, step, _, rank = struct.unpack_from(f"{order}b{length}sHbB", section, at + 1)
        shape = at + length + 6
        if group < 0:
            groups[-group] = name.decode("latin-1")
        else:
            size = math.prod(section[shape : shape + rank])
            found.append((group, name.decode("latin-1"), size, section[shape + rank : shape + rank + 2]))
        if not step:
            break
        at += 2 + length + step
    return {f"{groups.get(group)}:{name}".upper(): (size, start) for group, name, size, start in found}
