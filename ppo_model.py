"""PPO's two networks.

Called as `actor(states)` or `critic(states)`, they take raw observations, and give the likeliest
raw action or the value. Their layers work on features: what the view, or else the normaliser,
makes of an observation.
"""

import math
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.learning.networks import hidden_layers
from drlnd.learning.normaliser import Normaliser
from drlnd.learning.policy import Network, Policy, as_array
from drlnd.learning.translator import Translator

Activation = Literal["tanh", "relu"]
ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}
LOG_ROOT_TAU = 0.5 * math.log(math.tau)


def orthogonal_layers(sizes: tuple[int, ...], activation: Activation, gain: float) -> nn.Sequential:
    """Layers through `sizes` that keep a signal's size, and a last one that scales it by `gain`."""
    hidden = hidden_layers(sizes[:-1], activation=ACTIVATIONS[activation])
    layers = nn.Sequential(*hidden, nn.Linear(sizes[-2], sizes[-1]))
    for layer in layers:
        if isinstance(layer, nn.Linear):
            nn.init.orthogonal_(layer.weight, gain if layer is layers[-1] else math.sqrt(2))
            nn.init.zeros_(layer.bias)
    return layers


class Actor(Policy):
    """The policy pi(a|s): a Gaussian around the last layer, or if `discrete`, its softmax."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        hidden_sizes: tuple[int, ...] = (64, 64),
        activation: Activation = "relu",
        discrete: bool = False,
        initial_deviation: float = 0.5,
        normalise: bool = True,
        **translation: Any,
    ) -> None:
        """`translation` is `view` and `action_bounds`."""
        translator = Translator(state_size, action_size, normalise=normalise, **translation)
        sizes = (translator.feature_size, *hidden_sizes, action_size)
        super().__init__(
            translator,
            orthogonal_layers(sizes, activation, gain=0.01),  # at first, no action is preferred
            "argmax" if discrete else "clip",
            hidden_sizes=tuple(hidden_sizes),
            activation=activation,
            discrete=discrete,
        )
        self.discrete = discrete
        if not discrete:  # trained like a weight, and the same in every state
            self.log_deviation = nn.Parameter(torch.full([action_size], initial_deviation).log())

    def sample(self, states: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, Any]:
        """A draw for each row, and the raw action that it stands for."""
        outputs = self.outputs(states)
        if self.discrete:  # the largest logit after Gumbel noise is a draw from the softmax
            choices = (outputs + random.gumbel(size=outputs.shape)).argmax(1)
            return choices[:, None], choices
        deviation = np.exp(self.log_deviation.tolist(), dtype=np.float32)
        samples = outputs + deviation * random.standard_normal(outputs.shape, np.float32)
        return samples, self.translator.actions(states, samples)

    def judge(self, features: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's log-probability, and the policy's mean entropy."""
        outputs = self.layers(features)
        if self.discrete:
            logs = outputs.log_softmax(1)
            return logs.gather(1, samples.long()).squeeze(1), -(logs.exp() * logs).sum(1).mean()
        size = samples.shape[1]
        log_volume = self.log_deviation.sum() + size * LOG_ROOT_TAU
        distances = ((samples - outputs) / self.log_deviation.exp()).square().sum(1)
        return -0.5 * distances - log_volume, log_volume + size / 2


class Critic(Network):
    """The state value V(s): the discounted reward still to come. It may see a whole team."""

    def __init__(
        self,
        translator: Translator,
        *,
        hidden_sizes: tuple[int, ...],
        activation: Activation,
        team_size: int,
    ) -> None:
        """The critic shares the actor's `translator`, so both see the same features."""
        super().__init__(
            translator, hidden_sizes=hidden_sizes, activation=activation, team_size=team_size
        )
        sizes = (team_size * translator.feature_size, *hidden_sizes, 1)
        self.layers, self.team_size = orthogonal_layers(sizes, activation, gain=1), team_size
        # The layers give values in deviations of the return, whatever the size of the rewards.
        self.returns = Normaliser(1)

    @property
    def unit(self) -> float:
        return 1 / self.returns.scale.item()

    def with_team(self, features: Tensor) -> Tensor:
        """Each row's own features, followed by those of its team mates."""
        teams = features.unflatten(0, (-1, self.team_size))
        turns = [teams.roll(-turn, 1) for turn in range(self.team_size)]
        return torch.cat(turns, dim=2).flatten(0, 1)

    def value(self, team_features: Tensor) -> Tensor:
        """V in the critic's own unit: (batch,)."""
        return self.layers(team_features).squeeze(1)

    def forward(self, states: Tensor | np.ndarray) -> Tensor:
        values = self.unit * self.value(self.with_team(self.features(as_array(states))))
        return values.reshape(*states.shape[:-1], 1)

    def get_extra_state(self) -> dict[str, Any]:
        return super().get_extra_state() | {"returns": self.returns.state_dict()}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.returns.load_state_dict(state["returns"])
