"""A study's grid, table, folder and figure, without training."""

import csv
import json
import math
import sys

import numpy as np
import pytest

import drlnd
from drlnd.command_line import main
from drlnd.command_line.options import read_lists
from drlnd.showing.plots import running_average
from drlnd.showing.study_plot import band
from drlnd.studies import grid, writing
from drlnd.studies.folders import claim
from drlnd.studies.intervals import estimate
from drlnd.studies.results import Outcome, Study

NAME = "=1+<b>$x^$"  # a formula to a spreadsheet, a tag to a browser, bad maths to matplotlib


@pytest.fixture
def study(tmp_path):
    """Base: solved at 30 and 50, and unsolved. tau: one solved, two diverged. name: one waits."""
    variants = [
        grid.Variant(key="a", values={"tau": "0.1", "name": "None"}, factor=None),
        grid.Variant(key="b", values={"tau": "-1e-05", "name": "None"}, factor="tau"),
        grid.Variant(key="c", values={"tau": "0.1", "name": NAME}, factor="name"),
    ]
    fields = {"preset": "banana", "changes": {}, "factors": ["tau", "name"], "seeds": [1, 2, 3]}
    study = Study(tmp_path, grid.Plan(**fields, one_at_a_time=True, variants=variants), {})
    writing.write_plan(study)
    runs = [
        [(30, 30, None), (50, 50, None), (60, None, None)],
        [(40, 40, None), (5, None, "A loss became nan"), (0, None, "A loss became nan")],
        [(25, None, None), (25, None, None)],
    ]
    for variant, endings in zip(variants, runs, strict=True):
        for seed, (episodes, solved, cause) in enumerate(endings, 1):
            outcome = Outcome(
                status="diverged" if cause else "finished",
                cause=cause,
                target=13,
                solved_episode=solved,
                recipe={"seed": seed},
                scores=list(range(1, episodes + 1)),
            )
            writing.write_run(study, variant, outcome)
    return drlnd.load_study(tmp_path)


def test_intervals_are_the_sign_tests():
    assert estimate([5, math.inf, 3]) == (5, 3, math.inf, 0.75)
    assert estimate([4]) == (4, 4, 4, 0)
    assert estimate(range(1, 11)) == (5.5, 2, 9, 1 - 2 * (1 + 10) / 1024)
    assert estimate(range(1, 101))[1:3] == (40, 61)  # as in the textbooks' tables


def test_the_table_drops_no_run(study):
    base, tau, name = study.rows
    assert base.episodes_to_solve[:3] == (50, 30, math.inf)
    assert base.final_score[:3] == (40.5, 20.5, 50.5)
    assert (tau.solved, tau.unsolved, tau.failed, tau.waiting) == (1, 0, 2, 0)
    assert tau.final_score[:3] == (-math.inf, -math.inf, 30.5)
    assert (name.unsolved, name.waiting, name.final_score.confidence) == (2, 1, 0.5)
    assert "50 (30 to unsolved)" in str(study) and "seed 3: A loss became nan" in str(study)
    assert json.dumps(tau.to_json(), allow_nan=False).count("null") == 4


def test_the_reports_are_tidy_and_text_stays_text(study):
    writing.write_tables(study)
    scores, table = (
        list(csv.reader((study.folder / name).read_text("utf-8").splitlines()))
        for name in ("scores.csv", "table.csv")
    )
    assert len(scores) == 1 + 140 + 45 + 50
    assert scores[0] == ["tau", "name", "seed", "episode", "score"]
    assert scores[-1] == ["0.1", f"'{NAME}", "2", "25", "25"]
    assert [line[1:3] for line in table[2:]] == [["-1e-05", "None"], ["0.1", f"'{NAME}"]]
    assert table[1][7:10] == ["50", "30", "unsolved"]
    assert "<b>" not in study._repr_html_() and "&lt;b&gt;" in study._repr_html_()


