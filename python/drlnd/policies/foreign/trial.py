"""Choosing among forward passes by playing them."""

from typing import NamedTuple

import numpy as np

import unitysim
from drlnd.learning.threads import using_threads
from drlnd.policies.policy import Policy
from drlnd.tasks.task import Task


class Trial(NamedTuple):
    steps: int
    heat_copies: int  # that every policy plays
    final_copies: int  # that the finalists play
    margin: float  # a smaller lead is a tie, however low the scores


TRIALS = frozendict(
    Reacher=Trial(250, 6, 24, 0.4),
    Tennis=Trial(300, 8, 48, 0.1),
    Banana=Trial(300, 12, 64, 1.0),
    Crawler=Trial(200, 12, 48, 10.0),
)
FINALISTS = 3  # besides the commonest that is still in the race
# The best player need not be the author's: a wrong activation can beat the right one by a fifth.
TOLERANCE = 0.2  # of the best score
STANDARD_ERRORS = 2


def choose(policies: list[Policy], task: Task) -> int:
    """The index of the first policy that does not play clearly worse than the best."""
    trial = TRIALS[task.name]
    with using_threads(1):
        heat = np.array([_play(each, task, trial.heat_copies, seed=0) for each in policies])
        close = _close_to_best(heat, trial.margin)
        leaders = sorted(close, key=lambda index: -heat[index].mean())[:FINALISTS]
        finalists = sorted({close[0], *leaders})
        if len(finalists) == 1:
            return finalists[0]
        final = [_play(policies[index], task, trial.final_copies, seed=1) for index in finalists]
    return finalists[_close_to_best(np.hstack([heat[finalists], final]), trial.margin)[0]]


def _close_to_best(scores: np.ndarray, margin: float) -> list[int]:
    """Rows are policies. Each column had the same start, so differences are taken in pairs."""
    best = scores[scores.mean(1).argmax()]
    gaps = best - scores
    errors = gaps.std(1, ddof=1) / np.sqrt(gaps.shape[1])
    allowed = max(margin, TOLERANCE * best.mean()) + STANDARD_ERRORS * errors
    return np.flatnonzero(gaps.mean(1) <= allowed).tolist()


def _play(policy: Policy, task: Task, copies: int, seed: int) -> np.ndarray:
    """Each copy's score in the opening steps of its first episode."""
    simulator = unitysim.make(f"{task.name}{copies}", seed)
    outcome = simulator.reset()
    returns, playing = np.zeros(simulator.agents), np.ones(simulator.agents, bool)
    for _ in range(TRIALS[task.name].steps):
        with np.errstate(all="ignore"):  # a wrong guess may overflow
            actions = np.nan_to_num(policy.act(outcome.observations))
        outcome = simulator.step(
            np.ascontiguousarray(actions, np.float32).reshape(len(actions), -1)
        )
        returns += outcome.rewards * playing
        playing &= ~outcome.done
        if not playing.any():
            break
    return returns.reshape(copies, -1).max(1)
