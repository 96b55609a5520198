"""Between a task's raw numbers and a network's own: the first and last thing in a `forward`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import has_torch_function

from drlnd.learning.agent import BaseAgent, Bounds, checked_bounds
from drlnd.learning.normaliser import Normaliser
from drlnd.policies.acting import recall
from drlnd.tasks.pixels import Pixels, recorded
from drlnd.tasks.views import find_view


class Translator(nn.Module):
    """Applies the view or else the normaliser, and maps outputs in [-1, 1] to the task's bounds."""

    centre: Tensor
    reach: Tensor

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        view: str | None = None,
        normalise: bool = False,
        action_bounds: Bounds = (-1, 1),
        discrete: bool = False,
        pixels: Pixels | None = None,
    ) -> None:
        super().__init__()
        self.pixels = pixels
        self.state_size, self.action_size, self.discrete = state_size, action_size, discrete
        self.view = found = find_view(view) if view else None
        if found and (found.state_size, found.action_size) != (state_size, action_size):
            raise ValueError(
                f"view={view!r} is for {found.state_size} observations and "
                f"{found.action_size} actions, not {state_size} and {action_size}."
            )
        self.seen = _ViewFunction(found.features) if found else None
        self.frames = _ViewFunction(found.frames) if found and found.frames else None
        self.feature_size = (
            found.features(torch.ones(2, state_size)).shape[1] if found else state_size
        )
        # A view scales its own features, some of them down on purpose.
        self.normaliser = Normaliser(state_size) if normalise and not found else None
        low, high = checked_bounds(action_bounds, action_size)
        self.register_buffer("centre", torch.tensor((high + low) / 2), persistent=False)
        self.register_buffer("reach", torch.tensor((high - low) / 2), persistent=False)
        self.rescales = bool((low != -1).any() or (high != 1).any())
        self.view_name, self.bounds = view, (tuple(low.tolist()), tuple(high.tolist()))

    @classmethod
    def of(cls, agent: BaseAgent) -> Translator:
        """For that agent's task and settings. Its networks share one, so they see alike."""
        task: dict[str, Any] = {"action_bounds": agent.action_bounds, "discrete": agent.discrete}
        view, normalise = agent.config.view, agent.config.normalise is not False
        sizes = agent.state_size, agent.action_size
        return cls(*sizes, view=view, normalise=normalise, pixels=agent.pixels, **task)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "state_size": self.state_size,
            "action_size": self.action_size,
            "view": self.view_name,
            "normalise": self.normaliser is not None,
            "action_bounds": [list(end) for end in self.bounds],
            "discrete": self.discrete,
        } | recorded(self.pixels)

    def features(self, states: Tensor) -> Tensor:
        """What the layers see of raw observations: (rows, feature_size)."""
        if states.shape[1] != self.state_size:
            raise ValueError(f"Expected rows of {self.state_size} observations: {states.shape}.")
        if self.seen is not None:
            return self.seen.quickly(states)
        if self.normaliser is not None:
            return self.normaliser(states)
        if self.pixels is None:
            return states
        pictures, actions = states.tensor_split([self.pixels.picture_values], dim=1)
        return torch.cat([pictures / 128 - 1, actions], dim=1)

    def actions(self, states: Tensor, outputs: Tensor, clip: bool = True) -> Tensor:
        """The raw actions that a network's outputs stand for."""
        if self.frames is not None:
            outputs = torch.bmm(self.frames.quickly(states), outputs.unsqueeze(2)).squeeze(2)
        outputs = outputs.clamp(-1, 1) if clip else outputs
        return outputs * self.reach + self.centre if self.rescales else outputs

    def outputs(self, states: Tensor, actions: Tensor) -> Tensor:
        """The inverse of `actions`: what the network would have put out."""
        if self.rescales:
            actions = (actions - self.centre) / self.reach
        if self.frames is None:
            return actions
        return torch.bmm(actions.unsqueeze(1), self.frames.quickly(states)).squeeze(1)

    def observe(self, states: Tensor | np.ndarray) -> None:
        """Show rows of observations to the normaliser, if there is one."""
        if self.normaliser is not None:
            self.normaliser.update(states)


class TeamTranslator(Translator):
    """For rows that hold a whole team side by side. Each player's part is translated by itself."""

    def __init__(self, player: Translator, team_size: int) -> None:
        low, high = (team_size * end for end in player.bounds)
        sizes = team_size * player.state_size, team_size * player.action_size
        super().__init__(*sizes, action_bounds=(low, high))
        self.player, self.feature_size = player, team_size * player.feature_size

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {it: self.player.settings[it] for it in ("view", "normalise")}

    def features(self, states: Tensor) -> Tensor:
        return self.player.features(self._apart(states)).reshape(-1, self.feature_size)

    def outputs(self, states: Tensor, actions: Tensor) -> Tensor:
        apart = actions.reshape(-1, self.player.action_size)
        return self.player.outputs(self._apart(states), apart).reshape(-1, self.action_size)

    def observe(self, states: Tensor | np.ndarray) -> None:
        self.player.observe(self._apart(torch.as_tensor(states)))

    def _apart(self, states: Tensor) -> Tensor:
        return states.reshape(-1, self.player.state_size)


class _ViewFunction(nn.Module):
    """A view takes some hundred small operations, and has no weights to learn."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, states: Tensor) -> Tensor:
        return self.function(states)

    def quickly(self, states: Tensor) -> Tensor:
        """By fast acting, unless torch must see the operations, to trace or differentiate them."""
        traced = (
            has_torch_function((states,)) or torch.jit.is_tracing() or torch.compiler.is_compiling()
        )
        if traced or states.requires_grad or not states.is_cpu or states.dtype != torch.float32:
            return self(states)
        return torch.from_numpy(recall(self, states.numpy()))
