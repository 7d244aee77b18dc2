import json

import pytest

from ankle_mpc_cli import app, main
from dynamics_models import load_model, read_trial
from dynamics_models.files import atomic
from dynamics_models.models.storage import SHIPPED
from simulation import collect_on_bench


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
    assert status == 0 and list(controllers)[3:] == ["pd-observer", "iterative-learning", "gru", "analytical", "ffn"]
    assert {"torque_rmse", "swing_angle_rmse", "current_rms", "fallback_share"} <= set(controllers["gru"])
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_collect_train_simulate(capsys):
    assert run(capsys, "collect --gait walk.csv --mass 85 --trials 3 --out logs")[0] == 0
    printed = run(capsys, "train logs --model ffn --epochs 2 --out wearer.model")[1]
    assert "fit to control" in printed and str(load_model("wearer.model").info.report) in printed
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
        ("simulate --leg wooden", "unknown leg 'wooden'"),
        ("simulate --max-current -3", "max_current must be"),
        ("simulate --max-current lots", "--max-current"),
        ("simulate --duration 2.5", "first 3 s"),
        ("simulate --gait kept.csv --mass 85", "also an input"),
        ("train walk.csv", "no column motor_current"),
        ("collect", "give a new folder"),
        ("simulate --controller pd-observer --optimizer mppi", "optimizer would not be used"),
        ("simulate --mass 60", "--mass would not be used"),
        ("simulate --gait walk.csv --mass 85 --speed 1.2", "--speed would not be used"),
        ("collect --gait walk.csv --mass 85 --duration 5", "--duration would not be used"),
        ("train walk.csv --from gru --model ffn", "--from names a gru"),
        ("train walk.csv --from gru --horizon 5", "--horizon would not be used"),
        ("train walk.csv --from gru --rate 50", "cannot change"),
        ("train walk.csv --model analytical --epochs 5", "--epochs would not be used"),
        ("train walk.csv --spec net.toml", "--spec would not be used"),
        ("train walk.csv --network net.onnx --from gru", "--from would not be used"),
        ("train walk.csv --network net.onnx --model gru", "--model would not be used"),
        ("tune walk.csv --gait walk.csv", "--gait would not be used"),
        ("tune walk.csv --objective closed-loop --lead 5", "lead would not be used"),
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


@pytest.mark.parametrize(
    "line",
    [
        "compare --seeds 3",
        "compare --train-mass 70",
        "compare --suite --speed 1",
        "compare --suite --leg ideal",
        "evaluate --model gru --epochs 3",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(capsys, line):
    status, _, err = run(capsys, line)
    assert status == 2 and f"{line.split()[-2]} would not be used" in err


def test_settings_hold_unless_an_option_overrules_them(capsys, folder, logs):
    logs[0].rows(0, 1200).save("log.csv")
    (folder / "settings.json").write_text('{"horizon": 4}')
    line = "train log.csv --model analytical --settings settings.json --out wearer.model --json"
    assert json.loads(run(capsys, line)[1])["report"]["horizon"] == pytest.approx(0.04)
    assert json.loads(run(capsys, f"{line} --horizon 10")[1])["report"]["horizon"] == pytest.approx(0.1)


def test_a_bench_model_names_no_wearer(capsys):
    collect_on_bench(12.0).save("bench.csv")
    line = "train bench.csv --model analytical --out bench.model"
    printed = run(capsys, line)[1]
    assert "fit to control" in printed and "wearer" not in printed and "kg" not in printed
    assert json.loads(run(capsys, f"{line} --json")[1])["mass"] is None


@pytest.fixture
def lab(folder, logs, shipped):
    """A folder with one of each kind of input, and links to a log."""
    (folder / "logs").mkdir()
    for name in "logs/a.csv", "tare.csv", "walk.png":
        logs[0].rows(0, 1200).save(name)
    shipped("gru").save("old.model")
    (folder / "map.toml").write_text('[columns]\nankle_torque = { column = "ankle_torque", tare = "tare.csv" }')
    (folder / "device.toml").write_text("efficiency = 0.7")
    (folder / "settings.json").write_text("{}")
    (folder / "search.db").touch()
    (folder / "soft.png").symlink_to("logs/a.csv")
    (folder / "hard.png").hardlink_to("logs/a.csv")
    (folder / "alias").symlink_to("logs")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "train logs --out logs/a.csv",
        "train alias --out logs/../logs/a.csv",
        "train logs --out soft.png",
        "train logs --out hard.png",
        "train logs --from old.model --out old.model",
        "train logs --settings settings.json --out settings.json",
        "train logs --device device.toml --out device.toml",
        "import walk.csv --map map.toml --out tare.csv",
        "import walk.csv --map map.toml --out map.toml",
        "import walk.png --out walk.txt",
        "import walk.csv --out new.png",
        "simulate --controller old.model --out old.model",
        "simulate --reference walk.csv --mass 85 --out walk.csv",
        "compare --gait walk.png --mass 85 --figure walk.png",
        "compare --train-gait built-in --models gru old.model --report old.model",
        "compare --suite --device device.toml --report device.toml",
        "evaluate logs --figure hard.png",
        "evaluate --device walk.png --figure walk.png",
        "tune logs --out logs/a.csv",
        "tune logs --storage sqlite:///search.db --out search.db",
        "tune logs --storage sqlite:///file:search.db?uri=true --out search.db",
        "tune logs --storage sqlite:///logs/a.csv",
        "tune logs --out tuning.db",
    ],
)
def test_no_command_overwrites_what_it_reads(capsys, lab, line):
    def contents():
        return {path: path.read_bytes() for path in lab.rglob("*") if path.is_file()}

    before = contents()
    status, out, err = run(capsys, line)
    assert status == 2 and not out and contents() == before
    assert len(err.splitlines()) == 1, "a line of progress means that work began"
    assert "is also an input" in err or "are one file" in err


def test_an_earlier_commands_input_may_be_replaced(capsys, folder):
    assert run(capsys, "import walk.csv --out copy.csv")[0] == 0
    assert run(capsys, "import copy.csv --out walk.csv")[0] == 0


def test_an_interrupt_leaves_no_half_written_file(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(KeyboardInterrupt), atomic("walk.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", [command.name or command.callback.__name__ for command in app.registered_commands])
def test_help_has_an_example(capsys, name):
    assert f"Example: ankle-mpc {name}" in run(capsys, f"{name} --help")[1]
