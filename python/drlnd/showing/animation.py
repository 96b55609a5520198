"""Recorded episodes as moving pictures, for a notebook or a file."""

import io
import math
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from drlnd.tasks.drawing import DRAWINGS, Recording, style

COLOURS = 96
UNCHANGED = COLOURS  # the palette's extra, transparent entry
MOST_WIDTH = 900  # pixels: about a notebook's
MOST_RECORDINGS = 6
CAPTION_HEIGHT = 28
GAP = 2
LAST_FRAME_MILLISECONDS = 1500  # time to read the final score

FORMATS: dict[str, dict[str, Any]] = {
    ".gif": {"format": "GIF", "optimize": False, "disposal": 1},
    ".png": {"format": "PNG", "blend": 1},
    ".webp": {"format": "WEBP", "lossless": True, "method": 0},
}


class Animation:
    """Frames that share one palette. It plays inline in Jupyter, and `save` writes it."""

    def __init__(self, frames: Sequence[Image.Image], seconds_per_frame: float) -> None:
        self.frames, self.seconds_per_frame = frames, seconds_per_frame

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a .gif, an animated .png or a .webp, whole or not at all."""
        path = check_path(path)
        data = self._encode(path.suffix.lower())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def __repr__(self) -> str:
        return f"<Animation of {len(self.frames)} frames>"

    def _repr_png_(self) -> bytes:
        # An animated PNG plays wherever a notebook's pictures show, with no script or video.
        return self._encode(".png")

    def _encode(self, suffix: str) -> bytes:
        durations = [round(1000 * self.seconds_per_frame)] * (len(self.frames) - 1)
        first, *rest = self.frames
        buffer = io.BytesIO()
        first.save(
            buffer,
            save_all=True,
            append_images=rest,
            duration=[*durations, LAST_FRAME_MILLISECONDS],
            loop=0,
            **FORMATS[suffix],
        )
        return buffer.getvalue()


def check_path(path: str | os.PathLike[str]) -> Path:
    """Refuses a path that no animation can be saved to, before any time goes into making one."""
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"An animation's name must end in .gif, .png or .webp; {path} does not.")
    if path.is_dir():
        raise ValueError(f"The animation cannot be saved as {path}, which is a folder.")
    return path


def animate(recordings: Mapping[str, Recording], drawing: str) -> Animation:
    """The recordings side by side, each under its caption. Long episodes play faster than life."""
    if drawing not in DRAWINGS:
        raise ValueError(f"There is no drawing of {drawing!r}; choose from {', '.join(DRAWINGS)}.")
    if not 1 <= len(recordings) <= MOST_RECORDINGS:
        raise ValueError(
            f"An animation shows 1 to {MOST_RECORDINGS} episodes, not {len(recordings)}."
        )
    if not all(len(recording.observations) for recording in recordings.values()):
        raise ValueError("An episode with no steps cannot be animated.")
    task = import_module(f"drlnd.tasks.drawing.{drawing}")
    strip = _Strip(recordings, task.draw)

    last = max(len(recording.observations) for recording in recordings.values()) - 1
    stride = max(math.ceil(last / task.MOST_FRAMES), 1)
    steps = [*range(0, last, stride), last]
    # Scoring lights things up, so the palette must see it happen, however rarely it does.
    rewarded = [np.diff(each.scores[:, 0], prepend=0).argmax() for each in recordings.values()]
    palette = _palette([strip.draw(step) for step in [*steps[:: len(steps) // 6 + 1], *rewarded]])
    frames = [
        strip.draw(step).quantize(palette=palette, dither=Image.Dither.NONE) for step in steps
    ]
    return Animation(frames, task.SECONDS_PER_STEP)


class _Strip:
    """Lays episodes out in a row. One that has ended stays on its last step."""

    def __init__(
        self, recordings: Mapping[str, Recording], draw: Callable[[Recording, int], Image.Image]
    ) -> None:
        self._recordings, self._draw = list(recordings.values()), draw
        width, height = draw(self._recordings[0], 0).size
        scale = min(MOST_WIDTH / (width * len(recordings)), 1)
        width, height = self._panel = round(scale * width), round(scale * height)
        self._top = CAPTION_HEIGHT if any(recordings) else 0
        size = (len(recordings) * (width + GAP) - GAP, self._top + height)
        self._backdrop = Image.new("RGB", size, style.FLOOR)
        for index, caption in enumerate(recordings):
            middle = index * (width + GAP) + width // 2
            style.write(self._backdrop, (middle, 19), _fit(caption, width - 12), 15, align="middle")

    def draw(self, step: int) -> Image.Image:
        image = self._backdrop.copy()
        for index, recording in enumerate(self._recordings):
            panel = self._draw(recording, min(step, len(recording.observations) - 1))
            panel = panel.resize(self._panel, Image.Resampling.HAMMING)
            image.paste(panel, (index * (panel.width + GAP), self._top))
        return image


def _fit(caption: str, width: int) -> str:
    """One line of at most `width` pixels. It keeps its end, which is where paths differ."""
    caption = " ".join(caption.split())[-200:]
    while style.font(15).getlength(caption) > width:
        caption = "..." + caption[4:]
    return caption


def _palette(samples: Sequence[Image.Image]) -> Image.Image:
    """One palette for all frames, so that nothing flickers."""
    counted = [pair for image in samples for pair in image.getcolors(1 << 20) or ()]
    counts, colours = zip(*counted, strict=True)
    # Counted in full, the background would take the colours that small things need.
    pixels = np.repeat(np.array(colours, np.uint8), np.sqrt(counts).astype(int), axis=0)
    return Image.fromarray(pixels[None]).quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
