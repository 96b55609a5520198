"""DDPG's two networks. Edit them as you like: `forward` is what acts, learns and is saved.

Both take raw observations and actions. Their `translator` makes features of an observation, by
the view or else the normaliser, and turns the actor's outputs into the task's actions.
"""

from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn

from drlnd import Network, Translator

Norm = Literal["batch", "layer"]


def hidden_layers(sizes: tuple[int, ...], norm: Norm | None) -> nn.Sequential:
    """fc1, relu1, fc2, relu2 and so on, through `sizes`. Only the first is normalised."""
    layers = nn.Sequential()
    for number, (inputs, outputs) in enumerate(pairwise(sizes), 1):
        layers.add_module(f"fc{number}", nn.Linear(inputs, outputs))
        if number == 1 and norm == "layer":
            layers.add_module("norm", nn.LayerNorm(outputs))
        layers.add_module(f"relu{number}", nn.ReLU())
        if number == 1 and norm == "batch":
            layers.add_module("norm", nn.BatchNorm1d(outputs))
    return layers


def output_layer(inputs: int, outputs: int) -> nn.Linear:
    """Starts near zero, so that the first actions and values do too."""
    layer = nn.Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -3e-3, 3e-3)
    return layer


class Actor(Network):
    """The policy mu(s): the action to take in a state."""

    def __init__(
        self, translator: Translator, hidden_sizes: tuple[int, ...], actor_norm: Norm | None
    ) -> None:
        super().__init__(translator, hidden_sizes=hidden_sizes, actor_norm=actor_norm)
        self.hidden = hidden_layers((translator.feature_size, *hidden_sizes), actor_norm)
        self.output = output_layer(hidden_sizes[-1], translator.action_size)

    def forward(self, states: Tensor) -> Tensor:
        x = self.hidden(self.translator.features(states))
        x = torch.tanh(self.output(x))
        return self.translator.actions(states, x)


class Critic(Network):
    """The action value Q(s, a): the discounted reward still to come."""

    role, takes_actions = "critic", True

    def __init__(
        self,
        translator: Translator,
        hidden_sizes: tuple[int, ...],
        critic_norm: Norm | None,
        action_joins_after: int,
        twin_critics: bool,
        atoms: int = 1,
        **more: Any,
    ) -> None:
        """`atoms` and `more` are for D4PG's subclass."""
        settings: dict[str, Any] = {
            "hidden_sizes": hidden_sizes,
            "critic_norm": critic_norm,
            "action_joins_after": action_joins_after,
            "atoms": atoms,
            **more,
        }
        super().__init__(translator, twin_critics=twin_critics, **settings)
        sizes, joins = (translator.feature_size, *hidden_sizes), action_joins_after
        joint_sizes = (sizes[joins] + translator.action_size, *sizes[joins + 1 :])
        self.state_layers = hidden_layers(sizes[: joins + 1], critic_norm)
        self.joint_layers = hidden_layers(joint_sizes, None if joins else critic_norm)
        self.output = output_layer(joint_sizes[-1], atoms)
        self.twin = type(self)(translator, twin_critics=False, **settings) if twin_critics else None

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        x = self.state_layers(self.translator.features(states))
        x = torch.cat([x, self.translator.outputs(states, actions)], dim=1)
        return self.output(self.joint_layers(x))

    def twins(self) -> list[Any]:
        """This critic and, in TD3, a second one, which learns and is saved along with it."""
        return [self] if self.twin is None else [self, self.twin]
