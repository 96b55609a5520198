"""A notebook's live curve, as SVG. Importing matplotlib would cost more than all its redraws."""

import math
from base64 import b64encode
from collections.abc import Sequence
from html import escape

import numpy as np

from drlnd.showing.figures import COLOURS, DARK
from drlnd.showing.plots import running_average
from drlnd.tasks.task import WINDOW
from drlnd.training.run import Run


def live_output(run: Run, lines: Sequence[str], last_episode: int) -> str:
    """The curve under its first line, and above the others. It shrinks to fit a narrow window."""
    key = f"Thin: each episode's score. Thick: the average of the last {WINDOW}."
    key += "" if run.target is None else f" Dashed: the target, {run.target:g}."
    heading, *notes = (f"<div>{escape(line)}</div>" for line in lines)
    picture = b64encode(live_curve(run, last_episode).encode()).decode()
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{heading}<img alt="The scores so far" '
        f'style="max-width: 100%" src="data:image/svg+xml;base64,{picture}">'
        f"<div><small>{key}</small></div>{''.join(notes)}</div>"
    )


def live_curve(run: Run, last_episode: int) -> str:
    """The scores so far, on an axis that reaches to `last_episode`."""
    left, right, top, bottom = 48, 468, 14, 174
    scores = np.asarray(run.scores, dtype=float)
    last_episode = max(last_episode, len(scores), 1)
    span = np.append(scores[np.isfinite(scores)], [0, run.target or 0])
    levels = _round_levels(span.min(), span.max())

    def height(score: float) -> float:
        return bottom - (bottom - top) * (score - levels[0]) / (levels[-1] - levels[0])

    def text(x: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{x}" y="{y:.1f}" text-anchor="{anchor}" font-size="13">{words}</text>'

    def rule(score: float, style: str) -> str:
        return f'<path d="M{left} {height(score):.1f}H{right}" {style}/>'

    def line(values: np.ndarray, style: str) -> str:
        shown = np.linspace(0, len(values) - 1, min(len(values), 400)).round().astype(int)
        shown = shown[np.isfinite(values[shown])]
        points = " ".join(
            f"{left + (right - left) * (index + 1) / last_episode:.1f},{height(value):.1f}"
            for index, value in zip(shown.tolist(), values[shown].tolist(), strict=True)
        )
        return f'<polyline points="{points}" fill="none" stroke="{COLOURS[0]}" {style}/>'

    shapes = []
    for level in levels:
        shapes.append(rule(level, 'stroke="#e6e8eb"'))
        shapes.append(text(left - 7, height(level) + 4, f"{level:g}", "end"))
    if run.target is not None:
        shapes.append(rule(run.target, f'stroke="{DARK}" stroke-dasharray="5 4"'))
    shapes += [
        line(scores, 'stroke-opacity="0.45"'),
        line(running_average(scores), 'stroke-width="2" stroke-linejoin="round"'),
        text(right, bottom + 18, f"episode {last_episode:,}", "end"),
    ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="480" height="200" viewBox="0 0 480 200" '
        f'font-family="sans-serif" fill="{DARK}"><rect width="480" height="200" fill="white"/>'
        f"{''.join(shapes)}</svg>"
    )


def _round_levels(low: float, high: float) -> list[float]:
    """A few evenly spaced round numbers that enclose `low` and `high`."""
    high = max(high, low + 0.01)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    gap = next(factor * power for factor in (1, 2, 5, 10, 20) if 5 * factor * power >= high - low)
    return [count * gap for count in range(math.floor(low / gap), math.ceil(high / gap) + 1)]
