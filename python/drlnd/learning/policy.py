"""Networks whose state dict says how they were built, and the policy that `watch` rebuilds."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.learning.layers import Function, describe, in_numpy, rebuild
from drlnd.learning.translator import Translator

CHECKPOINT_VERSION = 1
RECORD = "_extra_state"  # the key under which torch keeps `get_extra_state` in a state dict
Head = Literal["tanh", "clip", "argmax"]  # how the last layer's values become an action


def as_array(states: Any) -> np.ndarray:
    """Raw observations, of one agent or many, as float32 rows."""
    if isinstance(states, Tensor):
        states = states.detach().cpu().numpy()
    array = np.ascontiguousarray(states, np.float32)
    return array if array.ndim == 2 else array.reshape(-1, array.shape[-1])


def record_of(state_dict: Any) -> Mapping[str, Any]:
    """What a state dict of ours says about its network."""
    if not (isinstance(state_dict, Mapping) and RECORD in state_dict):
        raise ValueError(
            "These weights were not saved by drlnd, so they do not fit its networks; "
            "evaluate and watch can still play them."
        )
    if state_dict[RECORD]["version"] > CHECKPOINT_VERSION:
        raise ValueError("This checkpoint was saved by a newer drlnd; upgrade to open it.")
    return state_dict[RECORD]


class Network(nn.Module):
    """Carries its `settings` in its state dict, and refuses weights saved under others."""

    role = "critic"

    def __init__(self, translator: Translator, **settings: Any) -> None:
        super().__init__()
        self.translator = translator
        self.settings: dict[str, Any] = translator.settings | settings

    def features(self, states: np.ndarray) -> Tensor:
        device = next(self.parameters()).device
        return torch.tensor(self.translator.features(states), device=device)

    def get_extra_state(self) -> dict[str, Any]:
        return {"version": CHECKPOINT_VERSION, "role": self.role, "settings": self.settings}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """The settings are checked, not taken over."""

    def check_fits(self, state_dict: Mapping[str, Any]) -> None:
        record = record_of(state_dict)
        if record["role"] != self.role:
            raise ValueError(f"These are the {record['role']}'s weights, not the {self.role}'s.")
        for name, value in self.settings.items():
            if name not in record["settings"]:
                raise ValueError(f"These weights are of another algorithm, which has no {name}.")
            if record["settings"][name] != value:
                raise ValueError(
                    f"The checkpoint was saved with {name}={record['settings'][name]!r}, "
                    f"but this {self.role} was built with {name}={value!r}."
                )

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self.check_fits(state_dict)  # first, so that a refused checkpoint changes nothing
        return super().load_state_dict(state_dict, *args, **kwargs)


class Policy(Network):
    """Raw observations in, raw actions out: a translator, some layers and a head."""

    role = "actor"

    def __init__(
        self, translator: Translator, layers: nn.Sequential, head: Head, **settings: Any
    ) -> None:
        super().__init__(translator, **settings)
        self.layers, self.head = layers, head
        self.description = describe(layers)
        self._twin: tuple[Tensor, int, list[Function]] | None = None

    @staticmethod
    def from_state_dict(state_dict: Mapping[str, Any]) -> "Policy":
        """Any algorithm's policy, without that algorithm's module."""
        record = record_of(state_dict)
        names = ("state_size", "action_size", "view", "normalise", "action_bounds")
        translator = Translator(**{name: record["settings"][name] for name in names})
        with torch.device("meta"):  # no memory and no random numbers are spent before loading
            policy = Policy(translator, rebuild(record["layers"]), record["head"])
        policy.load_state_dict({key: state_dict[key] for key in policy.state_dict()}, assign=True)
        return policy.eval()

    def forward(self, states: Tensor) -> Tensor:
        """Raw actions; or, if they are discrete, each choice's value or logit."""
        rows = as_array(states)
        result = self.layers(self.features(rows))
        if self.head != "argmax":
            result = self.translator.actions(rows, result.tanh() if self.head == "tanh" else result)
        return result.reshape(*states.shape[:-1], -1)

    def outputs(self, states: np.ndarray) -> np.ndarray:
        """The last layer's values for float32 rows, quickly and with no gradient."""
        if self._twin is None or self._twin[0].data_ptr() != self._twin[1]:  # moved or copied
            weight = next(self.layers.parameters())
            self._twin = weight, weight.data_ptr(), in_numpy(self.layers)
        values = self.translator.features(states)
        for function in self._twin[2]:
            values = function(values)
        return values

    def act(self, states: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        """Raw actions for float32 rows: (rows, action_size), or (rows,) choices."""
        outputs = self.outputs(states)
        if self.head == "argmax":
            return outputs.argmax(1)
        if self.head == "tanh":
            outputs = np.tanh(outputs)
        return self.translator.actions(states, outputs if noise is None else outputs + noise)

    def get_extra_state(self) -> dict[str, Any]:
        normaliser = self.translator.normaliser
        return super().get_extra_state() | {
            "layers": self.description,
            "head": self.head,
            "normaliser": normaliser.state_dict() if normaliser else None,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self._twin = None
        if self.translator.normaliser:
            self.translator.normaliser.load_state_dict(state["normaliser"])
