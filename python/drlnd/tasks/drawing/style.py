"""The colours and lettering that all the pictures share."""

from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Point = tuple[float, float]

BACKGROUND = (20, 26, 40)
FLOOR = (44, 55, 78)
LINES = (62, 76, 104)
SHADOW = (28, 36, 53)
TEXT = (236, 240, 246)
QUIET_TEXT = (140, 154, 180)
BLUE = (72, 152, 255)
ORANGE = (255, 146, 56)
GREEN = (70, 232, 150)
YELLOW = (255, 216, 72)

SMALL, LARGE = 14, 28  # sizes of lettering


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """`colour`, moved `share` of the way to `other`."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def write(
    image: Image.Image,
    at: tuple[int, int],
    words: str,
    size: int,
    colour: Colour = TEXT,
    align: str = "left",
) -> None:
    """Writes one line with its baseline at `at`, aligned "left", "middle" or "right"."""
    mask, left, top = _lettering(words, size, f"{align[0]}s")
    image.paste(colour, (at[0] + left, at[1] + top), mask)


@lru_cache(maxsize=64)
def _lettering(words: str, size: int, anchor: str) -> tuple[Image.Image, int, int]:
    """The words as a mask, and its corner's offset. Most words are the same in every frame."""
    left, top, right, bottom = map(int, font(size).getbbox(words, anchor=anchor))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), words, 255, font(size), anchor=anchor)
    return mask, left, top


def draw_score(image: Image.Image, score: str) -> None:
    write(image, (16, 24), "score", SMALL, QUIET_TEXT)
    write(image, (15, 54), score, LARGE)


def draw_timeline(image: Image.Image, step: int, steps: int) -> None:
    """A thin bar along the bottom edge: how much of the episode has been played."""
    image.paste(QUIET_TEXT, (0, image.height - 2, image.width * (step + 1) // steps, image.height))


@lru_cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
