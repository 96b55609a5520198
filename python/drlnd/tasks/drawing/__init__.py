"""Pictures of the tasks, one module each.

A module offers `draw(recording, step)`, which returns an RGB image of a fixed size,
`SECONDS_PER_STEP`, and `MOST_FRAMES`, which keeps a whole episode small enough for a notebook.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

DRAWINGS = ("reacher", "tennis", "banana", "crawler", "visual_banana", "soccer")


@dataclass(frozen=True)
class Recording:
    """One episode, as much of it as a picture needs. One row is one agent."""

    observations: np.ndarray  # float32 (steps, rows, size), as Unity sends them
    scores: np.ndarray  # (steps, rows): each row's score so far
    parameters: Mapping[str, float] = field(default_factory=dict)  # the reset parameters
    # The simulator's `bodies` at each step, for Banana and Soccer. A real build has none.
    snapshots: Sequence[Mapping[str, np.ndarray]] = ()
    pictures: Sequence[np.ndarray] = ()  # from the first agent's camera, if it has one
