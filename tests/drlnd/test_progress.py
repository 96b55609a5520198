import io
import math
import re
from base64 import b64decode
from contextlib import closing
from itertools import cycle
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import drlnd
from drlnd.showing import progress
from drlnd.showing.progress import Progress, forecast_solved_episode


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def play(monkeypatch):
    """Plays scores on a made-up clock, at 1000 steps an episode, and returns what stderr got."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "monotonic", lambda: clock.now)

    def play(scores, seconds_each, episodes, until=None, earlier=(), stream=Terminal):
        monkeypatch.setattr("sys.stderr", stderr := stream())
        run = SimpleNamespace(scores=list(earlier), target=until, diagnosis=[])
        with closing(Progress(run, episodes, until)) as shown:
            for score, seconds in zip(scores, cycle(np.ravel(seconds_each).tolist())):
                clock.now += seconds
                run.scores.append(score)
                shown.update(1000 * len(run.scores))
        return stderr.getvalue()

    return play


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([], None),
        ([39] * 10, 100),  # never before a full window
        ([39] * 250, 250),
        ([0] * 50 + [40] * 50, 125),  # 75 scores of 40 make an average of 30
        ([episode / 10 for episode in range(1, 41)], 350),  # the mean of 251..350 is 300.5
        ([10] * 200, None),
        ([20, 15, 10, 5], None),
        ([1, math.nan], None),
    ],
)
def test_the_forecast_follows_the_trend(scores, expected):
    assert forecast_solved_episode(scores, 30) == expected


def test_time_left_counts_to_the_solved_episode(play):
    shown = play([39] * 60, seconds_each=2, episodes=5000, until=30)
    assert "episode 60 | score 39.00 | average 39.00 | 500 steps/s | about 80 s left" in shown
    assert shown.endswith("500 steps/s | took 2 min\n")


def test_time_left_counts_to_the_last_episode_if_nothing_stops_the_run_sooner(play):
    assert "| about 30 min left" in play([39] * 10, 2, episodes=910)
    assert "| up to 30 min left" in play([1] * 10, 2, episodes=910, until=30)


def seconds_left(shown):
    found = re.findall(r"episode (\d+) [^\r]* about (\d+) s left", shown)
    return {int(episode): int(seconds) for episode, seconds in found}


def test_time_left_forgets_a_slow_start(play):
    shown = play([39] * 100, [0.5] * 6 + [1 / 32] * 94, episodes=100)
    assert seconds_left(shown) == {22: 3, 38: 2, 54: 2, 70: 1, 86: 1}


def test_a_slow_run_has_a_time_left_from_its_first_episode(play):
    assert seconds_left(play([1] * 2, seconds_each=10, episodes=10)) == {1: 90, 2: 80}


def test_time_left_is_steady_when_episodes_end_in_bursts(play):
    left = seconds_left(play([1] * 400, [2, 0, 0, 0, 1, 0, 0, 0], episodes=400))
    paces = [left[episode] / (400 - episode) for episode in range(141, 350, 4)]
    assert paces == pytest.approx([3 / 8] * len(paces), rel=0.25)


def test_one_stray_forecast_does_not_move_the_time_left(play):
    scores = [39] * 20 + [-200]
    assert forecast_solved_episode(scores, 30) is None
    assert seconds_left(play(scores, seconds_each=1, episodes=5000, until=30))[21] == 79


def test_a_resumed_run_takes_no_credit_for_earlier_work(play):
    shown = play([3] * 10, seconds_each=1, episodes=540, earlier=[1] * 500)
    assert "episode 510 | score 3.00 | average 1.20 | 1,000 steps/s | about 30 s left" in shown


def test_many_updates_redraw_rarely(play):
    assert play([1] * 10_000, seconds_each=0.001, episodes=10_000).count("episode") <= 22


def test_a_log_gets_a_few_plain_lines(play):
    shown = play([1] * 300, seconds_each=1, episodes=300, stream=io.StringIO)
    assert shown.isascii() and "\r" not in shown
    episodes = [line.split()[1] for line in shown.splitlines()]
    assert episodes == ["5", "15", "35", "75", "155", "300"]


def test_a_run_that_fails_still_gets_its_last_line(capsys, tmp_path):
    with pytest.raises(ZeroDivisionError):
        drlnd.train_preset("banana", out=tmp_path, callbacks=[lambda training: 1 / 0])
    assert re.match("episode 1 .* took", capsys.readouterr().err.splitlines()[-1])


def test_a_notebook_is_left_with_one_small_curve():
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    source = """
import contextlib, sys, types
from drlnd.showing.progress import Progress
run = types.SimpleNamespace(scores=[], target=0.5, diagnosis=[])
with contextlib.closing(Progress(run, 50_000, until=0.5)) as progress:
    for episode in range(1, 50_001):
        run.scores.append(episode / 50_000)
        progress.update(episode)
assert not {"matplotlib", "ipywidgets", "torch"} & set(sys.modules)
"""
    notebook = NotebookClient(new_notebook(cells=[new_code_cell(source)])).execute()
    (output,) = notebook.cells[0].outputs
    assert output.data["text/plain"].startswith("episode 50,000 | score 1.00 | average 1.00")
    svg = b64decode(re.search('base64,(.*?)"', output.data["text/html"])[1])
    assert len(svg) < 20_000
    scores, _ = ElementTree.fromstring(svg).findall("{*}polyline")
    points = scores.get("points").split()
    assert (points[0], points[-1]) == ("48.0,174.0", "468.0,14.0")  # from corner to corner
