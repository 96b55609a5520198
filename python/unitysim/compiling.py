"""How the simulators are compiled: `compiled` is for what Python calls, `helper` for the rest."""

import zlib
from collections.abc import Callable
from pathlib import Path

from numba import njit
from numba.extending import register_jitable

# Built into its callers, with no entry for Python or C, which would take as long again to compile.
helper = register_jitable(no_cfunc_wrapper=True, error_model="numpy")


def compiled(function: Callable) -> Callable:
    """Numba watches only a function's own file, but it names the cache after the function."""
    folders = {Path(__file__).parent, Path(function.__code__.co_filename).parent}
    sources = sorted(file for folder in folders for file in folder.glob("*.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    return njit(  # type: ignore[call-overload]
        function, cache=True, error_model="numpy", no_cfunc_wrapper=True
    )
