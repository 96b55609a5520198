"""The course's Unity builds, simulated with NumPy and Numba."""

import re
from importlib import import_module

from unitysim.simulator import Brain, Outcome, Simulator

__all__ = ["MAX_COPIES", "NAMES", "Brain", "Outcome", "Simulator", "make"]

NAMES = ("Reacher1", "Reacher20", "Banana", "Tennis")
MAX_COPIES = 100_000


def make(name: str, seed: int = 0) -> Simulator:
    """The simulator of that name. A number at its end counts arms, courts or fields."""
    match = re.fullmatch(r"(reacher(?=\d)|tennis|banana)(\d{0,12})", name.strip().lower())
    if not match:
        raise ValueError(f"There is no simulator called {name!r}; choose from {', '.join(NAMES)}.")
    task, copies = match[1], int(match[2] or 1)
    if not 1 <= copies <= MAX_COPIES:
        raise ValueError(f"A simulator holds 1 to {MAX_COPIES:,} copies, not {copies:,}.")
    # Imported on demand, so that a real build never pays for Numba.
    simulator: type[Simulator] = getattr(import_module(f"unitysim.{task}"), task.title())
    return simulator(copies, seed)
