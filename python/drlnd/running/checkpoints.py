"""Finding, reading and loading saved networks."""

import copy
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch

from drlnd.files import user_path
from drlnd.learning.agent import AnyConfig, BaseAgent
from drlnd.learning.policy import RECORD, Policy, record_of
from drlnd.running.foreign import import_policy
from drlnd.running.shipped import PREFIX, shipped
from drlnd.running.tensor_file import read_tensors

Weights = dict[str, dict[str, Any]]  # a state dict for each of an agent's networks


def copy_weights(agent: BaseAgent) -> Weights:
    """The agent's networks as they are now, on the CPU so that they open anywhere."""
    return {
        name: {
            key: value.to("cpu", copy=True) if torch.is_tensor(value) else copy.deepcopy(value)
            for key, value in network.state_dict().items()
        }
        for name, network in agent.networks().items()
    }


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
    if not (isinstance(content, dict) and RECORD in content):
        return import_policy(content, path, forward)
    if forward:
        raise ValueError(f"{path} describes its own forward pass, so it takes no other.")
    try:
        if content[RECORD]["role"] != "actor":
            raise ValueError("it is a critic, which judges actions; playing needs the actor.")
        policy = Policy.from_state_dict(content)
    except ValueError as error:
        raise ValueError(f"{path} cannot be played: {error}") from None
    except (KeyError, TypeError, RuntimeError):
        raise ValueError(f"{path} is damaged: its weights do not fit its own record.") from None
    if not are_finite({"actor": content}):
        raise ValueError(f"{path} cannot be played: some of its weights are not numbers.")
    return policy


def load_weights(agent: BaseAgent, path: str | PathLike) -> None:
    """Give the agent the actor at `path`, and the critic beside it if there is one."""
    networks, states = agent.networks(), _read_networks(path)
    states = {name: state for name, state in states.items() if name in networks}
    for name, state in states.items():  # all or none
        try:
            networks[name].check_fits(state)
        except ValueError as error:
            raise ValueError(f"{path} does not fit this agent. {error}") from None
    for name, state in states.items():
        networks[name].load_state_dict(state)


def saved_config(config_type: type[AnyConfig], path: str | PathLike) -> AnyConfig:
    """A Config whose agent has networks like those at `path`, so that their weights load."""
    records = [state[RECORD]["settings"] for state in _read_networks(path).values()]
    saved = {name: value for record in records for name, value in record.items()}
    return config_type(**{name: saved[name] for name in saved.keys() & config_type.model_fields})


def _read_networks(path: str | PathLike) -> Weights:
    actor = actor_file(path)
    files = {"actor": actor}
    critic = actor.with_name(actor.name.replace("actor", "critic"))
    if critic != actor and critic.exists():
        files["critic"] = critic
    states = {name: read_tensors(file) for name, file in files.items()}
    for state in states.values():
        record_of(state)
    return states
