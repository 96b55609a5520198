"""What all our matplotlib figures share. They need neither pyplot nor a screen."""

import io
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Text
lazy from matplotlib.ticker import MaxNLocator

from drlnd.files import write_bytes

COLOURS = ("#1f6fc5", "#e8710a", "#1a9467", "#c8377d", "#7a55c7", "#a07a12", "#0fa3b5", "#c7352b")
FAINT = "#b4b9c0"
DARK = "#4a5058"
FORMATS = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tiff", ".webp")


def new_figure(width: float, height: float) -> Figure:

    figure = Figure(figsize=(width, height), layout="constrained")
    # Jupyter only learns to show figures when pyplot makes one, which this never does.
    figure._repr_png_ = partial(encode, figure, ".png")  # type: ignore[attr-defined]
    return figure


def finish_axes(axes: Axes, ticks: int = 8) -> None:
    """Whole episodes along the bottom, and a faint grid."""

    axes.set_xlabel("Episode")
    axes.set_xlim(0, max(axes.get_xlim()[1], 2))
    axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)


def add_legend(owner: Figure | Axes, names: Mapping[Artist, str], **options: Any) -> None:
    # The names go in afterwards: matplotlib may drop an entry that starts with an underscore.
    blanks = [" "] * len(names)
    legend = owner.legend(list(names), blanks, fontsize="small", edgecolor="none", **options)
    for text, name in zip(legend.get_texts(), names.values(), strict=True):
        _set_literally(text, name)


def set_title(axes: Axes, title: str) -> None:
    _set_literally(axes.title, title)
    axes.title.set_fontsize("medium")


def save_figure(figure: Figure, path: Path) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, encode(figure, path.suffix))


def _set_literally(text: Text, words: str) -> None:
    text.set(text=words, parse_math=False, usetex=False)


def encode(figure: Figure, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix.removeprefix("."), dpi=figure.dpi)
    return buffer.getvalue()
