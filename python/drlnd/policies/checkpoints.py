"""Finding, reading and loading saved networks."""

from collections import OrderedDict
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch
from torch import nn

from drlnd.files import user_path
from drlnd.learning.agent import BaseConfig
from drlnd.policies import records, version_1
from drlnd.policies.foreign import import_policy
from drlnd.policies.holdings import networks_of
from drlnd.policies.network import Network
from drlnd.policies.policy import Policy
from drlnd.policies.records import RECORD, StateDict, find_record, record_of
from drlnd.policies.shipped import PREFIX, shipped
from drlnd.policies.tensor_file import read_tensors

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
    if not find_record(content):
        return import_policy(content, path, forward)
    if forward:
        raise ValueError(f"{path} describes its own forward pass, so it takes no other.")
    try:
        record = record_of(content)
        is_old = record["version"] == 1 and record["role"] == "actor"
        if not are_finite({"actor": content}):
            raise ValueError("some of its weights are not numbers.")
        return Policy(version_1.playable(content) if is_old else content)
    except ValueError as error:
        raise ValueError(f"{path} cannot be played: {error}") from None
    except AttributeError, LookupError, TypeError, RuntimeError:
        raise ValueError(f"{path} is damaged: its weights do not fit its own record.") from None


def load_weights(agent: object, path: str | PathLike) -> None:
    """Give the agent the actor at `path`, and its other networks if they lie beside it."""
    networks = networks_of(agent)
    states = _read_networks(path, list(networks))
    try:  # all or none
        states = fitted_weights(agent, states)
    except ValueError as error:
        raise ValueError(f"{path} does not fit this agent. {error}") from None
    for name, state in states.items():
        networks[name].load_state_dict(state, strict=False)


def saved_config[Config: BaseConfig](config_type: type[Config], path: str | PathLike) -> Config:
    """A Config whose agent has networks like those at `path`, so that their weights load."""
    states = _read_networks(path, ["actor", "critic"]).values()
    saved = {name: it for state in states for name, it in record_of(state)["settings"].items()}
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


def _read_networks(path: str | PathLike, names: list[str]) -> Weights:
    actor = actor_file(path)
    files = {name: actor.with_name(actor.name.replace("actor", name)) for name in names}
    found = {name: file for name, file in files.items() if file != actor and file.exists()}
    if "actor" in names or not found:
        found = {"actor": actor} | found
    return {name: read_tensors(file) for name, file in found.items()}
