"""Numba's `njit`, with a cache that also notices edits to the helpers in other files."""

import zlib
from collections.abc import Callable
from pathlib import Path

from numba import njit

HELPERS = ("random_stream.py", "reacher/algebra.py")
CHECKSUM = zlib.crc32(b"".join((Path(__file__).parent / name).read_bytes() for name in HELPERS))


def compiled(function: Callable) -> Callable:
    """Numba watches only a function's own file, but it names the cache after the function."""
    function.__qualname__ += f"_{CHECKSUM:08x}"
    return njit(function, cache=True, error_model="numpy")
