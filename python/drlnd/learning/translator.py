"""Between a task's raw numbers and a network's own."""

from typing import Any

import numpy as np
import torch
from numba import njit

from drlnd.learning.normaliser import Normaliser
from drlnd.tasks.views import find_view

Bounds = tuple[Any, Any]  # the lowest and the highest action: numbers, or one for each dimension


class Translator:
    """Applies the view or else the normaliser, and maps outputs in [-1, 1] to the task's bounds."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        view: str | None = None,
        normalise: bool = False,
        action_bounds: Bounds = (-1, 1),
    ) -> None:
        self.state_size, self.action_size = state_size, action_size
        self.view = find_view(view) if view else None
        if self.view and (self.view.state_size, self.view.action_size) != (state_size, action_size):
            raise ValueError(
                f"view={view!r} is for {self.view.state_size} observations and "
                f"{self.view.action_size} actions, not {state_size} and {action_size}."
            )
        self.feature_size = self.view.feature_size if self.view else state_size
        self.frames = self.view.frames if self.view else None
        # A view scales its own features, some of them down on purpose.
        self.normaliser = Normaliser(state_size) if normalise and not self.view else None
        low, high = (np.full(action_size, bound, np.float32) for bound in action_bounds)
        if not (np.isfinite([low, high]).all() and (low < high).all()):
            raise ValueError(f"action_bounds must be finite and rising, not {action_bounds}.")
        self.centre, self.reach = (high + low) / 2, (high - low) / 2
        self.rescales = bool(self.centre.any() or (self.reach != 1).any())
        self.settings = {
            "state_size": state_size,
            "action_size": action_size,
            "view": view,
            "normalise": self.normaliser is not None,
            "action_bounds": [low.tolist(), high.tolist()],
        }

    def features(self, states: np.ndarray) -> np.ndarray:
        """What the network sees of float32 (rows, state_size) observations."""
        if states.shape[1:] != (self.state_size,):
            raise ValueError(f"Expected rows of {self.state_size} observations: {states.shape}.")
        if self.view:
            return self.view.features(states)
        return self.normaliser(states) if self.normaliser else states

    def actions(self, states: np.ndarray, outputs: Any) -> Any:
        """The raw, clipped actions for a network's outputs, which may be an array or a tensor."""
        frames = self.frames(states) if self.frames else None
        if type(outputs) is np.ndarray:
            outputs = _turned_and_clipped(frames, outputs)
        else:
            outputs = _turned(frames, outputs).clip(-1, 1)
        if not self.rescales:
            return outputs
        return outputs * _like(outputs, self.reach) + _like(outputs, self.centre)

    def outputs(self, states: np.ndarray, actions: Any) -> Any:
        """The inverse of `actions`: what the network would have put out."""
        if self.rescales:
            actions = (actions - _like(actions, self.centre)) / _like(actions, self.reach)
        return _turned(self.frames(states).swapaxes(1, 2), actions) if self.frames else actions


def _like(model: Any, array: np.ndarray) -> Any:
    return model.new_tensor(array) if isinstance(model, torch.Tensor) else array


def _turned(frames: np.ndarray | None, vectors: Any) -> Any:
    """Each row's matrix, if there are any, times its vector."""
    return vectors if frames is None else (_like(vectors, frames) @ vectors[..., None])[..., 0]


@njit(cache=True)
def _turned_and_clipped(frames: np.ndarray | None, vectors: np.ndarray) -> np.ndarray:
    """For acting, where NumPy's own calls would take a tenth of a run."""
    result = np.empty_like(vectors)
    rows, size = vectors.shape
    for row in range(rows):
        for output in range(size):
            value = vectors[row, output]
            if frames is not None:
                value = np.float32(0)
                for part in range(size):
                    value += frames[row, output, part] * vectors[row, part]
            result[row, output] = 1 if value > 1 else -1 if value < -1 else value  # NaN stays
    return result
