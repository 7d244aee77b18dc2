"""Model and settings files: old ones open, inconsistent ones do not, and none can exhaust memory."""

import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from dynamics_models import InputError, load_model, train
from dynamics_models.models.storage import SHIPPED
from simulation import simulate
from tests.conftest import QUICK

MIB = 2**20
VERSION_1 = Path(__file__).parent / "data" / "version_1"  # the models that release 0.1.0 shipped
FILES = {1: VERSION_1 / "ffn.model", 2: SHIPPED / "gru.model"}


def members_of(version):
    """The members of a network's file in that version of the format, with the manifest parsed."""
    with zipfile.ZipFile(FILES[version]) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.loads(members["model.json"])
    assert members["model.json"]["format_version"] == version
    return members


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in members.items():
            archive.writestr(name, json.dumps(member) if isinstance(member, dict) else member)
    return content.getvalue()


def loaded(members, folder):
    (folder / "edited.model").write_bytes(zipped(members))
    return load_model(folder / "edited.model")


@pytest.mark.parametrize("name", ["analytical", "ffn", "hybrid"])
def test_a_version_1_file_tracks_and_can_be_saved_again(walk, tmp_path, name):
    old = load_model(VERSION_1 / f"{name}.model")
    assert old.info.report is None and not old.info.adaptive
    scores = simulate(old, walk).scores
    assert scores.torque_rmse < 0.026 and scores.fallback_share == 0  # Nm/kg; 0.018 to 0.021 under release 0.1.0
    old.save(tmp_path / "again.model")
    again = load_model(tmp_path / "again.model")
    assert (again.info, again.physics) == (old.info, old.physics)


