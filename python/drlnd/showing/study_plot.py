"""A study's figure: a panel for each factor, and in it a median and a band for each value."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.patches import Patch

from drlnd.settings import pairs, readable
from drlnd.showing.figures import COLOURS, DARK, add_legend, finish_axes, new_figure, set_title
from drlnd.showing.plots import running_average
from drlnd.studies.intervals import SMOOTHING
from drlnd.studies.results import Outcome, Study

MAX_NAMED = 12  # values in a legend


class Panel(NamedTuple):
    title: str
    runs: dict[str, list[Outcome]]  # by the name of their curve


class Band(NamedTuple):
    """At each episode, over the smoothed curves of the runs that got so far."""

    low: np.ndarray
    median: np.ndarray
    high: np.ndarray


def band(curves: Sequence[np.ndarray]) -> Band:
    padded = np.ma.masked_all((len(curves), max(map(len, curves))))
    for row, curve in enumerate(curves):
        padded[row, : len(curve)] = curve
    return Band(padded.min(0), np.ma.median(padded, 0), padded.max(0))


def plot_study(*studies: Study) -> Figure:
    """One figure, with a panel for each factor of each study."""

    if not studies or not all(isinstance(study, Study) for study in studies):
        raise TypeError("plot_study needs one or more studies, from drlnd.study or load_study.")
    panels = [panel for study in studies for panel in _panels(study)]
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(max(4.4 * columns, 7), 0.6 + 3.5 * rows)
    first_of_task: dict[str | None, Axes] = {}
    for index, panel in enumerate(panels):
        # Panels of one environment share a scale, so that they can be compared.
        env = next((run.recipe.get("env") for runs in panel.runs.values() for run in runs), None)
        axes = figure.add_subplot(rows, columns, index + 1, sharey=first_of_task.get(env))
        first_of_task.setdefault(env, axes)
        _draw_panel(axes, panel)

    groups = [runs for panel in panels for runs in panel.runs.values()]
    key: dict[Artist, str] = {
        Line2D([], [], color=DARK, linestyle="--"): "median of the runs",
        Patch(color=DARK, alpha=0.2, linewidth=0): "lowest to highest",
    }
    if any(len({len(run.scores) for run in runs}) > 1 for runs in groups):
        key[Line2D([], [], color=DARK, linestyle=":", linewidth=1)] = "after a run has ended"
    if any(run.failed and run.scores for runs in groups for run in runs):
        key[Line2D([], [], color=DARK, linestyle="", marker="x")] = "a run failed"
    if any(run.target is not None for runs in groups for run in runs):
        key[Line2D([], [], color=DARK, linewidth=0.8)] = "target"
    add_legend(figure, key, loc="outside lower center", ncols=len(key))
    return figure


def _panels(study: Study) -> Iterator[Panel]:
    plan, stopped = study.plan, f"\n{study.shortfall}" if study.shortfall else ""
    if not plan.factors:
        yield Panel(plan.preset + stopped, {plan.preset: study.runs(plan.variants[0])})
    for factor in plan.factors:
        variants = [variant for variant in plan.variants if variant.factor in (None, factor)]
        values = list(dict.fromkeys(variant.values[factor] for variant in variants))
        own = plan.variants[0].values[factor] if plan.one_at_a_time else None
        words = list(map(_readable, values))
        words = words if len(set(words)) == len(values) else values  # if only their steps differ
        names = {
            value: name + " (base)" * (value == own)
            for value, name in zip(values, words, strict=True)
        }
        runs: dict[str, list[Outcome]] = {names[value]: [] for value in _in_order(values)}
        for variant in variants:
            runs[names[variant.values[factor]]] += study.runs(variant)
        pooled = "\n(over all values of the others)" if len(variants) > len(values) else ""
        yield Panel(f"{plan.preset}: {factor}{pooled}{stopped}", runs)


def _readable(typed: str) -> str:
    is_schedule = re.fullmatch(r"(\d+:[\d.e+-]+,?)+", typed)
    return readable(pairs(typed)) if is_schedule else typed


def _in_order(values: list[str]) -> list[str]:
    try:
        return sorted(values, key=float)
    except ValueError:
        return values


def _draw_panel(axes: Axes, panel: Panel) -> None:

    count = len(panel.runs)
    colours = COLOURS if count <= len(COLOURS) else colormaps["viridis"](np.linspace(0, 0.9, count))
    names: dict[Artist, str] = {}
    for index, (name, runs) in enumerate(panel.runs.items()):
        line = _draw_runs(axes, runs, colours[index])
        failed = sum(run.failed for run in runs)
        if index % math.ceil(count / MAX_NAMED) == 0:
            label = f"{name}, {failed} of {len(runs)} failed" if failed else name
            names[line] = textwrap.fill(label if len(label) <= 100 else f"...{label[-97:]}", 40)
    targets = {run.target for runs in panel.runs.values() for run in runs}
    for target in filter(None, targets):
        axes.axhline(target, color=DARK, linewidth=0.8, zorder=1)
    add_legend(axes, names, loc="best")
    set_title(axes, panel.title)
    axes.set_ylabel(f"Score, mean of the last {SMOOTHING}")
    finish_axes(axes, ticks=5)


def _draw_runs(axes: Axes, runs: list[Outcome], colour: str) -> Artist:
    """Returns the line that stands for these runs in the legend."""
    runs = [run for run in runs if run.scores]
    curves = [running_average(run.scores, SMOOTHING) for run in runs]
    if not curves:
        return axes.plot([], [], "--", color=colour)[0]
    low, median, high = band(curves)
    episodes = np.arange(1, len(median) + 1)
    # Runs end when solved, so those that go on are the slow ones: their median is drawn faintly.
    shortest = min(map(len, curves))
    together, later = slice(shortest), slice(shortest - 1, None)
    for part, alpha in ((together, 0.2), (later, 0.08)):
        axes.fill_between(episodes[part], low[part], high[part], color=colour, alpha=alpha, lw=0)
    axes.plot(episodes[later], median[later], ":", color=colour, linewidth=1)
    for run, curve in zip(runs, curves, strict=True):
        if run.failed:
            axes.plot(len(curve), curve[-1], "x", color=colour)
    marker = "." if shortest == 1 else ""
    (line,) = axes.plot(
        episodes[together], median[together], "--", color=colour, marker=marker, lw=1.2
    )
    return line
