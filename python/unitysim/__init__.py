"""The course's Unity builds, simulated with NumPy and Numba."""

import re
from importlib import import_module

from unitysim.simulator import MAX_COPIES, Brain, Outcome, Simulator

__all__ = ["MAX_COPIES", "NAMES", "Brain", "Outcome", "Simulator", "make"]

NAMES = ("Reacher1", "Reacher20", "Banana", "Tennis", "Crawler", "VisualBanana", "Soccer")
# Each task's module and class. They are imported on demand, so a real build never pays for Numba.
TASKS = frozendict(
    reacher=("reacher", "Reacher"),
    banana=("banana", "Banana"),
    tennis=("tennis", "Tennis"),
    crawler=("crawler", "Crawler"),
    visualbanana=("visual_banana", "VisualBanana"),
    soccer=("soccer", "Soccer"),
)


def make(name: str, seed: int = 0) -> Simulator:
    """The simulator of that name. A number at its end counts arms, courts, crawlers or fields."""
    match = re.fullmatch(r"([a-z]+)(\d{0,12})", name.strip().lower())
    if not match or match[1] not in TASKS or match[0] == "reacher":  # which has two builds
        raise ValueError(f"There is no simulator called {name!r}; choose from {', '.join(NAMES)}.")
    module, title = TASKS[match[1]]
    simulator: type[Simulator] = getattr(import_module(f"unitysim.{module}"), title)
    if not match[2]:
        return simulator(seed=seed)
    if not 1 <= (copies := int(match[2])) <= simulator.most_copies:
        raise ValueError(f"{title} holds 1 to {simulator.most_copies:,} copies, not {copies:,}.")
    return simulator(copies, seed)
