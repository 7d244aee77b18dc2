import json

import pytest

from ankle_mpc_cli import app, main
from dynamics_models import load_model, read_trial
from dynamics_models.files import atomic
from dynamics_models.models.storage import SHIPPED


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, walk):
    monkeypatch.chdir(tmp_path)
    walk.record.save("walk.csv")
    return tmp_path


def run(capsys, line):
    status = main(line.split())
    return status, *capsys.readouterr()


def test_compare_prints_only_json_and_saves_a_figure(capsys, folder):
    status, out, _ = run(capsys, "compare --gait walk.csv --mass 85 --models gru analytical,ffn --json")
    controllers = json.loads(out)["controllers"]
    assert status == 0 and list(controllers)[3:] == ["pd-observer", "gru", "analytical", "ffn"]
    assert {"torque_rmse", "swing_angle_rmse", "current_rms", "fallback_share"} <= set(controllers["gru"])
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_collect_train_simulate(capsys):
    assert run(capsys, "collect --gait walk.csv --mass 85 --trials 6 --out logs")[0] == 0
    assert "fit to control" in run(capsys, "train logs --model ffn --epochs 2 --out wearer.model")[1]
    assert load_model("wearer.model").info.name == "ffn"
    status, out, _ = run(capsys, "simulate --controller wearer.model --duration 6 --max-current 5 --out run.csv")
    assert status == 0 and "wearer" in out
    assert abs(read_trial("run.csv")["motor_current"]).max() == 5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate --gait absent.csv --mass 80", "absent.csv: no such file"),
        ("simulate --gait walk.csv", "needs --mass"),
        ("simulate --gait walk.csv --mass 187", "check the mass"),
        ("simulate --gait narrow.csv --mass 85", "no column ankle_torque"),
        ("simulate --gait nan.csv --mass 85", "ankle_angle is missing or not finite at 2.000 s"),
        ("simulate --controller cut.model", "damaged"),
        ("simulate --controller lstm", "unknown model 'lstm'"),
        ("simulate --optimizer newton", "unknown optimizer 'newton'"),
        ("simulate --max-current -3", "max_current must be"),
        ("simulate --max-current lots", "--max-current"),
        ("simulate --duration 2.5", "first 3 s"),
        ("simulate --gait kept.csv --mass 85", "also an input"),
        ("train walk.csv", "no column motor_current"),
        ("collect", "give a new folder"),
    ],
)
def test_bad_input_gets_one_line_and_overwrites_nothing(capsys, folder, walk, line, cause):
    table = walk.record.to_dataframe()
    table.drop(columns="ankle_torque").to_csv("narrow.csv", index=False)
    table.loc[200, "ankle_angle"] = None
    table.to_csv("nan.csv", index=False)
    (folder / "cut.model").write_bytes((SHIPPED / "gru.model").read_bytes()[:999])
    (folder / "kept.csv").write_text("precious")
    status, out, err = run(capsys, f"{line} --out kept.csv")
    assert status != 0 and not out and len(err.splitlines()) == 1 and cause in err
    assert (folder / "kept.csv").read_text() == "precious"


def test_an_interrupt_leaves_no_half_written_file(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(KeyboardInterrupt), atomic("walk.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", [command.name or command.callback.__name__ for command in app.registered_commands])
def test_help_has_an_example(capsys, name):
    assert f"Example: ankle-mpc {name}" in run(capsys, f"{name} --help")[1]