def test_a_changed_adaptive_flag_is_refused(tmp_path):
    with zipfile.ZipFile(SHIPPED / "analytical.model") as archive:
        manifest = json.loads(archive.read("model.json"))
    manifest["info"]["adaptive"] = False
    with pytest.raises(InputError, match="changed after it was saved"):
        loaded({"model.json": manifest}, tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_fine_tuned_on_other_ranges_opens(logs, tmp_path, version):
    stooped = logs[0].with_signals(hip_angle=0.2 * logs[0]["hip_angle"] + 0.6).rows(0, 1500)
    model = train(stooped, load_model(FILES[version]), settings=QUICK)
    model.save(tmp_path / "tuned.model")
    assert model.info.adaptive and load_model(tmp_path / "tuned.model").info.ranges == model.info.ranges


@pytest.mark.parametrize("version", [1, 2])
def test_any_two_signals_swapped_are_refused(tmp_path, version):
    members = members_of(version)
    trained = members["model.json"]["info"]["signals"]
    for first, second in zip(*np.triu_indices(len(trained), 1)):
        signals = members["model.json"]["info"]["signals"] = list(trained)
        signals[first], signals[second] = signals[second], signals[first]
        with pytest.raises(InputError, match="in their order"):
            loaded(members, tmp_path)


@pytest.mark.parametrize(
    ("version", "order"), [(1, (0, 2, 1, 3, 4)), (1, (0, 1, 4, 3, 2)), (1, (1, 0, 2, 3, 4)), (2, (0, 2, 1))]
)
def test_signals_reordered_along_with_their_ranges_are_refused(tmp_path, version, order):
    members = members_of(version)
    info = members["model.json"]["info"]
    info["signals"] = [info["signals"][index] for index in order]
    info["ranges"] = {name: info["ranges"][name] for name in info["signals"]}
    with pytest.raises(InputError, match="signals"):
        loaded(members, tmp_path)


def test_a_manifest_with_its_keys_sorted_opens(shipped, tmp_path):
    members = members_of(2)
    members["model.json"] = json.dumps(members["model.json"], sort_keys=True, indent=2)
    assert loaded(members, tmp_path).info == shipped("gru").info


@pytest.mark.parametrize("change", [{"window": 7}, {"horizon": 9}, {"name": "hybrid"}, {"memory": 20}], ids=str)
def test_a_description_of_another_network_is_refused(tmp_path, change):
    members = members_of(1)
    members["model.json"]["info"] |= change
    with pytest.raises(InputError, match="its graph does not have"):
        loaded(members, tmp_path)


def test_a_part_of_another_network_or_none_is_refused(shipped, tmp_path):
    members = members_of(1)
    weights = dict(np.load(io.BytesIO(members["weights.npz"])))
    np.savez(other := io.BytesIO(), **weights | {"feature_gain": 2 * weights["feature_gain"]})
    with pytest.raises(InputError, match="different networks"):
        loaded(members | {"weights.npz": other.getvalue()}, tmp_path)
    with pytest.raises(InputError, match="changed after it was saved"):  # these two share their scaling
        loaded(members_of(2) | {"graph.onnx": shipped("ffn").graph}, tmp_path)
    members["model.json"]["size"] = None
    with pytest.raises(InputError, match="does not describe its network"):
        loaded(members, tmp_path)


def zeros_archive(name, size, header=b""):
    with (
        zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        member.write(header)
        for _ in range(size // MIB):
            member.write(bytes(MIB))
    return content.getvalue()


def npy_header(count):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": (count,)}
    )
    return header.getvalue()


def understated(archive):
    """A one-member archive whose directory claims that the member is small."""
    content = bytearray(archive)
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 1000)
    return bytes(content)


UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
from ankle_mpc_cli.options import settings_of
from dynamics_models import Device, InputError, load_model

load_model("gru")
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100 * 2**20,) * 2)
readers = {".model": load_model, ".json": settings_of, ".toml": Device.from_toml}
messages = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        readers[path.suffix](path)
    except InputError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set as Linux takes it")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    members = members_of(2)
    nested = zeros_archive("big.npy", 200 * MIB, npy_header(50 * MIB))
    texts = {
        "null": ("null", "keys with values"),
        "list": ("[1, 2]", "keys with values"),
        "deep": ("[" * 200_000, "levels deep"),
        "closed": ('{"size":' * 300 + "1" + "}" * 300, "levels deep"),
        "digits": ('{"seed": ' + "9" * 100_000 + "}", "is not JSON"),
        "long": ("[" + "[]," * MIB + "[]]", "limit of 1 MiB"),
    }
    bombs = {
        "nested.model": (zipped(members | {"weights.npz": nested}), "more than the limit"),
        "understated.model": (understated(nested), "damaged"),
        "understated-inside.model": (zipped(members | {"weights.npz": understated(nested)}), "damaged"),
        "shape.model": (
            zipped(members | {"weights.npz": zipped({"big.npy": npy_header(2**40)})}),
            "declares the shape",
        ),
        "bzip.model": (zipped(members, zipfile.ZIP_BZIP2), "another method"),
        "crowd.model": (zipped({str(number): "" for number in range(2000)}), "members"),
        "deep.toml": (b"name = " + b"[" * 200_000, "levels deep"),
        "dotted.toml": (b"a." * 100_000 + b"a = 1", "levels deep"),
        "quoted.toml": (b'"=".' * 100_000 + b"a = 1", "levels deep"),
        "long.toml": (b"#" * 2 * MIB, "limit of 1 MiB"),
    }
    for name, (text, cause) in texts.items():
        bombs[f"{name}.model"] = zipped(members | {"model.json": text}), cause
        bombs[f"{name}.json"] = text.encode(), cause
    (folder := tmp_path / "bombs").mkdir()
    for name, (content, _) in bombs.items():
        (folder / name).write_bytes(content)
    child = subprocess.run([sys.executable, "-c", UNDER_A_CAP, folder], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    messages = json.loads(child.stdout)
    for name, (_, cause) in bombs.items():
        assert name in messages[name] and cause in messages[name]
