"""Model files: a ZIP archive of JSON, an ONNX graph and plain arrays. Nothing in it is a pickle."""

import hashlib
import io
import json
import struct
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, Strict, atomic, parse, read_bytes
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.archive import unpack, unpack_arrays
from dynamics_models.models.consistency import check_learned, check_windowed
from dynamics_models.models.learned import NETWORKS, LearnedModel, NetworkSize
from dynamics_models.models.model import Model, ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.models.torque_network import MAX_BYTES, NetworkSpec, TorqueNetwork
from dynamics_models.models.windowed import WindowModel
from dynamics_models.plain_data import from_json

FORMAT_VERSION = 2  # each field that version 1 lacks has a default that means "absent"
MODEL_NAMES = ("analytical", *NETWORKS)
SHIPPED = Path(__file__).parent.parent / "shipped"
_MANIFEST = "model.json"
_WEIGHTS_SLACK = 2**20  # bytes; weights may be twice their graph and this, since export folds some together
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, KeyError, ValueError, EOFError, RuntimeError, OverflowError)


@dataclass(frozen=True)
class _Manifest(Strict):
    format_version: int
    info: ModelInfo
    physics: Physics
    size: NetworkSize | None = None
    spec: NetworkSpec | None = None
    trust: tuple[float, ...] | None = None
    digest: str = ""


def load_model(source: PathLike) -> Model:
    """Load a shipped model by name ("analytical", "ffn", "gru", "da-gru", "hybrid"), or a model file."""
    if isinstance(source, str) and source in MODEL_NAMES:
        source = SHIPPED / f"{source}.model"
    elif not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown model {str(source)!r}; choose from {', '.join(MODEL_NAMES)}, or give a file")
    content = read_bytes(source, MAX_BYTES)
    try:
        members = unpack(content, MAX_BYTES)
        manifest = _read_manifest(members.pop(_MANIFEST), source)
        model = _build(manifest, members)
        if manifest.format_version > 1 and manifest.digest != _digest(manifest, members):
            raise ValueError("its kind, signals, window, horizon, rate or network were changed after it was saved")
    except _DAMAGE as error:
        if isinstance(error, InputError) and str(error).startswith(str(source)):
            raise
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else error
        raise InputError(f"{source} is damaged, or is not a model file: {cause}") from None
    return model


def _read_manifest(content: bytes, source: PathLike) -> _Manifest:
    data = from_json(content, f"{source}: {_MANIFEST}")
    if (version := data["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{source} has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade"
        )
    return parse(_Manifest, data, source)


def _build(manifest: _Manifest, members: dict[str, bytes]) -> Model:
    if manifest.spec is not None:
        network = TorqueNetwork(members["graph.onnx"], manifest.spec)
        windowed = WindowModel(manifest.info, manifest.physics, network, manifest.trust)
        check_windowed(windowed)
        return windowed
    if manifest.size is not None:
        graph = members["graph.onnx"]
        weights = unpack_arrays(members["weights.npz"], min(2 * len(graph) + _WEIGHTS_SLACK, MAX_BYTES))
        learned = LearnedModel(manifest.info, manifest.physics, manifest.size, graph, weights)
        check_learned(learned)
        return learned
    if manifest.info.name in NETWORKS or "graph.onnx" in members:
        raise ValueError(f"its {_MANIFEST} does not describe its network")
    return AnalyticalModel(manifest.physics, manifest.info)


def _digest(manifest: _Manifest, members: dict[str, bytes]) -> str:
    """Ties the network to what it was trained to read. It finds edits and mix-ups; it is no signature."""
    info = manifest.info
    layout = [info.name, info.signals, int(info.window), int(info.horizon or 0), float(manifest.physics.rate)]
    inputs = manifest.spec.signals if manifest.spec else ()
    digest = hashlib.sha256(json.dumps([*layout, info.adaptive, inputs]).encode())
    for name in "graph.onnx", "weights.npz":
        digest.update(members.get(name, b""))
    return digest.hexdigest()


def save_model(model: Model, path: PathLike) -> None:
    """Write a model made by this library, whole or not at all."""
    members: dict[str, bytes] = {}
    manifest = _Manifest(FORMAT_VERSION, model.info, model.physics)
    if isinstance(model, LearnedModel):
        weights = io.BytesIO()
        arrays: dict[str, Any] = dict(model.weights)
        np.savez(weights, **arrays)
        members = {"graph.onnx": model.graph, "weights.npz": weights.getvalue()}
        manifest = _Manifest(FORMAT_VERSION, model.info, model.physics, model.size)
    elif isinstance(model, WindowModel):
        members = {"graph.onnx": model.network.graph}
        manifest = _Manifest(FORMAT_VERSION, model.info, model.physics, None, model.network.spec, model.trust)
    elif type(model) is not AnalyticalModel:
        raise InputError(f"a {type(model).__name__} is code, which a model file cannot hold")
    manifest = replace(manifest, digest=_digest(manifest, members))
    members[_MANIFEST] = json.dumps(asdict(manifest), allow_nan=False).encode()
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
