"""The learning curves and metrics of runs."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from os import PathLike

import numpy as np
lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from drlnd.showing.figures import (
    COLOURS,
    DARK,
    FAINT,
    add_legend,
    finish_axes,
    new_figure,
    set_title,
)
from drlnd.tasks.task import WINDOW
from drlnd.training.choosing import find_run
from drlnd.training.differences import differences
from drlnd.training.run import Run

LINE_STYLES = ("-", "--", "-.")  # for when the colours run out
MOST_NAMED = len(COLOURS) * len(LINE_STYLES)  # further runs look like earlier ones
MOST_DIFFERENCES = 6  # in a label


def running_average(scores: Sequence[float] | np.ndarray, window: int = WINDOW) -> np.ndarray:
    """At each episode, the mean of the last `window` scores, or of all so far if they are fewer."""
    totals = np.convolve(scores, np.ones(window))[: len(scores)] if len(scores) else np.zeros(0)
    return totals / np.minimum(np.arange(1, len(scores) + 1), window)


def plot_scores(*runs: Run | str | PathLike, previous: Run | None = None) -> Figure:
    """Each run's scores and 100-episode average against the target, with `previous` behind.

    A run may be given by its name or folder. The legend says how the runs differ.
    """
    return draw_scores([find_run(run) for run in runs], previous)


def draw_scores(runs: list[Run], previous: Run | None = None, width: float = 8) -> Figure:
    """`width` is in inches. The lettering keeps its size."""
    everyone = [*runs, previous] if previous else runs
    descriptions = map(_describe, everyone, differences(everyone), strict=True)
    labels = [textwrap.fill(words, round(12.5 * width)) for words in descriptions]
    lines = sum(label.count("\n") + 1 for label in labels[: MOST_NAMED + 1])
    figure = new_figure(width, 2.2 + width / 4 + 0.2 * lines)
    axes = figure.subplots()
    axes.set_ylabel("Score")

    names: dict[Artist, str] = {}
    for index, run in enumerate(runs):
        lap, position = divmod(index, len(COLOURS))
        colour, style = COLOURS[position], LINE_STYLES[lap % len(LINE_STYLES)]
        line = _draw_run(axes, run, colour, style, layer=3)
        if index < MOST_NAMED:
            names[line] = labels[index]
    if len(runs) > MOST_NAMED:
        names[Line2D([], [], linestyle="")] = f"and {len(runs) - MOST_NAMED:,} more"
    if previous is not None:
        names[_draw_run(axes, previous, FAINT, "-", layer=2)] = f"previous: {labels[-1]}"

    sample = partial(Line2D, [], [], color=DARK)
    key: dict[Artist, str] = {sample(linewidth=0.8, alpha=0.5): "score of each episode"}
    # The solid line begins at the first full window, and one point alone draws nothing.
    if any(len(run.scores) > WINDOW for run in everyone):
        key[sample(linewidth=2)] = f"average of the last {WINDOW}"
    key[sample(linestyle=":")] = f"average so far (counts from episode {WINDOW})"
    for target in sorted({run.target for run in runs if run.target is not None}):
        key[axes.axhline(target, color=DARK, linestyle="--", linewidth=1)] = f"target {target:g}"

    finish_axes(axes)
    add_legend(figure, key, loc="outside upper center", ncols=int(width // 2))
    if names:
        add_legend(figure, names, loc="outside lower center")
    return figure


def plot_metrics(run: Run) -> Figure:
    """One small panel for each of the losses and values that the agent reported."""
    columns = min(max(len(run.metrics), 1), 3)
    rows = max(math.ceil(len(run.metrics) / columns), 1)
    figure = new_figure(3 * columns, 2.5 * rows)
    if not run.metrics:
        figure.text(0.5, 0.5, "This run has no metrics.", ha="center")
    for index, (name, metric) in enumerate(run.metrics.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        values = np.asarray(metric, dtype=float)
        # Joined across the episodes without an update, since a point between gaps draws nothing.
        known = np.flatnonzero(np.isfinite(values))
        marker = "." if len(known) == 1 else ""
        axes.plot(known + 1, values[known], color=COLOURS[0], linewidth=1.2, marker=marker)
        set_title(axes, name)
        finish_axes(axes, ticks=4)
    return figure


def _draw_run(axes: Axes, run: Run, colour: str, style: str, layer: int) -> Artist:
    """Draws one run, and returns the line that stands for it in the legend."""
    scores = np.asarray(run.scores, dtype=float)
    episodes, average = np.arange(1, len(scores) + 1), running_average(scores)
    plot = partial(axes.plot, color=colour, zorder=layer + 0.5)
    if len(scores) <= 1000:
        marker = "." if len(scores) <= 20 else ""
        plot(episodes, scores, linewidth=0.8, alpha=0.45, marker=marker, zorder=layer)
    else:  # A line through so many would be a solid block.
        alpha = max(10 / math.sqrt(len(scores)), 0.04)
        plot(episodes, scores, ".", markersize=3, markeredgewidth=0, alpha=alpha, zorder=layer)
    plot(episodes[:WINDOW], average[:WINDOW], linestyle=":", linewidth=1.5)
    (line,) = plot(episodes[WINDOW - 1 :], average[WINDOW - 1 :], linestyle=style, linewidth=2)
    if run.solved_episode is not None:
        solved = slice(run.solved_episode - 1, run.solved_episode)
        plot(episodes[solved], average[solved], "o", markersize=8, markeredgecolor="white")
        axes.axvline(run.solved_episode, color=colour, linewidth=0.8, alpha=0.5, zorder=1)
    return line


def _describe(run: Run, differs: list[str]) -> str:
    solved = [f"solved at episode {run.solved_episode:,}"] if run.solved_episode else []
    remarks = "; ".join([*solved, *run.conditions])
    if len(differs) > MOST_DIFFERENCES + 1:
        differs = [*differs[:MOST_DIFFERENCES], f"and {len(differs) - MOST_DIFFERENCES} more"]
    label = f"{run.label}: {', '.join(differs)}" if differs else run.label
    return f"{label} ({remarks})" if remarks else label
