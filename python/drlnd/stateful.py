"""Saving an object's changing parts as tensors and plain data, for an exact resume."""

from typing import Any, ClassVar

import numpy as np
import torch


class Stateful:
    """Gives `state_dict` and `load_state_dict` for the attributes named in `saved`.

    An attribute may be plain data, an array, a NumPy generator, or have a `state_dict` itself.
    """

    saved: ClassVar[tuple[str, ...]] = ()

    def saved_names(self) -> tuple[str, ...]:
        return self.saved

    def state_dict(self) -> dict[str, Any]:
        return {name: _pack(getattr(self, name)) for name in self.saved_names()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self.saved_names():
            part, stored = getattr(self, name), state[name]
            if hasattr(part, "load_state_dict"):
                part.load_state_dict(stored)
            elif isinstance(part, np.random.Generator):
                part.bit_generator.state = stored
            elif isinstance(part, np.ndarray):
                if stored.shape != part.shape:  # NumPy would broadcast one arm over twenty
                    raise ValueError(f"{name} has shape {tuple(stored.shape)}, not {part.shape}.")
                part[...] = stored.cpu().numpy()
            else:
                setattr(self, name, stored)


def _pack(part: Any) -> Any:
    if hasattr(part, "state_dict"):
        return part.state_dict()
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    if isinstance(part, np.ndarray):
        return torch.tensor(part)
    return part
