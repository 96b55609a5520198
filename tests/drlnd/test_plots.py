import io
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from drlnd.showing.plots import plot_metrics, plot_scores, running_average
from drlnd.training.run import Run


def make_run(scores, label="run", target=30.0, solved_episode=None, metrics=None):
    return Run(
        Path(label),
        scores=list(scores),
        target=target,
        solved_episode=solved_episode,
        metrics=metrics or {},
    )


def legend_texts(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def test_the_average_covers_the_last_100_episodes():
    average = running_average(range(1, 151))
    assert average[[0, 2, 99, 100, 149]].tolist() == [1, 2, 50.5, 51.5, 100.5]


def test_the_average_is_solid_only_from_episode_100():
    figure = plot_scores(make_run(range(1, 151), solved_episode=120, target=70.5))
    scores, early, counted, solved, _, target = figure.axes[0].lines
    assert scores.get_xydata()[[0, -1]].tolist() == [[1, 1], [150, 150]]
    assert (early.get_linestyle(), early.get_xdata()[-1]) == (":", 100)
    assert (counted.get_linestyle(), counted.get_xydata()[0].tolist()) == ("-", [100, 50.5])
    assert solved.get_xydata().tolist() == [[120, 70.5]]
    assert list(target.get_ydata()) == [70.5, 70.5]
    assert {"run (solved at episode 120)", "target 70.5"} <= set(legend_texts(figure))


def test_the_legend_lists_the_solid_average_only_if_it_is_drawn():
    short, long = make_run(range(100)), make_run(range(101))
    figures = plot_scores(short), plot_scores(short, long), plot_scores(short, previous=long)
    listed = ["average of the last 100" in legend_texts(figure) for figure in figures]
    assert listed == [False, True, True]


def test_runs_differ_in_colour_and_the_previous_one_lies_behind():
    runs = [make_run([1], "a", None), make_run([2], "b", None)]
    figure = plot_scores(*runs, previous=make_run([3], "c", None))
    lines = figure.axes[0].lines
    assert len({line.get_color() for line in lines}) == 3
    assert max(line.zorder for line in lines[6:]) < min(line.zorder for line in lines[:6])
    assert legend_texts(figure)[-3:] == ["a", "b", "previous: c"]


def test_labels_stay_text():
    label = r"_cost $\broken{ $ <b>"
    run = make_run([1, 2], label, metrics={label: [1, 2]})
    scores, metrics = plot_scores(run), plot_metrics(run)
    for figure in (scores, metrics):
        figure.savefig(io.BytesIO())  # as mathematics, the label would raise here
    assert label in legend_texts(scores)
    assert metrics.axes[0].get_title() == label


@pytest.mark.parametrize("episodes", [0, 1, 50_000])
def test_runs_of_any_length_make_a_small_picture(episodes):
    scores = np.random.default_rng(0).normal(size=episodes)
    run = make_run(scores, metrics={"q_value": scores} if episodes else None)
    for figure in (plot_scores(run), plot_metrics(run)):
        data = figure._repr_png_()
        assert Image.open(io.BytesIO(data)).format == "PNG"
        assert len(data) < 400_000


def test_each_metric_has_a_panel_that_skips_episodes_without_a_value():
    metrics = {name: [math.nan, 4, math.nan, 2] for name in "abcd"}
    figure = plot_metrics(make_run(range(4), metrics=metrics))
    assert [axes.get_title() for axes in figure.axes] == list("abcd")
    assert figure.axes[3].lines[0].get_xydata().tolist() == [[2, 4], [4, 2]]


def test_a_notebook_shows_a_figure_once_with_or_without_pyplot():
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    cells = [
        "import pathlib, sys\n"
        "from drlnd.showing.plots import plot_scores\n"
        "from drlnd.training.run import Run\n"
        "assert not {'matplotlib', 'torch'} & set(sys.modules)\n"
        "import matplotlib\n"
        "style = dict(dict.items(matplotlib.rcParams))\n"
        "run = Run(pathlib.Path('a'), 2, scores=[1])\n"
        "plot_scores(run)",
        "display(plot_scores(run))\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "assert style == dict(dict.items(matplotlib.rcParams))",
        "import matplotlib.pyplot as plt\nplt.close(plt.figure())\nplot_scores(run)",
    ]
    notebook = NotebookClient(new_notebook(cells=[*map(new_code_cell, cells)])).execute()
    for cell in notebook.cells:
        shown = [set(output.data) for output in cell.outputs if "data" in output]
        assert shown == [{"image/png", "text/plain"}]


def test_the_legend_names_only_as_many_runs_as_can_be_told_apart():
    figure = plot_scores(*(make_run([1], f"run {number}") for number in range(1, 31)))
    assert legend_texts(figure)[-2:] == ["run 24", "and 6 more"]
    assert len(figure.axes[0].lines) == 3 * 30 + 1  # all are drawn, and the target
