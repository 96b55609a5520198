"""A study's numbers: a median and an interval for each variant, from which no run is dropped."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

CONFIDENCE = 0.95
SMOOTHING = 20  # episodes in each point of a curve, and so in the final score


class Estimate(NamedTuple):
    """The true median lies from `low` to `high` with probability `confidence`."""

    median: float
    low: float
    high: float
    confidence: float


def estimate(values: Sequence[float]) -> Estimate:
    """The sign test's interval: from the k-th lowest value to the k-th highest.

    It misses the median only if fewer than k values fall on one side of it, which is a matter of
    coin tosses whatever the distribution. It needs only ranks, so an unsolved run can count as
    infinity. k is the largest that gives 95%; below six values none does, and k is 1.
    """
    ordered, count = sorted(values), len(values)
    rank, ways, exactly = 1, 1, count  # to toss fewer than `rank` heads, and exactly so many
    while 1 - 2 * (ways + exactly) / 2**count >= CONFIDENCE:
        ways, exactly = ways + exactly, exactly * (count - rank) // (rank + 1)
        rank += 1
    confidence = 1 - 2 * ways / 2**count
    return Estimate(statistics.median(ordered), ordered[rank - 1], ordered[-rank], confidence)


def describe(value: float, digits: int = 6) -> str:
    """Infinity stands for runs that rank last: in episodes, unsolved; in score, without one."""
    return {math.inf: "unsolved", -math.inf: "no score"}.get(value, f"{value:.{digits}g}")
