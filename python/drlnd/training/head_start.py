"""What an agent brings to a run besides its settings, which config.json alone would not tell."""

from typing import Any, NamedTuple

import torch
from torch import nn

from drlnd.learning.agent import BaseAgent
from drlnd.policies.checkpoints import Weights, copy_weights, fitted_weights, give_weights
from drlnd.policies.holdings import networks_of
from drlnd.policies.records import TRAINED, StateDict, digest, left_empty, saved_tensors
from drlnd.tasks.arena import Arena
from drlnd.training.global_random import borrowed_global_state


class HeadStart(NamedTuple):
    weights: Weights  # that a new agent must be given, to be like this one
    unrepeatable: str | None = None  # why that would not be enough


def head_start(agent: Any, arena: Arena) -> HeadStart:
    """Found by comparing the agent with a new one."""
    networks = networks_of(agent)
    if not isinstance(agent, BaseAgent):
        trained = any(network in TRAINED for network in networks.values())
        return HeadStart({}, "its agent already had trained weights" if trained else None)
    if agent.steps:
        return HeadStart({}, f"its agent had already trained for {agent.steps:,} steps")
    try:
        with borrowed_global_state():
            new = type(agent)(**arena.shape, random_seed=agent.random_seed, config=agent.config)
    except TypeError:
        return HeadStart({}, "its agent was built with arguments of its own")
    own = copy_weights(agent, arena.policy_settings)
    try:
        fitted_weights(new, own)
        fresh = {name: _layers(saved_tensors(it)) for name, it in networks_of(new).items()}
        given = {name: it for name, it in own.items() if fresh[name] != _layers(it)}
        give_weights(new, given)
    except ValueError:
        return HeadStart({}, "its networks were changed after the agent was built")
    if given:
        agent.actor_waits = new.actor_waits
    if _parts(agent) != _parts(new):
        return HeadStart(given, "its agent was changed after it was built")
    return HeadStart(given)


def _layers(state: StateDict) -> str:
    """Without the normaliser, which a critic only shares."""
    return digest({name: it for name, it in state.items() if "translator" not in name})


def _parts(agent: BaseAgent) -> dict[str, Any]:
    """Enough of each attribute to tell whether it was replaced or edited."""
    parts: dict[str, Any] = {}
    for name, part in vars(agent).items():
        parts[name] = type(part)
        with left_empty():
            if isinstance(part, nn.Module):
                parts[name] = repr(part), digest(part.state_dict())
            elif isinstance(part, torch.optim.Optimizer):
                parts[name] = type(part), part.state_dict()["param_groups"]
            elif type(part) is float:
                parts[name] = part
    return {name: part for name, part in parts.items() if not name.startswith("_")}
