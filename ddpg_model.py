"""DDPG's two networks.

Called as `actor(states)` or `critic(states, actions)`, they take raw observations and actions.
Their layers work on features: what the view, or else the normaliser, makes of an observation.
"""

from typing import Any

import torch
from torch import Tensor, nn

from drlnd.learning.networks import Norm, hidden_layers
from drlnd.learning.policy import Network, Policy, as_array
from drlnd.learning.translator import Translator


def output_layer(inputs: int, outputs: int) -> nn.Linear:
    """Starts near zero, so that the first actions and values do too."""
    layer = nn.Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -3e-3, 3e-3)
    return layer


class Actor(Policy):
    """The policy mu(s): the action to take in a state, squashed by tanh."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        hidden_sizes: tuple[int, ...] = (64, 64),
        actor_norm: Norm | None = None,
        normalise: bool = True,
        **translation: Any,
    ) -> None:
        """`translation` is `view` and `action_bounds`."""
        translator = Translator(state_size, action_size, normalise=normalise, **translation)
        layers = nn.Sequential(
            *hidden_layers((translator.feature_size, *hidden_sizes), actor_norm),
            output_layer(hidden_sizes[-1], action_size),
        )
        super().__init__(
            translator, layers, "tanh", hidden_sizes=tuple(hidden_sizes), actor_norm=actor_norm
        )


class QNetwork(nn.Module):
    """Layers for the state alone, then layers for it and the action together."""

    def __init__(
        self, sizes: tuple[int, ...], actions: int, joins: int, norm: Norm | None, outputs: int
    ) -> None:
        super().__init__()
        joint_sizes = (sizes[joins] + actions, *sizes[joins + 1 :])
        self.state_layers = nn.Sequential(*hidden_layers(sizes[: joins + 1], norm))
        self.joint_layers = nn.Sequential(
            *hidden_layers(joint_sizes, None if joins else norm),
            output_layer(joint_sizes[-1], outputs),
        )

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.joint_layers(torch.cat([self.state_layers(features), actions], dim=1))


class Critic(Network):
    """The action value Q(s, a): the discounted reward still to come. TD3 keeps two estimates."""

    def __init__(
        self,
        translator: Translator,
        *,
        hidden_sizes: tuple[int, ...],
        critic_norm: Norm | None,
        action_joins_after: int,
        twin_critics: bool,
        atoms: int = 1,
    ) -> None:
        """The critic shares the actor's `translator`, so both see the same features."""
        super().__init__(
            translator,
            hidden_sizes=hidden_sizes,
            critic_norm=critic_norm,
            action_joins_after=action_joins_after,
            twin_critics=twin_critics,
            atoms=atoms,
        )
        sizes = (translator.feature_size, *hidden_sizes)
        self.estimates = nn.ModuleList(
            QNetwork(sizes, translator.action_size, action_joins_after, critic_norm, atoms)
            for _ in range(2 if twin_critics else 1)
        )

    def outputs(self, features: Tensor, actions: Tensor) -> Tensor:
        """Every estimate's last layer: (estimates, batch, atoms)."""
        return torch.stack([estimate(features, actions) for estimate in self.estimates])

    def expectation(self, outputs: Tensor) -> Tensor:
        """Q from a last layer, whose axis goes. Here that layer is Q itself."""
        return outputs.squeeze(-1)

    def value(self, features: Tensor, actions: Tensor) -> Tensor:
        """The first estimate's Q: (batch,)."""
        return self.expectation(self.estimates[0](features, actions))

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        rows = as_array(states)
        outputs = self.translator.outputs(rows, actions.reshape(len(rows), -1).float())
        return self.value(self.features(rows), outputs).reshape(*states.shape[:-1], 1)
