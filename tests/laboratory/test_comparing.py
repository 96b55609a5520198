import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import drlnd
from drlnd.command_line import main
from drlnd.settings import readable
from unityagents import UnityEnvironment
from unityagents.log import warn_once


def legend(figure):
    return [" ".join(text.get_text().split()) for text in figure.legends[-1].get_texts()]


def test_runs_are_listed_and_plotted_by_what_differs(train):
    train()
    train(batch_size=64)
    train(tau=0.05, lr_actor={0: 0.1, 500: 0.01})
    train(reset_parameters={"goal_size": 99})
    banana = train("banana")
    runs = drlnd.runs("reacher")
    assert legend(drlnd.plot_scores(*runs)) == [
        "reacher1-1: goal_size=5, batch_size=16, lr_actor=0.0025 to 0.0015 to 0.0004 to 0.0001 "
        "over 30,000 steps, tau=0.25",
        "reacher1-2: batch_size=64",
        "reacher1-3: lr_actor=0.1 to 0.01 over 500 steps, tau=0.05",
        "reacher1-4: goal_size=99 (with goal_size=99, not the standard task)",
    ]
    row = re.split(r"\s{2,}", repr(runs).splitlines()[4])
    assert row[:6] == ["reacher1-4", "goal_size=99", "1", "1", "-", "40.04"]
    assert legend(drlnd.plot_scores("reacher1-2", banana.folder)) == [
        "reacher1-2: ddpg_agent",
        "banana-1: dqn_agent",
    ]


def test_the_command_needs_no_torch_and_survives_a_damaged_run(train):
    train(out="runs/<b>$x$")
    train(tau=0.5)
    (train().folder / "scores.csv").write_text("episode;score\n1;2")
    program = "import sys, drlnd.command_line as it; it.main(); assert 'torch' not in sys.modules"
    text = subprocess.check_output([sys.executable, "-c", program, "runs"], text=True)
    assert "tau=0.5" in text and "Left out: Line 2 of" in text
    assert "&lt;b&gt;" in drlnd.runs()._repr_html_() and "<b>" not in drlnd.runs()._repr_html_()


def test_a_run_of_version_1_is_listed_beside_a_new_one(root, train, capsys):
    shutil.copytree(root / "tests/drlnd/fixtures/run-version-1", "runs/old")
    assert [run.label for run in drlnd.runs("Reacher")] == ["old"]
    train()
    assert main(["runs", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["runs"]
    assert [row["task"] for row in rows] == ["Reacher"] * 2
    assert not any("edit" in words for words in rows[1]["differs"])


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({0: 0.7, 2000: 0.3}, "0.7 to 0.3 over 2,000 steps"),
        ({"1200": 4.0, "5000": 16.0}, "4 to 16 from step 1,200 to 5,000"),
        ({5: 1}, "1"),
        ([64, 32], "64,32"),
    ],
)
def test_a_setting_in_words(value, words):
    assert readable(value) == words


def test_each_way_of_choosing_says_what_it_loaded(train, capsys):
    def chosen(*which):
        return drlnd.choose_run(*which).name, capsys.readouterr().out

    assert "no run with an episode yet. Loading the shipped" in chosen("latest", "Reacher")[1]
    runs = [train(seed=seed) for seed in range(3)]
    train(reset_parameters={"goal_size": 99})  # scores the most, but at another task
    train(steps=1)
    train("banana")
    best = max(runs, key=lambda run: run.average).label
    for which, name in [
        ("latest", "reacher1-4"),
        (" Mine", "reacher1-4"),
        ("best", best),
        ("reacher1-2", "reacher1-2"),
        ("runs/reacher1-1", "reacher1-1"),
        ("runs\\reacher1-1", "reacher1-1"),
        (runs[2], "reacher1-3"),
    ]:
        folder, said = chosen(which, "Reacher")
        assert folder == name and f"run, {name}." in said
    assert chosen()[0] == "banana-1"
    assert drlnd.choose_run("Shipped", "Banana") == drlnd.shipped("banana")
    assert "not yours" in capsys.readouterr().out
    drlnd.resume("runs/reacher1-1", episodes=2, progress=False)
    assert chosen("latest", "Reacher")[0] == "reacher1-1"


@pytest.mark.parametrize(
    ("which", "task", "message"),
    [
        ("bets", "Reacher", "no run called 'bets'; did you mean best"),
        ("runs/reacher1-9", "Reacher", "did you mean reacher1-1"),
        ("", "Reacher", "no run called ''"),
        ("banana-1", "Reacher", "is a run of Banana, not of Reacher"),
        ("latest", "Reachr", "no task called Reachr; did you mean Reacher"),
        ("best", None, "Banana and Reacher cannot be compared"),
        ("shipped:nobody", None, "No trained agent is called nobody"),
    ],
)
def test_an_unknown_choice_is_refused(which, task, message, train):
    train()
    train("banana")
    with pytest.raises(ValueError, match=message):
        drlnd.choose_run(which, task)


def test_an_unfinished_study_says_so_and_its_schedules_are_readable(root):
    study = drlnd.load_study(root / "notebooks/studies/prioritised.json")
    assert "Stopped" not in repr(study)
    study.outcomes.popitem()
    study = drlnd.load_study(study.save("study.json"))
    (axes,) = drlnd.plot_study(study).axes
    for text in repr(study), study._repr_html_(), axes.get_title():
        assert "Stopped, or still running, after 8 of 9 runs" in text
    assert axes.get_legend().get_texts()[0].get_text() == "0.1 to 1 over 180,000 steps"


def test_course_code_that_wants_to_watch_is_told_how_once(capsys):
    warn_once.cache_clear()
    with UnityEnvironment("sim:Banana") as env:
        drlnd.watch(env, "shipped:banana")
        env.reset()
        assert "no window" not in capsys.readouterr().err
        for _ in range(2):
            assert np.any(env.reset(train_mode=False)["BananaBrain"].vector_observations)
    assert capsys.readouterr().err.count("drlnd.watch(env, agent)") == 1
