"""A policy that plays from its graph, without the code that made it."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.policies.acting import predict
from drlnd.policies.graph import Graph
from drlnd.policies.network import TakesAnyRows
from drlnd.policies.records import RECORD, StateDict, record_of, tensors_of
from drlnd.tasks.task import task_with_team_sizes


class NeedsClassError(ValueError):
    """The checkpoint has no graph that stands for its agent."""


def best_actions(actor: nn.Module, settings: Mapping[str, Any], states: Any) -> np.ndarray:
    """What an actor plays without noise: (rows, action_size) raw actions, or (rows,) choices."""
    outputs = predict_by_team(actor, states)
    if settings["discrete"]:
        return outputs.argmax(-1)
    return outputs.clip(*np.array(settings["action_bounds"], np.float32))


def predict_by_team(actor: nn.Module, states: Any) -> np.ndarray:
    """`predict`, with a row for each player even if the actor takes a whole team in each."""
    size = getattr(getattr(actor, "translator", actor), "state_size", None)
    if isinstance(actor, TakesAnyRows) and size not in (None, np.shape(states)[-1]):
        return predict(actor, np.reshape(states, (-1, size))).reshape(len(states), -1)
    return predict(actor, states)


class Policy(TakesAnyRows):
    """Raw observations in; raw actions out or, if they are discrete, each choice's value."""

    def __init__(self, checkpoint: StateDict) -> None:
        super().__init__()
        record = record_of(checkpoint)
        if record["role"] != "actor":
            raise ValueError("it is a critic, which judges actions; playing needs the actor.")
        if "needs" in record:
            raise NeedsClassError(
                f"it needs {record['needs']}. Build the agent, give it the weights with "
                "drlnd.load_weights(agent, path), and play the agent."
            )
        self._checkpoint = frozendict(tensors_of(checkpoint) | {RECORD: record})
        self.settings, self.wrappers = frozendict(record["settings"]), record.get("wrappers", [])
        self.state_size, self.discrete = self.settings["state_size"], self.settings["discrete"]
        self.team = task_with_team_sizes(self.state_size, self.settings["action_size"]) is not None
        graph = Graph.from_data(record["graph"], checkpoint)
        self._graph = graph if self.discrete else _clipped(graph, *self.settings["action_bounds"])
        for index, tensor in enumerate(self._graph.tensors.values()):  # so that `to` moves them
            self.register_buffer(f"tensor{index}", tensor.detach().clone())
        shape = self.eval()(torch.zeros(2, self.state_size)).shape
        if shape != (2, self.settings["action_size"]):
            raise ValueError(f"for two observations it gives values of shape {tuple(shape)}.")

    @property
    def graph(self) -> Graph:
        tensors = zip(self._graph.tensors, self.buffers(), strict=True)
        return replace(self._graph, tensors=dict(tensors))

    def forward(self, states: Tensor) -> Tensor:
        if states.shape[1] != self.state_size:
            raise ValueError(f"Expected rows of {self.state_size} observations: {states.shape}.")
        return self.graph.run(states.clone())

    def act(self, states: Any) -> np.ndarray:
        """(rows, action_size) raw actions, or (rows,) choices."""
        outputs = predict_by_team(self, states) if self.team else predict(self, states)
        return outputs.argmax(-1) if self.discrete else outputs

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        """The checkpoint that it plays; inside another module, its own tensors."""
        if arguments or options:
            return super().state_dict(*arguments, **options)
        return OrderedDict(self._checkpoint)


def _clipped(graph: Graph, low: list[float], high: list[float]) -> Graph:
    bounds = {"lowest action": torch.tensor(low), "highest action": torch.tensor(high)}
    arguments = [{"value": graph.output}, *({"tensor": name} for name in bounds)]
    nodes = [*graph.nodes, ["clamp.Tensor", arguments, {}]]
    return Graph(nodes, len(nodes), {**graph.tensors, **bounds})
