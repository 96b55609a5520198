import json
import sys

import pytest
from PIL import Image

import drlnd
from drlnd.command_line import main
from drlnd.training.presets import PRESETS

QUICK = "--hidden-sizes 16 8 --batch-size=16 --update-every 0:50,500:100 --buffer-size 1e4"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, status=0):
        assert main(line.split()) == status
        output = capsys.readouterr()
        return json.loads(output.out) if "--json" in line else output

    return run


def test_train_resume_evaluate_plot_and_watch(command, tmp_path):
    trained = command(f"train reacher1 --episodes 1 --seed 3 --view None {QUICK} --json")
    assert (trained["episodes"], trained["solved_episode"], trained["view"]) == (1, None, None)
    folder = trained["folder"]
    settings = json.loads((tmp_path / folder / "config.json").read_text())["settings"]
    assert (settings["hidden_sizes"], settings["update_every"]) == ([16, 8], {"0": 50, "500": 100})
    assert command(f"resume {folder} --episodes 2 --json")["episodes"] == 2
    evaluation = command(f"evaluate {folder} --env sim:Reacher20 --episodes 2 --seed 1 --json")
    assert evaluation["mean"] == drlnd.evaluate("sim:Reacher20", folder, 2, seed=1).mean
    assert [command(f"plot {folder} --json")["out"] for _ in "12"] == ["scores.png", "scores-2.png"]
    command(f"watch {folder} --out arm.gif")
    with Image.open(tmp_path / "arm.gif") as animation:
        assert animation.n_frames > 100


def test_a_config_as_notepad_saves_it_gives_the_same_run(command, tmp_path):
    first = command(f"train reacher20 --episodes 1 {QUICK} --out first --json")
    fields = json.loads((tmp_path / "first" / "config.json").read_text())
    text = json.dumps(fields, indent=4, sort_keys=True).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "mine.json").write_bytes(text.encode(encoding))
        assert command("train --config mine.json --json")["average"] == first["average"]
    assert command("train --seed 1 --config mine.json --json")["average"] != first["average"]
    for known, unknown in (("gamma", "gama"), ("seed", "sed")):
        (tmp_path / "mine.json").write_text(text.replace(f'"{known}"', f'"{unknown}"'))
        assert f"no setting called {unknown}" in command("train --config mine.json", 1).err


def test_a_students_own_agent_plugs_in_but_is_not_imported_to_evaluate(command, tmp_path):
    (tmp_path / "own_agent.py").write_text("import ddpg_agent\nclass Agent(ddpg_agent.Agent): ...")
    command(f"train reacher1 --agent own_agent:Agent --episodes 1 {QUICK} --out own")
    del sys.modules["own_agent"]
    assert command("evaluate own --episodes 1 --json")["episodes"] == 1
    assert "own_agent" not in sys.modules


def test_every_preset_is_listed_and_has_valid_settings(command, capsys):
    assert command("presets --json").keys() == PRESETS.keys()
    for name in PRESETS:
        with pytest.raises(SystemExit):
            main(["train", name, "--help"])
        assert "--gamma" in capsys.readouterr().out
