"""Model files: a ZIP archive of JSON, an ONNX graph and plain arrays. Nothing in it is a pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, Strict, atomic, existing_file, parse
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.learned import NETWORKS, LearnedModel, NetworkSize
from dynamics_models.models.model import Model, ModelInfo
from dynamics_models.models.physics import Physics
from dynamics_models.models.torque_network import MAX_BYTES, NetworkSpec, TorqueNetwork
from dynamics_models.models.windowed import WindowModel

FORMAT_VERSION = 1
MODEL_NAMES = ("analytical", *NETWORKS)
SHIPPED = Path(__file__).parent.parent / "shipped"


@dataclass(frozen=True)
class _Manifest(Strict):
    format_version: int
    info: ModelInfo
    physics: Physics
    size: NetworkSize | None = None
    spec: NetworkSpec | None = None
    trust: tuple[float, ...] | None = None


def load_model(source: PathLike) -> Model:
    """Load a shipped model by name ("analytical", "ffn", "gru", "da-gru", "hybrid"), or a model file."""
    if isinstance(source, str) and source in MODEL_NAMES:
        source = SHIPPED / f"{source}.model"
    elif not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown model {str(source)!r}; choose from {', '.join(MODEL_NAMES)}, or give a file")
    try:
        with zipfile.ZipFile(existing_file(source)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{source} unpacks to more than the limit of {MAX_BYTES // 2**20} MiB")
            return _read(archive, source)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, NotImplementedError) as error:
        raise InputError(f"{source} is damaged, or is not a model file ({error})") from None


def _read(archive: zipfile.ZipFile, source: PathLike) -> Model:
    data = json.loads(archive.read("model.json"))
    if (version := dict(data)["format_version"]) != FORMAT_VERSION:
        raise InputError(f"{source} has format version {version}, and this release reads {FORMAT_VERSION}; upgrade")
    manifest = parse(_Manifest, data, source)
    if manifest.spec is not None:
        network = TorqueNetwork(archive.read("graph.onnx"), manifest.spec)
        return WindowModel(manifest.info, manifest.physics, network, manifest.trust)
    if manifest.size is None:
        return AnalyticalModel(manifest.physics, manifest.info)
    weights = dict(np.load(io.BytesIO(archive.read("weights.npz")), allow_pickle=False))
    return LearnedModel(manifest.info, manifest.physics, manifest.size, archive.read("graph.onnx"), weights)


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
    members["model.json"] = json.dumps(asdict(manifest), allow_nan=False).encode()
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
