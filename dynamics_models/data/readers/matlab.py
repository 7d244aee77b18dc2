"""MATLAB files: up to version 7 through SciPy, and 7.3 through h5py."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, matlab, whosmat

from dynamics_models.data.readers.table import Column, Table, require_size
from dynamics_models.errors import require_extra
from dynamics_models.signals import Array

_NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_NODE_CELLS = 500  # what opening one array or struct counts as toward the limit, since references can loop


def read_mat(path: Path) -> list[Table]:
    """Vectors by name, fields as STRUCT.FIELD, and elements and columns as NAME.0, NAME.1, ...; a table a length."""
    if matlab.matfile_version(path)[0] < 2:
        require_size(sum(int(np.prod(shape, dtype=float)) for _, shape, _ in whosmat(path)), path)
        variables = loadmat(path, simplify_cells=True)
    else:
        require_extra("h5py", "files")
        import h5py

        with h5py.File(path) as file:
            variables = _Hdf5(file, path).value(file)
    lengths: dict[int, list[Column]] = defaultdict(list)
    unread = []
    for name, array in _leaves(variables, ""):
        if array is None or array.ndim > 2:
            unread.append(name)
        elif array.ndim == 1:
            lengths[len(array)].append(Column(name, array))
        elif array.ndim == 2:
            for index, cells in enumerate(array.T if len(array) >= array.shape[1] else array):
                lengths[len(cells)].append(Column(f"{name}.{index}", cells))
    tables = [Table(str(path), lengths[length]) for length in sorted(lengths, reverse=True)] or [Table(str(path), [])]
    if unread:
        tables[0].unread = (
            f"{', '.join(unread[:4])} could not be read; save tables, timeseries and other objects as a struct of real "
            "vectors"
        )
    return tables


def _leaves(node: Any, name: str) -> Iterator[tuple[str, Array | None]]:
    """Each array of real numbers by its dotted name, and None for what is neither that nor text."""
    if isinstance(node, matlab.mat_struct):
        node = {key: getattr(node, key) for key in node._fieldnames}
    if isinstance(node, matlab.MatlabOpaque | matlab.MatlabObject | matlab.MatlabFunction):
        yield "an object" if name == "None" else name, None
    elif isinstance(node, Mapping):
        for key, item in node.items():
            if not key.startswith("__"):
                yield from _leaves(item, f"{name}.{key}".lstrip("."))
    elif isinstance(node, list) or (isinstance(node, np.ndarray) and node.dtype == object):
        yield from _elements(list(np.atleast_1d(node) if isinstance(node, np.ndarray) else node), name)
    elif (array := np.squeeze(node)).dtype.kind in "fiub":
        if array.size:
            yield name, array
    elif array.dtype.kind not in "US":
        yield name, None


def _elements(items: list[Any], name: str) -> Iterator[tuple[str, Array | None]]:
    """Those of a struct array or a cell array. Where each holds one number, the numbers make a column."""
    scalars: dict[str, Array] = defaultdict(lambda: np.full(len(items), np.nan))
    for index, item in enumerate(items):
        for field, array in _leaves(item, ""):
            if array is not None and array.ndim == 0:
                scalars[field][index] = array
            else:
                yield f"{name}.{index}.{field}".strip("."), array
    yield from ((f"{name}.{field}".strip("."), values) for field, values in scalars.items())


class _Hdf5:
    """Unpacks a version 7.3 file into what SciPy gives for older ones, with None for what it cannot."""

    def __init__(self, file: Any, path: Path) -> None:
        self._file, self._path, self._cells = file, path, 0

    def value(self, node: Any) -> Any:
        """A group's or a dataset's content."""
        import h5py

        self._cells += _NODE_CELLS + (getattr(node, "size", 0) or 0)
        require_size(self._cells, self._path)
        kind = _class_of(node)
        if kind == "char" or node.attrs.get("MATLAB_empty"):
            return ""
        if kind not in (*_NUMERIC, "struct", "cell", "") or "MATLAB_sparse" in node.attrs:
            return None
        if isinstance(node, h5py.Group):
            keys = [key for key in node if key[0] != "#" and isinstance(node.get(key, getlink=True), h5py.HardLink)]
            fields = {key: self.value(node[key]) for key in keys}
            # A struct array keeps each field as bare references, one for each element. A cell array names its class.
            if kind == "struct" and keys and all(not _class_of(node[k]) and type(fields[k]) is list for k in keys):
                return _by_element(fields)
            return fields
        if node.external or node.is_virtual:
            return None
        array = np.squeeze(np.transpose(node[()]))  # HDF5 holds MATLAB's axes in reverse
        return self._followed(array.tolist()) if h5py.check_ref_dtype(node.dtype) else array

    def _followed(self, references: Any) -> Any:
        if isinstance(references, list):
            return list(map(self._followed, references))
        return self.value(self._file[references])


def _class_of(node: Any) -> str:
    kind = node.attrs.get("MATLAB_class", "")
    return str(kind.decode() if isinstance(kind, bytes) else kind)


def _by_element(fields: dict[str, Any]) -> Any:
    if not all(isinstance(values, list) for values in fields.values()):
        return fields
    return [_by_element(dict(zip(fields, values))) for values in zip(*fields.values())]
