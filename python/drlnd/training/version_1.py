"""A run's state.pt of format version 1, brought up to today's."""

from typing import Any

import torch

from drlnd.learning.agent import BaseAgent
from drlnd.policies.translator import Translator


def upgraded(state: dict[str, Any], agent: BaseAgent) -> dict[str, Any]:
    """`agent` is new. Networks read their old weights themselves."""
    old, fresh = state["agent"], agent.state_dict()
    if "waited" in old:
        old["pace"] = {name: old.pop(name) for name in ("waited", "owed")}
    for name, part in old.items():
        if isinstance(getattr(agent, name, None), torch.optim.Optimizer):
            part["param_groups"] = fresh[name]["param_groups"]
            for moments in part["state"].values():  # all shared one counter
                moments["step"] = moments["step"].clone()
    if "rollout" in old and not agent.discrete:
        _make_raw(old["rollout"], Translator.of(agent))
    # These are restored first: the actor then brings the translator's statistics.
    added = {name: part for name, part in fresh.items() if name not in old}
    return state | {"agent": added | old, "random": None}


def _make_raw(rollout: dict[str, Any], translator: Translator) -> None:
    """Samples were kept in the network's own frame."""
    states, samples = (rollout[name].flatten(0, 1) for name in ("states", "samples"))
    rollout["samples"] = translator.actions(states, samples, clip=False).view_as(rollout["samples"])
