"""Loading a model, shipped or from a file."""

import struct
import zipfile
import zlib
from pathlib import Path

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, parse, read_bytes
from dynamics_models.models.analytical import AnalyticalModel
from dynamics_models.models.archive import unpack, unpack_arrays
from dynamics_models.models.consistency import check_learned, check_windowed
from dynamics_models.models.learned import NETWORKS, LearnedModel
from dynamics_models.models.manifest import FORMAT_VERSION, MANIFEST, Manifest, digest_of
from dynamics_models.models.model import Model
from dynamics_models.models.torque_network import MAX_BYTES, TorqueNetwork
from dynamics_models.models.windowed import WindowModel
from dynamics_models.plain_data import from_json

MODEL_NAMES = ("analytical", *NETWORKS)
SHIPPED = Path(__file__).parent.parent / "shipped"
_WEIGHTS_SLACK = 2**20  # bytes; weights may be twice their graph and this, since export folds some together
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, KeyError, ValueError, EOFError, RuntimeError, OverflowError)


def load_model(source: PathLike) -> Model:
    """Load a shipped model by name ("analytical", "ffn", "gru", "da-gru", "hybrid"), or a model file."""
    if isinstance(source, str) and source in MODEL_NAMES:
        source = SHIPPED / f"{source}.model"
    elif not Path(source).exists() and not Path(source).suffix:
        raise InputError(f"unknown model {str(source)!r}; choose from {', '.join(MODEL_NAMES)}, or give a file")
    content = read_bytes(source, MAX_BYTES)
    try:
        members = unpack(content, MAX_BYTES)
        manifest = _read_manifest(members.pop(MANIFEST), source)
        model = _build(manifest, members)
        if manifest.format_version > 1 and manifest.digest != digest_of(manifest, members):
            raise ValueError("its kind, signals, window, horizon, rate or network were changed after it was saved")
    except _DAMAGE as error:
        if isinstance(error, InputError) and str(error).startswith(str(source)):
            raise
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else error
        raise InputError(f"{source} is damaged, or is not a model file: {cause}") from None
    return model


def _read_manifest(content: bytes, source: PathLike) -> Manifest:
    data = from_json(content, f"{source}: {MANIFEST}")
    if (version := data["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{source} has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade"
        )
    return parse(Manifest, data, source)


def _build(manifest: Manifest, members: dict[str, bytes]) -> Model:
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
        raise ValueError(f"its {MANIFEST} does not describe its network")
    return AnalyticalModel(manifest.physics, manifest.info)
