"""Searches in real worker processes."""

import json
import shlex
import signal

import pytest

import drlnd
from drlnd import front
from drlnd.command_line import main
from drlnd.studies.results import Outcome
from drlnd.studies.tuning.adviser import Adviser
from drlnd.studies.tuning.ranges import Range, read_ranges
from drlnd.studies.tuning.record import Trial, mean_score


def test_a_search_is_stopped_goes_on_and_ends_with_a_command_that_repeats_it(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    words = "tune reacher20 --lr-actor 1e-6 --range lr_actor 1e-3 4e-3 --choose n_step 2 3"
    words += " --update-every 10 --episodes 2 --seeds 0 --fresh-seeds 1000 --trials 4 --workers 1"

    def stop_at_the_second(tuning):
        if len(tuning.trials) == 2:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(front, "show_trial", stop_at_the_second)
        assert main([*words.split(), "--json"]) == 130
    stopped = json.loads(capsys.readouterr().out)
    assert len(stopped["trials"]) == 2 and stopped["rerun"] is None

    assert main([*words.split(), "--json"]) == 0
    shown = capsys.readouterr()
    result = json.loads(shown.out)
    first, *others = trials = result["trials"]
    assert trials[:2] == stopped["trials"] and "[2]" not in shown.err and "[4]" in shown.err
    assert len({str(trial["values"]) for trial in trials}) == 4 and first["values"] == {}
    best = max(others, key=lambda trial: trial["scores"])
    assert best["scores"] > first["scores"]
    assert f"--lr-actor={best['values']['lr_actor']}" in result["command"]

    assert (
        main([*shlex.split(result["command"])[1:], "--seed=1000", "--episodes=2", "--out=a"]) == 0
    )
    (rerun,) = tmp_path.glob("runs/reacher20-tuning/rerun-*")
    assert [run.scores for run in drlnd.load_study(rerun).outcomes.values()] == [
        drlnd.load_run("a").scores
    ]

    with pytest.raises(ValueError, match="holds a search with other"):
        drlnd.tune("reacher20", ["tau"], out=result["folder"], workers=1)


def test_a_poor_trial_is_pruned_also_by_trials_from_before_a_restart():
    ranges = {"tau": Range(low=0.01, high=1), "n_step": Range(low=1, high=5, whole=True)}
    earlier = [Trial(values={}, scores=[5, 5])]
    earlier += [Trial(values={"tau": f"0.{n}", "n_step": str(n)}, scores=[n, n]) for n in (1, 2, 3)]
    adviser = Adviser(ranges, earlier)
    assert adviser.is_hopeless(adviser.propose()[0], [2])
    assert not adviser.is_hopeless(adviser.propose()[0], [4])


def test_no_settings_are_proposed_twice():
    adviser = Adviser({"noise": Range(choices=["ou", None])}, [Trial(values={"noise": "ou"})])
    assert [adviser.propose()[1] for _ in range(2)] == [{}, {"noise": None}]
    assert adviser.propose() is None


def test_a_run_that_was_solved_early_counts_as_going_on():
    run = Outcome(status="finished", recipe={}, scores=[0] * 20 + [10] * 20)
    assert mean_score(run, 50) == 6


def test_the_usual_ranges_leave_out_what_is_fixed_or_idle():
    ranges = read_ranges(drlnd.find_preset("banana-noisy").config(), (), {}, ["gamma"])
    assert ranges.keys() == {"learning_rate", "tau", "n_step", "update_every"}
    assert ranges["n_step"].whole and ranges["tau"].by_ratios and not ranges["n_step"].by_ratios


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--range tua 0.1 0.2", "did you mean tau"),
        ("--range tau 0.2 0.1", "must rise"),
        ("--range tau 0.1", "needs two numbers"),
        ("--range batch_size", "needs two numbers"),
        ("--range gamma 0.9 1.5", "gamma cannot be"),
        ("--choose noise ou pink", "noise cannot be"),
        ("--range tau --choose tau 1", "both a range and choices"),
        ("--trials 1000000", "trials cannot be"),
        ("--seeds 1000", "must differ"),
    ],
)
def test_a_bad_search_is_refused_before_anything_is_written(
    words, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["tune", "reacher20", *words.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
