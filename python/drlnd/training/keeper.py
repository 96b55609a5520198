"""The weights that a run keeps: the last sound ones, and the best."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from drlnd.learning.agent import DivergedError
from drlnd.policies.checkpoints import Weights, are_finite, copy_weights, playable
from drlnd.policies.holdings import networks_of
from drlnd.policies.policy import Policy, best_actions
from drlnd.policies.probes import agree
from drlnd.policies.records import find_record
from drlnd.training.calls import Calls
from drlnd.training.global_random import borrowed_global_state

BEST_OF = 10  # the latest policy's rival is the one after the best run of this many episodes
LEAST_LEAD = 0.02  # of its training score; with less, the two are not worth comparing
STANDARD_ERRORS = 2  # by which it must then play better


class Keeper:
    def __init__(self, calls: Calls, settings: dict[str, Any]) -> None:
        """`settings` describe the task."""
        self.calls, self.settings = calls, settings
        self.act_does_more = False  # than the actor's file could
        self.latest = self.best = copy_weights(calls.agent, settings)
        self.best_score, self.reviewed = -math.inf, 0  # episodes played at the last review

    def keep_latest(self, states: np.ndarray | None) -> None:
        """`states` are some to try the agent on, if it can be called."""
        weights = copy_weights(self.calls.agent, self.settings)
        if not are_finite(weights):
            raise DivergedError("A weight became nan")
        if (record := find_record(weights.get("actor"))) and "needs" not in record:
            if states is not None and not self.act_does_more:
                self.act_does_more = not self._acts_as_its_actor(states)
            if self.act_does_more:
                record["needs"] = "its agent, whose act does more than run this network"
        self.latest = weights

    def review(self, states: np.ndarray, scores: list[float]) -> None:
        self.keep_latest(states)
        if not scores:
            self.best = self.latest
        elif len(scores) > self.reviewed:
            recent = scores[min(self.reviewed, max(0, len(scores) - BEST_OF)) :]
            self.reviewed, score = len(scores), sum(recent) / len(recent)
            if score >= self.best_score or len(scores) <= BEST_OF:
                self.best, self.best_score = self.latest, score

    def proven_best(
        self, scores: list[float], play: Callable[[Policy], list[float]] | None
    ) -> Weights:
        """The rival if it clearly plays better without noise, and otherwise the latest weights.

        Training scores alone mislead: noise can hide that a policy gets stuck without it.
        """
        recent = scores[-BEST_OF:]
        lead = self.best_score - sum(recent) / len(recent) if recent else 0
        if not play or self.best is self.latest or lead <= LEAST_LEAD * abs(self.best_score):
            return self.latest
        try:
            rival, latest = (play(playable(it["actor"])) for it in (self.best, self.latest))
        except KeyError, ValueError:  # it does not play from its file, or cannot play at all
            return self.latest
        gains = np.subtract(rival, latest)
        error = gains.std(ddof=1) / math.sqrt(len(gains))
        return self.best if gains.mean() > STANDARD_ERRORS * error else self.latest

    def _acts_as_its_actor(self, states: np.ndarray) -> bool:
        """If not, the file alone would play another policy, and be taken for this one."""
        if not self.calls.switch:  # its noise cannot be told from anything else that it adds
            return True
        with borrowed_global_state():
            played = np.asarray(self.calls.play(states))
        with suppress(Exception):  # as when `act` prepares the network's input
            actor = networks_of(self.calls.agent)["actor"]
            return agree(played, best_actions(actor, self.settings, states))
        return False
