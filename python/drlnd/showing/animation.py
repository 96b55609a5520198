"""Recorded episodes as moving pictures, for a notebook or a file."""

import io
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import Blend

from drlnd.files import output_path, write_bytes
from drlnd.tasks.drawing import DRAWINGS, Recording, style

EXACT_COLOURS, MIXED_COLOURS = 16, 56
UNCHANGED = 255  # the transparent palette entry, through which the frame before shows
MOST_RECORDINGS = 6
CAPTION_HEIGHT = 28
GAP = 2
LAST_FRAME_MILLISECONDS = 1500  # time to read the final score

FORMATS: frozendict[str, dict[str, Any]] = frozendict(
    {
        ".gif": {"format": "GIF", "optimize": False, "disposal": 1, "transparency": UNCHANGED},
        ".png": {"format": "PNG", "blend": Blend.OP_OVER, "transparency": UNCHANGED},
        ".webp": {"format": "WEBP", "lossless": True, "method": 1, "quality": 20},
    }
)


class Animation:
    """Frames that share one palette. It plays inline in Jupyter, and `save` writes it."""

    def __init__(self, frames: Sequence[Image.Image], seconds_per_frame: float) -> None:
        self.frames, self.seconds_per_frame = frames, seconds_per_frame

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a .gif, an animated .png or a .webp, whole or not at all."""
        path = output_path(path, FORMATS)
        data = self._encode(path.suffix.lower())
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, data)
        return path

    def __repr__(self) -> str:
        return f"<Animation of {len(self.frames)} frames>"

    def _repr_png_(self) -> bytes:
        # An animated PNG plays wherever a notebook's pictures show, with no script or video.
        return self._encode(".png")

    def _encode(self, suffix: str) -> bytes:
        durations = [round(1000 * self.seconds_per_frame)] * (len(self.frames) - 1)
        # libwebp leaves out what has not changed by itself. Pillow can for a GIF, but slowly.
        first, *rest = self.frames if suffix == ".webp" else _changes(self.frames)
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


def animate(recordings: Mapping[str, Recording], drawing: str) -> Animation:
    """The recordings side by side, each under its caption. Long episodes play faster than life."""
    if drawing not in DRAWINGS:
        raise ValueError(f"There is no drawing of {drawing!r}; choose from {', '.join(DRAWINGS)}.")
    task = import_module(f"drlnd.tasks.drawing.{drawing}")
    panels = {
        caption: _Panel(len(recording.observations), partial(task.draw, recording))
        for caption, recording in recordings.items()
    }
    strip, last = _Strip(panels), max(panel.steps for panel in panels.values()) - 1
    stride = max(math.ceil(last / task.MOST_FRAMES), 1)
    steps = [*range(0, last, stride), last]
    # Scoring lights things up, so the palette must see it happen, however rarely it does.
    rewarded = [int(np.diff(each.scores[:, 0], prepend=0).argmax()) for each in recordings.values()]
    return Animation(strip.frames(steps, rewarded), task.SECONDS_PER_STEP)


def animate_films(
    films: Mapping[str, Sequence[Image.Image]], seconds_per_frame: float
) -> Animation:
    """The same for episodes that an environment has drawn itself."""
    strip = _Strip(
        {caption: _Panel(len(film), film.__getitem__) for caption, film in films.items()}
    )
    return Animation(strip.frames(range(max(map(len, films.values()))), []), seconds_per_frame)


class _Panel(NamedTuple):
    steps: int
    draw: Callable[[int], Image.Image]


class _Strip:
    """Lays episodes out in a row. One that has ended stays on its last step."""

    def __init__(self, recordings: Mapping[str, _Panel]) -> None:
        if not 1 <= len(recordings) <= MOST_RECORDINGS:
            raise ValueError(
                f"An animation shows 1 to {MOST_RECORDINGS} episodes, not {len(recordings)}."
            )
        if not all(recording.steps for recording in recordings.values()):
            raise ValueError("An episode with no steps cannot be animated.")
        self._recordings = list(recordings.values())
        width, height = self._recordings[0].draw(0).size
        scale = len(recordings) ** -0.4  # three then fit a notebook's width, and its size
        width, height = self._panel = round(scale * width), round(scale * height)
        self._top = CAPTION_HEIGHT if any(recordings) else 0
        size = (len(recordings) * (width + GAP) - GAP, self._top + height)
        self._backdrop = Image.new("RGB", size, style.FLOOR)
        for index, caption in enumerate(recordings):
            middle = index * (width + GAP) + width // 2
            style.write(self._backdrop, (middle, 19), _fit(caption, width - 12), 15, align="middle")

    def frames(self, steps: Sequence[int], special: list[int]) -> list[Image.Image]:
        """In one palette, made from some of the steps and from the `special` ones."""
        palette = _palette([self.draw(step) for step in [*steps[:: len(steps) // 6 + 1], *special]])
        return [
            self.draw(step).quantize(palette=palette, dither=Image.Dither.NONE) for step in steps
        ]

    def draw(self, step: int) -> Image.Image:
        image = self._backdrop.copy()
        for index, recording in enumerate(self._recordings):
            panel = recording.draw(min(step, recording.steps - 1))
            panel = panel.resize(self._panel, Image.Resampling.HAMMING)
            image.paste(panel, (index * (panel.width + GAP), self._top))
        return image


def _fit(caption: str, width: int) -> str:
    """One line of at most `width` pixels. It keeps its end, which is where paths differ."""
    caption = " ".join(caption.split())[-200:]
    while len(caption) > len("...") and style.font(15).getlength(caption) > width:
        caption = "..." + caption[4:]
    return caption


def _palette(samples: Sequence[Image.Image]) -> Image.Image:
    """One palette for all frames, so that nothing flickers. Few colours make small files."""
    counts: Counter[Any] = Counter()
    for image in samples:
        for count, colour in image.getcolors(image.width * image.height) or ():
            counts[colour] += count
    # The colours of large flat areas stay exact; the shades and edges share the rest.
    colours = np.array([colour for colour, _ in counts.most_common()], np.uint8)
    mixed = Image.fromarray(colours[None]).quantize(
        MIXED_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1
    )
    mixed.putpalette([*colours[:EXACT_COLOURS].flat, *(mixed.getpalette() or ())])
    return mixed


def _changes(frames: Sequence[Image.Image]) -> Iterator[Image.Image]:
    """Each frame, with the pixels that the frame before already shows made transparent."""
    # Pillow crops frames by comparing their colours, so UNCHANGED needs one that no picture uses.
    palette = bytes(frames[0].getpalette() or ()).ljust(3 * UNCHANGED, b"\0") + bytes([255, 0, 255])
    before = np.array(UNCHANGED, np.uint8)
    for pixels in map(np.asarray, frames):
        change = Image.fromarray(np.where(pixels == before, UNCHANGED, pixels))
        change.putpalette(palette)
        yield change
        before = pixels
