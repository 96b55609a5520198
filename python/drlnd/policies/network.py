"""A module whose state dict says what it computes, and that refuses weights of anything else."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

from drlnd.policies import records, version_1
from drlnd.policies.probes import device_of
from drlnd.policies.records import StateDict
from drlnd.policies.translator import Translator


class TakesAnyRows(nn.Module):
    """`forward` gets float32 rows, though the call may be with one observation, or with arrays."""

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        if all(
            isinstance(it, Tensor) and it.ndim == 2 and it.dtype == torch.float32 for it in inputs
        ):
            return super().__call__(*inputs, **options)
        if not all(hasattr(it, "__array__") for it in inputs):  # a student's own further arguments
            return super().__call__(*inputs, **options)
        tensors = [
            torch.as_tensor(it, dtype=torch.float32, device=device_of(self)) for it in inputs
        ]
        leading = tensors[0].shape[:-1]
        result = super().__call__(*(it.reshape(leading.numel(), -1) for it in tensors), **options)
        return result.reshape(*leading, *result.shape[1:]) if torch.is_tensor(result) else result


class Network(TakesAnyRows):
    """An `nn.Module` over raw observations. A subclass adds its layers and a `forward`."""

    role = "actor"  # or "critic"
    takes_actions = False  # whether `forward` is of states and actions

    def __init__(self, translator: Translator, **settings: Any) -> None:
        """`settings` are saved with the weights, so that `drlnd.saved_config` can tell them."""
        super().__init__()
        self.translator, self._settings = translator, frozendict(settings)

    @property
    def settings(self) -> dict[str, Any]:
        return self.translator.settings | dict(self._settings)

    def get_extra_state(self) -> dict[str, Any]:
        sizes = self.translator.state_size, self.translator.action_size
        return records.describe(self, self.role, self.settings, sizes[: 1 + self.takes_actions])

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """The record is checked, not taken over."""

    def fitted(self, state_dict: StateDict) -> StateDict:
        """The weights as this network takes them. Raises if they are another's."""
        record = records.record_of(state_dict)
        if record["version"] == 1:
            return version_1.fitted(self, state_dict)
        records.check_settings(record, self.role, self.settings)
        records.check_shapes(self, state_dict)
        records.check_computes_the_same(self, state_dict)
        return state_dict

    def load_state_dict(
        self, state_dict: StateDict, strict: bool = True, assign: bool = False
    ) -> Any:
        """A refused checkpoint changes nothing. With `strict=False`, none is refused."""
        given = state_dict
        if strict and state_dict.get(records.RECORD) != {}:  # empty in a run's state.pt
            state_dict = self.fitted(state_dict)
        elif (record := records.find_record(state_dict)) and record["version"] == 1:
            state_dict = version_1.renamed(self, state_dict)
        weights = OrderedDict(state_dict)
        if self.role != "actor":  # the normaliser is shared, and must stay as the actor learnt it
            own = records.saved_tensors(self)
            weights |= {name: own[name] for name in own if "translator" in name.split(".")}
        for name, module in self.named_modules():
            if isinstance(module, Network):
                weights.setdefault(f"{name}.{records.RECORD}".lstrip("."), {})
        keys = super().load_state_dict(weights, strict, assign)
        records.note_loaded(self, given)
        return keys
