"""SAC's actor. Its critics are DDPG's. Edit it as you like: `forward` acts, learns and is saved."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from ddpg_model import hidden_layers, output_layer
from drlnd import Network, Translator

LOG_DEVIATIONS = -5, 2  # the lowest and the highest


class Actor(Network):
    """The policy pi(a|s): a Gaussian whose mean and deviation depend on the state, then tanh."""

    def __init__(self, translator: Translator, hidden_sizes: tuple[int, ...]) -> None:
        super().__init__(translator, hidden_sizes=hidden_sizes)
        self.hidden = hidden_layers((translator.feature_size, *hidden_sizes), None)
        self.mean = output_layer(hidden_sizes[-1], translator.action_size)
        self.log_deviation = output_layer(hidden_sizes[-1], translator.action_size)

    def forward(self, states: Tensor, draws: Tensor | None = None) -> Any:
        """The action at the mean; or, from draws of N(0, 1), actions and log pi(a|s)."""
        x = self.hidden(self.translator.features(states))
        if draws is None:
            return self.translator.actions(states, torch.tanh(self.mean(x)))
        log_deviation = self.log_deviation(x).clamp(*LOG_DEVIATIONS)
        u = self.mean(x) + log_deviation.exp() * draws  # so the gradient flows through the draw
        log_gaussian = -0.5 * draws.square() - log_deviation - 0.5 * math.log(2 * math.pi)
        # log(1 - tanh(u)^2), in a form that stays finite where tanh rounds to 1.
        log_slope = 2 * (math.log(2) - u - nn.functional.softplus(-2 * u))
        return self.translator.actions(states, torch.tanh(u)), (log_gaussian - log_slope).sum(1)
