"""PPO's two networks. Edit them as you like: `forward` is what acts, learns and is saved.

Both take raw observations. Their `translator` makes features of an observation, by the view or
else the normaliser, and turns the actor's outputs into the task's actions.
"""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from drlnd import Network, Translator
from drlnd.learning.normaliser import Normaliser
from pixel_model import encoder_for

Activation = Literal["tanh", "relu"]


def orthogonal(layer: nn.Linear, gain: float) -> nn.Linear:
    """Starts so that a signal keeps its size, times `gain`."""
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def hidden_layers(sizes: tuple[int, ...], activation: Activation) -> nn.Sequential:
    """fc1, activation1, fc2, activation2 and so on, through `sizes`."""
    layers = nn.Sequential()
    for number, (inputs, outputs) in enumerate(pairwise(sizes), 1):
        layers.add_module(f"fc{number}", orthogonal(nn.Linear(inputs, outputs), math.sqrt(2)))
        layers.add_module(f"activation{number}", nn.Tanh() if activation == "tanh" else nn.ReLU())
    return layers


class Actor(Network):
    """The policy pi(a|s), as a Gaussian's mean; or, for discrete actions, as each one's logit."""

    def __init__(
        self,
        translator: Translator,
        hidden_sizes: tuple[int, ...],
        activation: Activation,
        initial_deviation: float,
    ) -> None:
        super().__init__(translator, hidden_sizes=hidden_sizes, activation=activation)
        size = translator.action_size
        self.encoder, features = encoder_for(translator)  # nothing, unless it sees pictures
        self.hidden = hidden_layers((features, *hidden_sizes), activation)
        self.output = orthogonal(nn.Linear(hidden_sizes[-1], size), 0.01)  # no action is preferred
        if not translator.discrete:  # trained like a weight, and the same in every state
            self.log_deviation = nn.Parameter(torch.full([size], initial_deviation).log())

    def forward(self, states: Tensor) -> Tensor:
        x = self.output(self.hidden(self.encoder(self.translator.features(states))))
        # Not clipped: a mean beyond the bounds would get no gradient to bring it back.
        return x if self.translator.discrete else self.translator.actions(states, x, clip=False)


class Critic(Network):
    """The state value V(s): the discounted reward still to come. It may see a whole team."""

    role = "critic"

    def __init__(
        self,
        translator: Translator,
        hidden_sizes: tuple[int, ...],
        activation: Activation,
        team_size: int,
    ) -> None:
        super().__init__(
            translator, hidden_sizes=hidden_sizes, activation=activation, team_size=team_size
        )
        self.team_size = team_size
        self.encoder, features = encoder_for(translator)
        self.hidden = hidden_layers((team_size * features, *hidden_sizes), activation)
        self.output = orthogonal(nn.Linear(hidden_sizes[-1], 1), 1)
        # The layers give values in deviations of the return, whatever the size of the rewards.
        self.returns = Normaliser(1)

    def forward(self, states: Tensor) -> Tensor:
        x = self.encoder(self.translator.features(states))
        if self.team_size > 1:  # each row's own features, followed by those of its team mates
            teams = x.unflatten(0, (-1, self.team_size))
            x = torch.cat([teams.roll(-turn, 1) for turn in range(self.team_size)], 2).flatten(0, 1)
        return self.output(self.hidden(x)) / self.returns.scale
