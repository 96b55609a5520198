"""The code of docs/extending.md, taken from the page and run."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import drlnd
from drlnd.command_line import main

RANDOM_CARTPOLE = 22  # the mean score of random choices


@pytest.fixture
def page(root, tmp_path, monkeypatch):
    """Saves the blocks that begin with a file's name, and finds any other by a piece of it."""
    text = (root / "docs" / "extending.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for block in blocks:
        if name := re.match(r"# (\S+\.py)\n", block):
            Path(name[1]).write_text(block, encoding="utf-8")
    yield lambda piece: next(block for block in blocks if piece in block)
    gymnasium.registry.pop("Chase-v0", None)
    for module in ("chase", "chase_view", "my_agent", "my_presets", "reinforce_agent"):
        sys.modules.pop(module, None)


def run_of(code):
    names = {}
    exec(code, names)
    return names["run"]


def has_learnt_cartpole(run):
    return np.mean(run.scores[-20:]) > 3 * RANDOM_CARTPOLE


def test_the_agent_learns_from_python_and_as_a_preset(page, capsys):
    run = run_of(page("from reinforce_agent import"))
    assert has_learnt_cartpole(run)
    assert float(re.search(r"Mean score (\S+)", capsys.readouterr().out)[1]) > 3 * RANDOM_CARTPOLE
    assert list(run.metrics) == ["loss"]

    assert main([*page("train my_presets").split()[1:], "--episodes", "20"]) == 0
    assert drlnd.load_run("runs/named").scores == run.scores[:20]


def test_the_agent_learns_by_the_command_and_its_recipe_trains_again(page):
    subprocess.run([sys.executable, "-m", *page("--agent").split()], check=True, timeout=300)
    first = drlnd.load_run("runs/reinforce")
    assert has_learnt_cartpole(first)

    assert main([*page("--config").split()[1:], "--episodes", "20"]) == 0
    again = drlnd.load_run("runs/again")
    assert again.metrics.keys() == {"loss"}
    assert again.scores != first.scores[:20]


def test_the_agent_resumes_exactly_on_a_simulator(page):
    options = {"agent": "reinforce_agent:Agent", "progress": False}
    whole = drlnd.train_preset("banana", steps=700, **options)
    part = drlnd.train_preset("banana", steps=450, **options)  # in the middle of an episode
    resumed = drlnd.resume(part.folder, steps=700, progress=False)
    assert resumed.metrics == whole.metrics
    assert resumed.agent.episodes == whole.agent.episodes


def test_another_agent_leaves_out_the_presets_settings_but_not_the_users(page):
    recipe = drlnd.find_preset("cartpole-ppo").with_changes(agent="reinforce_agent:Agent")
    assert recipe.settings.keys() == {"gamma", "learning_rate"}
    with pytest.raises(ValueError, match="no setting called minibatch_size"):
        drlnd.train_preset("cartpole-ppo", agent="reinforce_agent:Agent", minibatch_size=64)


def test_the_task_is_solved_without_its_view_and_with_it(page):
    assert run_of(page("# registers")).solved_episode
    run = run_of(page("chase_view:VIEW"))
    assert run.solved_episode
    evaluation = drlnd.evaluate("gym:Chase-v0", run.folder)
    assert evaluation.view == "chase_view:VIEW"
    assert evaluation.mean > 20


def test_an_agent_from_the_course_trains_and_is_evaluated(page, root, capsys):
    source = (root / "tests/course_agents.py").read_text(encoding="utf-8")
    Path("my_agent.py").write_text(f"{source}\nAgent = DQN\n", encoding="utf-8")
    assert run_of(page("from my_agent import")).metrics["epsilon"] == [1, 0.995]
    assert "Mean score" in capsys.readouterr().out


def test_the_callbacks_evaluate_and_stop(page):
    run = run_of(page("stop_at_ten"))
    assert max(run.scores[:-1]) < 10 <= run.scores[-1]
    assert np.isnan(run.metrics["evaluation"][:2]).tolist() == [True, False]
