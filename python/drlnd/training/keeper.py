"""The weights that a run keeps: the last sound ones, and the best."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from drlnd.learning.agent import DivergedError
from drlnd.policies.checkpoints import are_finite, copy_weights
from drlnd.policies.holdings import networks_of
from drlnd.policies.policy import best_actions
from drlnd.policies.probes import agree
from drlnd.policies.records import find_record
from drlnd.training.calls import Calls
from drlnd.training.global_random import borrowed_global_state

BEST_OF = 10  # the best policy is the one after the best run of this many episodes


class Keeper:
    def __init__(self, calls: Calls, settings: dict[str, Any]) -> None:
        """`settings` describe the task."""
        self.calls, self.settings = calls, settings
        self.act_does_more = False  # than the actor's file could
        self.latest = self.best = copy_weights(calls.agent, settings)
        self.best_score, self.reviewed = -math.inf, 0  # episodes played at the last review

    def keep_latest(self, states: np.ndarray) -> None:
        weights = copy_weights(self.calls.agent, self.settings)
        if not are_finite(weights):
            raise DivergedError("A weight became nan")
        if (record := find_record(weights.get("actor"))) and "needs" not in record:
            self.act_does_more = self.act_does_more or not self._acts_as_its_actor(states)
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
