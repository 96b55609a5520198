"""Saving an object's changing parts as tensors and plain data, for an exact resume."""

from typing import Any, ClassVar

import numpy as np
import torch


class Stateful:
    """Gives `state_dict` and `load_state_dict` for the attributes named in `saved`.

    One may be plain data, an array, a tensor, a NumPy generator, or have a `state_dict` itself.
    """

    saved: ClassVar[tuple[str, ...]] = ()

    def saved_names(self) -> tuple[str, ...]:
        return self.saved

    def state_dict(self) -> dict[str, Any]:
        return {name: _pack(getattr(self, name)) for name in self.saved_names()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self.saved_names():
            self.restore(name, state[name])

    def restore(self, name: str, stored: Any) -> None:
        part = getattr(self, name, None)
        if isinstance(part, torch.optim.Optimizer):
            _check_same_kind(name, part, stored)
        if part is not None and hasattr(part, "load_state_dict"):
            part.load_state_dict(stored)
        elif isinstance(part, np.random.Generator):
            part.bit_generator.state = stored
        elif isinstance(part, np.ndarray | torch.Tensor):
            if stored.shape != part.shape:  # NumPy would broadcast one arm over twenty
                raise ValueError(f"{name} has shape {tuple(stored.shape)}, not {part.shape}.")
            (part.data if torch.is_tensor(part) else torch.from_numpy(part)).copy_(stored)
        else:
            setattr(self, name, stored)


def _pack(part: Any) -> Any:
    if hasattr(part, "state_dict"):
        return part.state_dict()
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    if isinstance(part, np.ndarray):
        return torch.tensor(part)
    return part.item() if isinstance(part, np.generic) else part


def _check_same_kind(name: str, optimizer: torch.optim.Optimizer, stored: Any) -> None:
    """torch would take another kind's state, and fail at the next step."""
    if not optimizer.defaults.keys() <= stored["param_groups"][0].keys():
        raise ValueError(f"its {name} was not a {type(optimizer).__name__}.")
