"""The layers in a checkpoint, wherever it keeps them and whatever it calls them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

MAX_DEPTH = 8  # of dicts and lists inside each other
MAX_LAYERS = 500
MAX_WEIGHTS = 5_000_000  # in one layer
# A noisy layer acts with its means.
ALIASES = frozendict(
    {"weight_mu": "weight", "mu_weight": "weight", "bias_mu": "bias", "mu_bias": "bias"}
)
# What people call the parts that do not act: value branches, slow copies and a policy's spread.
SIDELINE = re.compile(
    r"critic|value|target|baseline|std|sigma|\b(fc)?(v|val|vf|c|old|var|logvar)(fc)?\b"
)


@dataclass(frozen=True, eq=False)
class SavedLayer:
    home: str  # the keys that lead to its state dict
    kind: type[nn.Module] | None  # None for anything that a policy cannot be made of
    tensors: dict[str, Tensor]
    inputs: int = 0
    outputs: int = 0

    @property
    def untouched(self) -> bool:
        """Is this a norm that was declared but never called? Training moves these from zero."""
        moving = [self.tensors[key] for key in ("bias", "running_mean") if key in self.tensors]
        return bool(moving) and not any(tensor.any() for tensor in moving)

    def module(self) -> nn.Module:
        assert self.kind
        sizes = (self.inputs, self.outputs) if self.kind is nn.Linear else (self.outputs,)
        with torch.device("meta"):  # so that no random numbers are spent
            module = self.kind(*sizes)
        # What a layer with bias=False or affine=False lacks, and torch 0.4's batch norm.
        absent = {
            "weight": torch.ones(self.outputs),
            "bias": torch.zeros(self.outputs),
            "num_batches_tracked": torch.tensor(0),
        }
        state = {}
        for key, blank in module.state_dict().items():
            tensor = self.tensors.get(key, absent.get(key))
            if tensor is None or tensor.shape != blank.shape:
                raise ValueError(f"a layer's {key} is missing or has the wrong shape.")
            state[key] = tensor.detach().to(blank.dtype).contiguous()
            if not state[key].isfinite().all():
                raise ValueError("some of its weights are not numbers.")
        module.load_state_dict(state, assign=True)
        return module


Layers = dict[str, SavedLayer]  # by dotted name, in the order of declaration


def is_sideline(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return bool(SIDELINE.search(" ".join(words).lower()))


def saved_layers(content: Any) -> Layers:
    found: dict[tuple[str, str], dict[str, Tensor]] = defaultdict(dict)
    for keys, tensor in _tensors(content, (), set()):
        *home, key = (re.sub(r"[^\w.]", "_", key) for key in keys)  # names go into a command
        owner, _, role = key.rpartition(".")
        name = ".".join(filter(None, [*home, owner])) or "layer"
        found[".".join(home), name][ALIASES.get(role, role)] = tensor
    layers = {
        name: _layer(home, tensors)
        for (home, name), tensors in found.items()
        if any("weight" in role or "mean" in role for role in tensors)
    }
    if len(layers) > MAX_LAYERS:
        raise ValueError(f"it has more than {MAX_LAYERS} layers.")
    return layers


def _tensors(value: Any, keys: tuple[str, ...], seen: set[int]) -> Iterator[tuple[Any, Tensor]]:
    if isinstance(value, Tensor):
        if keys and value.is_floating_point() and value.layout == torch.strided and value.is_cpu:
            yield keys, value
    elif isinstance(value, dict | list | tuple) and len(keys) < MAX_DEPTH and id(value) not in seen:
        seen.add(id(value))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tensors(item, (*keys, str(key)), seen)


def _layer(home: str, tensors: dict[str, Tensor]) -> SavedLayer:
    main = tensors.get("running_mean", tensors.get("weight"))
    if main is None or main.ndim not in (1, 2) or not main.numel():
        return SavedLayer(home, None, tensors)
    if any(tensor.numel() > MAX_WEIGHTS for tensor in tensors.values()):
        raise ValueError(f"one of its layers has more than {MAX_WEIGHTS:,} weights.")
    norm = nn.BatchNorm1d if "running_mean" in tensors else nn.LayerNorm
    return SavedLayer(
        home, nn.Linear if main.ndim == 2 else norm, tensors, main.shape[-1], len(main)
    )
