"""Finding, reading and loading saved networks."""

import sys
from collections import OrderedDict
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch
from torch import nn

from drlnd.files import user_path
from drlnd.learning.agent import BaseAgent, BaseConfig
from drlnd.policies import records, version_1
from drlnd.policies.foreign import import_policy
from drlnd.policies.holdings import networks_of
from drlnd.policies.network import Network
from drlnd.policies.policy import NeedsClassError, Policy
from drlnd.policies.records import RECORD, StateDict, find_record, record_of
from drlnd.policies.shipped import PREFIX, shipped
from drlnd.policies.teams import are_partners, as_team
from drlnd.policies.tensor_file import read_tensors
from drlnd.trust import Code, check_trusted

CRITIC_CATCHES_UP = 500  # updates
MAX_DEPTH, MAX_PARTS = 3, 1000  # of the dictionaries and lists that a network is looked for in
Weights = dict[str, StateDict]  # a state dict for each of an agent's networks


def copy_weights(agent: object, settings: dict[str, Any]) -> Weights:
    """The agent's networks as they are now, on the CPU so that they open anywhere.

    `settings` describe the task, for an actor that is a plain module and so cannot.
    """
    weights: Weights = {}
    for name, network in networks_of(agent).items():
        weights[name] = state = OrderedDict(network.state_dict())
        state |= {key: it.to("cpu", copy=True) for key, it in records.tensors_of(state).items()}
        if name == "actor" and not isinstance(network, Network):
            known = getattr(getattr(network, "translator", None), "settings", settings)
            setattr(state, RECORD, records.describe(network, name, known, [known["state_size"]]))
    return weights


def are_finite(weights: Weights) -> bool:
    values = (value for state in weights.values() for value in state.values())
    return all(value.isfinite().all() for value in values if torch.is_tensor(value))


def actor_file(path: str | PathLike) -> Path:
    """A checkpoint's own path, or that of the actor in a run folder or in `shipped:NAME`."""
    name = fspath(path)
    path = shipped(name[len(PREFIX) :]) if name.startswith(PREFIX) else user_path(name)
    return path / "checkpoint_actor.pth" if path.is_dir() else path


def load_policy(path: str | PathLike, forward: str | None = None) -> Policy:
    """The policy in a run folder or a checkpoint, ours or anyone's.

    `forward` says which forward pass is meant by a checkpoint that is not ours.
    """
    path = actor_file(path)
    content = read_tensors(path)
    if isinstance(content, dict) and content.keys() >= {"version", "agent", "world", "loop"}:
        raise ValueError(f"{path} is the state for resuming a run; to play it, give its folder.")
    if not (ours := _our_networks(content)):
        return import_policy(content, path, forward)
    if forward:
        raise ValueError(f"{path} describes its own forward pass, so it takes no other.")
    try:
        actors = {name: it for name, it in ours.items() if record_of(it)["role"] == "actor"}
        policies = [playable(state) for state in (actors or ours).values()]
        sizes = {(policy.state_size, policy.settings["action_size"]) for policy in policies}
        if are_partners(list(actors), sizes):
            return as_team(policies)
        if len(actors) > 1:
            print(f"{path.name} holds {', '.join(actors)}. The first plays.", file=sys.stderr)
        return policies[0]
    except ValueError as error:
        kind = NeedsClassError if isinstance(error, NeedsClassError) else ValueError
        raise kind(f"{path} cannot be played: {error}") from None
    except AttributeError, LookupError, TypeError, RuntimeError:
        raise ValueError(f"{path} is damaged: its weights do not fit its own record.") from None


def playable(state: StateDict) -> Policy:
    if not are_finite({"actor": state}):
        raise ValueError("some of its weights are not numbers.")
    is_old = record_of(state)["version"] == 1 and record_of(state)["role"] == "actor"
    return Policy(version_1.playable(state) if is_old else state)


def _our_networks(content: Any, name: str = "", depth: int = 0) -> Weights:
    """The state dicts with a record, wherever a file keeps them. Targets only if that is all."""
    if find_record(content):
        return {name: content}
    if (
        depth > MAX_DEPTH
        or not isinstance(content, dict | list | tuple)
        or len(content) > MAX_PARTS
    ):
        return {}
    items = content.items() if isinstance(content, dict) else enumerate(content)
    parts = {str(key): part for key, part in items}
    for key in [key for key in parts if key.endswith(f".{RECORD}")]:  # inside a parent module
        prefix = key.removesuffix(RECORD)
        inside = [other for other in parts if other.startswith(prefix)]
        parts[prefix[:-1]] = {other.removeprefix(prefix): parts[other] for other in inside}
    found: Weights = {}
    for key, part in parts.items():
        found |= _our_networks(part, f"{name}.{key}".lstrip("."), depth + 1)
    return {key: it for key, it in found.items() if "target" not in key.lower()} or found


def load_weights(agent: object, path: str | PathLike) -> None:
    """Give the agent the actor at `path`, and its other networks if they lie beside it."""
    states = read_networks(path, list(networks_of(agent)))
    try:
        give_weights(agent, states)
    except ValueError as error:
        raise ValueError(f"{path} does not fit this agent. {error}") from None


def give_weights(agent: object, weights: Weights) -> None:
    """All or none."""
    networks = networks_of(agent)
    for name, state in fitted_weights(agent, weights).items():
        networks[name].load_state_dict(state, strict=False)
        records.note_loaded(networks[name], weights[name])
    if isinstance(agent, BaseAgent) and "actor" in weights:
        # An untrained critic's advice would undo what the actor has learnt.
        lacks_critic = "critic" in networks and "critic" not in weights
        agent.actor_waits = agent.updates + CRITIC_CATCHES_UP * lacks_critic


def saved_config[Config: BaseConfig](config_type: type[Config], path: str | PathLike) -> Config:
    """A Config whose agent has networks like those at `path`, so that their weights load."""
    states = read_networks(path, ["actor", "critic"]).values()
    saved = {name: it for state in states for name, it in record_of(state)["settings"].items()}
    if ":" in (view := saved.get("view") or ""):
        check_trusted([Code(view)], path, "import its module first")
    return config_type(**{name: saved[name] for name in saved.keys() & config_type.model_fields})


def fitted_weights(agent: object, weights: Weights) -> Weights:
    """The weights as the agent's networks take them. Raises if they are of other networks."""
    networks = networks_of(agent)
    for name in weights.keys() - networks.keys():
        raise ValueError(f"It has no {name}.")
    return {name: _fitted(networks[name], state) for name, state in weights.items()}


def _fitted(network: nn.Module, state: StateDict) -> StateDict:
    if isinstance(network, Network):
        return network.fitted(state)
    records.check_shapes(network, state)
    if find_record(state):
        records.check_computes_the_same(network, state)
    return state


def read_networks(path: str | PathLike, names: list[str]) -> Weights:
    actor = actor_file(path)
    files = {name: actor.with_name(actor.name.replace("actor", name)) for name in names}
    found = {name: file for name, file in files.items() if file != actor and file.exists()}
    if "actor" in names or not found:
        found = {"actor": actor} | found
    states = {name: read_tensors(file) for name, file in found.items()}
    if "actor" in states and not find_record(
        states["actor"]
    ):  # as in {"actor": ..., "critic": ...}
        for state in reversed(_our_networks(states["actor"]).values()):
            states[record_of(state)["role"]] = state
    return states
