"""The model file: a ZIP archive of JSON, an ONNX graph and plain arrays. Nothing in it is a pickle."""

import hashlib
import json
import zipfile
from dataclasses import asdict, dataclass, replace
from typing import Any

from dynamics_models.files import PathLike, Strict, atomic
from dynamics_models.models.info import ModelInfo, NetworkSize
from dynamics_models.models.network_spec import NetworkSpec
from dynamics_models.models.physics import Physics

FORMAT_VERSION = 2  # each field that version 1 lacks has a default that means "absent"
MANIFEST = "model.json"


@dataclass(frozen=True)
class Manifest(Strict):
    """A learned model has a `size`, and a network of the user's a `spec`."""

    format_version: int
    info: ModelInfo
    physics: Physics
    size: NetworkSize | None = None
    spec: NetworkSpec | None = None
    trust: tuple[float, ...] | None = None
    digest: str = ""

    @classmethod
    def of(cls, info: ModelInfo, physics: Physics, **network: Any) -> Manifest:
        """In today's format, and as yet with no digest."""
        return cls(FORMAT_VERSION, info, physics, **network)


def digest_of(manifest: Manifest, members: dict[str, bytes]) -> str:
    """Ties the network to what it was trained to read. It finds edits and mix-ups; it is no signature."""
    info = manifest.info
    layout = [info.name, info.signals, int(info.window), int(info.horizon or 0), float(manifest.physics.rate)]
    inputs = manifest.spec.signals if manifest.spec else ()
    digest = hashlib.sha256(json.dumps([*layout, info.adaptive, inputs]).encode())
    for name in "graph.onnx", "weights.npz":
        digest.update(members.get(name, b""))
    return digest.hexdigest()


def write_archive(path: PathLike, manifest: Manifest, members: dict[str, bytes]) -> None:
    """Whole or not at all."""
    described = json.dumps(asdict(replace(manifest, digest=digest_of(manifest, members))), allow_nan=False)
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in (members | {MANIFEST: described.encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
