"""Unpacking ZIP archives and NumPy arrays without trusting the sizes that they declare."""

import io
import math
import zipfile

import numpy as np
from numpy.lib import format as npy

from dynamics_models.models.graph import Floats

_MAX_MEMBERS = 1000
_MEMBER_MARK = b"PK\x01\x02"  # begins each entry of an archive's directory
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others whole, however large


def unpack(content: bytes, limit: int) -> dict[str, bytes]:
    """An archive's members by name. Raises `ValueError` if they come to more than `limit` bytes."""
    if content.count(_MEMBER_MARK) > _MAX_MEMBERS:
        raise ValueError(f"it has more than {_MAX_MEMBERS} members")
    members = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > limit:
            raise ValueError(f"it unpacks to {size / 2**20:.0f} MiB, more than the limit of {limit / 2**20:.3g} MiB")
        for member in archive.infolist():
            if member.compress_type not in _BOUNDED_METHODS:
                raise ValueError(f"{member.filename} is compressed by another method than deflate")
            with archive.open(member) as file:
                members[member.filename] = file.read(member.file_size)  # a bare read() inflates up to 2 GiB first
    return members


def unpack_arrays(content: bytes, limit: int) -> dict[str, Floats]:
    """The arrays of numbers in an .npz archive of at most `limit` bytes unpacked."""
    return {name.removesuffix(".npy"): _array(name, member) for name, member in unpack(content, limit).items()}


def _array(name: str, content: bytes) -> Floats:
    file = io.BytesIO(content)
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
    except Exception:  # the header goes through Python's own parser, whose errors share no narrower base
        raise ValueError(f"{name} is not a NumPy array") from None
    if dtype.kind not in "fiu":
        raise ValueError(f"{name} does not hold plain numbers, and a pickle is never loaded")
    if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError(f"{name} declares the shape {shape}, which is not that of its data")
    values = np.frombuffer(content, dtype, offset=file.tell())
    return values.reshape(shape, order="F" if fortran_order else "C").copy()
