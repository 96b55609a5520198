"""Checkpoints of format version 1, which listed an actor's layers in place of a graph.

Their tensors had other names, in the same order as today's, and the normalisers were in the record.
"""

from typing import Any

import torch
from torch import Tensor, nn

from drlnd.learning.normaliser import Normaliser
from drlnd.policies import records
from drlnd.policies.chain import Chain
from drlnd.policies.graph import Graph
from drlnd.policies.probes import agree
from drlnd.policies.records import RECORD, StateDict
from drlnd.policies.translator import Translator
from drlnd.tasks.views import NAMES

LAYERS = "Linear BatchNorm1d LayerNorm ReLU Tanh LeakyReLU ELU GELU Dropout SELU SiLU Mish".split()
TRANSLATION = "state_size", "action_size", "view", "normalise", "action_bounds", "discrete"


def playable(state_dict: StateDict) -> StateDict:
    """An actor, as a checkpoint of today's format."""
    record = state_dict[RECORD]
    settings = record["settings"] | {"discrete": record["head"] == "argmax"}
    if settings["view"] not in (None, *NAMES):  # a file may not choose what is imported
        raise ValueError(f"it needs the view {settings['view']!r}, which drlnd does not have.")
    translator = Translator(**{name: settings[name] for name in TRANSLATION})
    if translator.normaliser is not None:
        translator.normaliser.load_state_dict(_statistics(record["normaliser"]))
    kinds = {name: getattr(nn, name) for name in LAYERS}
    with torch.device("meta"):  # no memory and no random numbers are spent before loading
        layers = nn.Sequential(*(kinds[name](*arguments) for name, *arguments in record["layers"]))
    weights = {name: state_dict[f"layers.{name}"].cpu() for name in layers.state_dict()}
    layers.load_state_dict(weights, assign=True)
    return Chain(translator, layers, record["head"]).checkpoint()


def fitted(network: Any, state_dict: StateDict) -> StateDict:
    """The weights under the network's own names. Raises if they are another's."""
    record = state_dict[RECORD]
    recorded = {name: it for name, it in network.settings.items() if name in record["settings"]}
    records.check_settings(record, network.role, recorded)
    weights = renamed(network, state_dict)
    records.check_shapes(network, weights)
    if network.role == "actor":  # a critic's layers were not recorded
        _check_plays_the_same(network, weights, playable(state_dict))
    return weights


def renamed(network: nn.Module, state_dict: StateDict) -> dict[str, Tensor]:
    record, own = state_dict[RECORD], records.saved_tensors(network)
    weights: dict[str, Tensor] = {}
    for path, module in network.named_modules(remove_duplicate=False):
        if isinstance(module, Normaliser):
            saved = record.get("returns" if path == "returns" else "normaliser")
            statistics = _statistics(saved) if saved else module.state_dict()
            weights |= {f"{path}.{name}": value for name, value in statistics.items()}
    names, tensors = [name for name in own if name not in weights], records.tensors_of(state_dict)
    if len(names) != len(tensors):
        raise ValueError(
            f"These weights are of other layers: {len(tensors)} tensors, and not {len(names)}."
        )
    return weights | dict(zip(names, tensors.values(), strict=True))


def _statistics(saved: dict[str, Any]) -> dict[str, Tensor]:
    moments = {name: saved[name].float() for name in ("mean", "variance", "scale")}
    return {"count": torch.tensor(saved["count"]), **moments}


def _check_plays_the_same(network: nn.Module, weights: StateDict, old: StateDict) -> None:
    record = old[RECORD]
    graph = Graph.from_data(record["graph"], old)
    expected = graph.run(*(it.cpu() for it in records.inputs_for(network, record)))
    outputs = records.outputs_with(network, weights, record).cpu()
    if record["settings"]["discrete"]:  # a dueling network played by its advantages alone
        expected, outputs = (it - it.mean(1, keepdim=True) for it in (expected, outputs))
    else:
        outputs = outputs.clamp(*torch.tensor(record["settings"]["action_bounds"]))
    if not agree(expected, outputs):
        raise records.another_forward(network, graph, record)