def test_curves_of_unequal_length():
    assert running_average(range(1, 31), 20)[[0, 3, 19, 29]].tolist() == [1, 2.5, 10.5, 20.5]
    curves = [np.array(curve, float) for curve in ([1], [2, 4], [9, 8, 7])]
    assert [line.tolist() for line in band(curves)] == [[1, 4, 7], [2, 6, 7], [9, 8, 7]]


def test_each_factor_has_a_panel_with_the_base_in_it(study):
    panels = drlnd.plot_study(study, study).axes
    stopped = "\nStopped, or still running, after 8 of 9 runs"
    titles = [f"banana: tau{stopped}", f"banana: name{stopped}"]
    assert [axes.get_title() for axes in panels] == titles * 2
    names = [[text.get_text() for text in axes.get_legend().get_texts()] for axes in panels[:2]]
    assert names == [["-1e-05, 2 of 3 failed", "0.1 (base)"], ["None (base)", NAME]]
    dashed = [line for line in panels[1].lines if line.get_linestyle() == "--"]
    assert [line.get_ydata()[-1] for line in dashed] == [20.5, 15.5]  # to each shortest run's end


def test_plot_draws_a_studys_folder(study, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert main(["plot", str(study.folder), "--out", str(study.folder / "mine.svg")]) == 0
    assert "banana: tau" in (study.folder / "mine.svg").read_text(encoding="utf-8")


def test_a_grid_is_every_combination_and_any_change_of_settings_is_another_run():
    vary = {"episodes": np.array([3, 4]), "view": [None, "reacher"]}
    points = grid.expand(drlnd.find_preset("reacher20"), vary, {"tau": 0.5}, False, 1)
    recipes = [point.recipe.model_dump(mode="json") for point in points]
    recipes.append(points[0].recipe.with_changes(tau=0.25).model_dump(mode="json"))
    variants = [grid.make_variant(None, recipe, list(vary), {}) for recipe in recipes]
    values = [" ".join(variant.values.values()) for variant in variants]
    assert values == ["3 None", "3 reacher", "4 None", "4 reacher", "3 None"]
    assert len({variant.key for variant in variants}) == 5


def test_command_line_values():
    words = "--tau 1 --vary value-min -1e3 -5 --vary=view None reacher --episodes 2"
    factors = {"value_min": ["-1e3", "-5"], "view": [None, "reacher"]}
    assert read_lists(words.split(), "--vary") == (factors, ["--tau", "1", "--episodes", "2"])
    assert grid.read_seeds("7-9,1,8") == [7, 8, 9, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": {"tau": "0.1"}}, "tau needs a list"),
        ({"vary": {"tau": []}}, "at least one value"),
        ({"vary": {"tau": [0.1]}, "tau": 0.2}, "both varied and fixed"),
        ({"vary": {"episodes": [0]}}, "episodes cannot be 0"),
        ({"vary": dict.fromkeys("abcdefghij", range(10**9))}, "limited to 10,000 runs"),
        ({"seeds": "0-2000000000"}, "limited to 10,000 runs"),
        ({"seeds": "5-3"}, "Seeds are written as"),
        ({"seeds": [-1]}, "seed cannot be -1"),
        ({"seeds": 3}, "seeds needs a list"),
        ({"seed": 3}, "give them as seeds"),
        ({"workers": 0}, "workers must be from 1"),
        ({"workers": 2, "scheduler": "127.0.0.1:1"}, "not both"),
    ],
)
def test_bad_requests_are_refused(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        drlnd.study("reacher20", out=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_folders_that_are_not_ours_or_are_in_use_are_refused(study):
    with claim(study.folder), pytest.raises(ValueError, match="Another process"):
        claim(study.folder).__enter__()
    with pytest.raises(ValueError, match="is not empty"):
        claim(study.folder / "outcomes")
    (study.folder / "outcomes" / "a-1.json").write_text("[]")
    with pytest.raises(ValueError, match=r"a-1\.json should hold one JSON object"):
        drlnd.load_study(study.folder)
    (study.folder / "study.json").write_text('{"version": 3}')
    with pytest.raises(ValueError, match="has version 3"):
        claim(study.folder)
