"""The networks that an agent holds, whoever wrote it, and the names of their checkpoints."""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from torch import nn
from torch.optim import Optimizer

ACTORS = "actor", "qnetwork", "policy"
MAX_DEPTH = 3  # as in agent.agents[0].actor_local
MAX_ITEMS = 100  # a longer list is a memory, not a team


def networks_of(agent: object) -> dict[str, nn.Module]:
    """`actor_local` is "actor" and `critic_local` is "critic". Targets are left out."""
    networks: dict[str, nn.Module] = {}
    for path, network in _held(agent, (), set()):
        words = re.findall(r"[^\W_]+", "_".join(path).lower())
        if "target" not in words and next(network.parameters(), None) is not None:
            name = "_".join(word for word in words if word != "local") or "network"
            networks[f"{name}_{len(networks)}" if name in networks else name] = network
    others = [name for name in networks if "critic" not in name]
    actor = next(
        (name for name in ACTORS if name in networks), others[0] if len(others) == 1 else None
    )
    return {"actor" if name == actor else name: network for name, network in networks.items()}


def _held(thing: Any, path: tuple[str, ...], seen: set[int]) -> Iterator[tuple[Any, nn.Module]]:
    if id(thing) in seen or isinstance(thing, type | ModuleType | Optimizer):
        return
    seen.add(id(thing))
    if isinstance(thing, nn.Module) and path:
        yield path, thing
    elif len(path) < MAX_DEPTH:
        for name, part in _parts(thing):
            yield from _held(part, (*path, str(name)), seen)


def _parts(thing: Any) -> list[tuple[Any, Any]]:
    if isinstance(thing, nn.Module):  # the agent is a module itself
        return list(thing.named_children())
    if isinstance(thing, list | tuple | dict):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return list(items) if len(thing) <= MAX_ITEMS else []
    return list(getattr(thing, "__dict__", {}).items())
