"""A file with an actor for each racket, as one policy for the whole court."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from drlnd.policies import records
from drlnd.policies.policy import Policy
from drlnd.tasks.task import TENNIS

# Two actors with such names are versions of one.
VERSIONS = re.compile(
    r"best|last|latest|final|previous|initial|perturb|nois|averag|ema\b|copy", re.I
)
assert TENNIS.sizes
SEEN, MOVES = TENNIS.sizes  # by one racket


def are_partners(names: Sequence[str], sizes: set[tuple[int, int]]) -> bool:
    """Of the file's actors, without their targets. Each sees its own racket, or both."""
    for_tennis = sizes in ({(SEEN, MOVES)}, {(2 * SEEN, MOVES)})
    return for_tennis and len(names) == 2 and not any(map(VERSIONS.search, names))


class _Court(nn.Module):
    def __init__(self, partners: Sequence[Policy]) -> None:
        super().__init__()
        self.first, self.second = partners

    def forward(self, states: Tensor) -> Tensor:
        first, second = states.split(SEEN, dim=1) if self.first.state_size == SEEN else [states] * 2
        return torch.cat([self.first(first), self.second(second)], dim=1)


def as_team(partners: Sequence[Policy]) -> Policy:
    """The first plays row 0 of each court, and the second row 1."""
    court, first = _Court(partners), partners[0].settings
    sizes = {"state_size": 2 * SEEN, "action_size": 2 * MOVES}
    settings = {**first, **sizes, "action_bounds": [2 * end for end in first["action_bounds"]]}
    record = records.describe(court, "actor", settings, [2 * SEEN])
    return Policy(records.saved_tensors(court) | {records.RECORD: record})
