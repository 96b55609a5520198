"""Telling the networks that act from the critics, optimisers and other things saved with them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from torch import nn

from drlnd.policies.foreign.saved_layers import Layers, is_sideline, saved_layers
from drlnd.tasks.task import TASKS, Task, task_with_sizes, task_with_team_sizes

Sizes = tuple[int, int]  # observations and actions
COURSE_SIZES = [task.sizes for task in TASKS.values() if task.sizes and not task.is_match]
# A critic sees an observation, perhaps with an action, of one agent or of a whole team.
CRITIC_INPUTS = {
    seen * agents
    for task in TASKS.values()
    if task.sizes
    for seen in (task.sizes[0], sum(task.sizes))
    for agents in (1, task.team_size)
}


@dataclass(frozen=True)
class Actor:
    """Layers, some of which lead from an observation to an action."""

    name: str
    parts: Layers
    sizes: Sizes

    @property
    def task(self) -> Task | None:
        return task_with_sizes(*self.sizes) or task_with_team_sizes(*self.sizes)


def find_actors(content: Any, file_name: str) -> list[Actor]:
    """Every actor in a checkpoint: local ones before their targets, otherwise in its order."""
    layers = saved_layers(content)
    if any("translator" in name.split(".") for name in layers):
        raise ValueError(
            "it was saved by drlnd, but has lost its _extra_state, which says how to play it."
        )
    if not _shapes(layers):
        raise ValueError("it holds no state dict with linear layers.")
    actors = [actor for sizes in COURSE_SIZES for actor in _actors("", layers, sizes)]
    actors = actors or _actors_of_another_task(layers, file_name)
    actors.sort(key=lambda actor: is_sideline(actor.name))
    for name, layer in actors[0].parts.items():
        if not layer.kind and any("weight" in role for role in layer.tensors):
            raise ValueError(f"its {name} is not a linear layer, a batch norm or a layer norm.")
    return actors


def _actors(name: str, layers: Layers, sizes: Sizes) -> list[Actor]:
    """The innermost groups of layers, by their dotted names, that connect the two sizes."""
    if not _connects(layers, sizes):
        return []
    groups: dict[str, Layers] = defaultdict(dict)
    for key, layer in layers.items():
        group, dot, rest = key.partition(".")
        if dot:
            groups[f"{name}.{group}" if name else group][rest] = layer
    inner = [actor for group, parts in groups.items() for actor in _actors(group, parts, sizes)]
    return inner or [Actor(name, layers, sizes)]


def _actors_of_another_task(layers: Layers, file_name: str) -> list[Actor]:
    networks: dict[str, Layers] = defaultdict(dict)
    for name, layer in layers.items():
        if layer.kind is nn.Linear and not is_sideline(name):
            networks[layer.home][name] = layer
    acting = [each for each in networks.values() if not _is_critic(each, file_name)]
    if not acting:
        raise ValueError("it is a critic, which judges actions; playing needs the actor.")
    sources, sinks = _ends(acting[0])
    # Beside a wider head, a head of one output is a value.
    if len(sources) == 1 and (actors := _actors("", layers, (sources.pop(), max(sinks)))):
        return actors
    raise ValueError("its linear layers do not form a chain from observations to actions.")


def _is_critic(layers: Layers, file_name: str) -> bool:
    sources, sinks = _ends(layers)
    # Where the action joins in, a layer takes a few more values than the one before it gives.
    action_joins = any(sink < source < 1.5 * sink for source in sources for sink in sinks)
    return (
        ("critic" in file_name.lower() and "actor" not in file_name.lower())
        or (len(sources) > 1 and (action_joins or 1 in sinks))
        or (sinks == {1} and sources <= CRITIC_INPUTS)
    )


def _shapes(layers: Layers) -> list[Sizes]:
    return [(layer.inputs, layer.outputs) for layer in layers.values() if layer.kind is nn.Linear]


def _ends(layers: Layers) -> tuple[set[int], set[int]]:
    """The widths that no layer produces, and those that none consumes."""
    shapes = _shapes(layers)
    consumed = {inputs for inputs, outputs in shapes if inputs != outputs}
    produced = {outputs for inputs, outputs in shapes if inputs != outputs}
    return consumed - produced or {shapes[0][0]}, produced - consumed or {shapes[-1][1]}


def _connects(layers: Layers, sizes: Sizes) -> bool:
    shapes = _shapes(layers)
    if not shapes or sizes[0] not in _ends(layers)[0]:  # a hidden layer may be 24 wide, too
        return False
    reached: set[int] = set()
    for _ in shapes:
        reached = {outputs for inputs, outputs in shapes if inputs in reached or inputs == sizes[0]}
    return sizes[1] in reached
