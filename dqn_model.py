"""DQN's network, with dueling streams and noisy layers as options.

It takes raw observations, and its `translator` makes features of them, by the view or else the
normaliser. Edit it as you like: `forward` is what acts, learns and is saved.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from drlnd import Network, Translator
from pixel_model import encoder_for

Linear = Callable[[int, int], nn.Module]


class NoisyLinear(nn.Linear):
    """y = (mu_w + sigma_w eps_w) x + mu_b + sigma_b eps_b (Fortunato et al., 2018).

    The noise is factorised: one draw for each input and output, and eps_w is their outer product.
    """

    noise: Tensor  # on the inputs, then on the outputs; zero unless it has just been drawn

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full_like(self.weight, sigma))
        self.bias_sigma = nn.Parameter(torch.full_like(self.bias, sigma))
        self.register_buffer("noise", torch.zeros(inputs + outputs), persistent=False)

    def draw(self, random: np.random.Generator) -> None:
        draws = random.standard_normal(len(self.noise), np.float32)
        self.noise.copy_(torch.from_numpy(np.copysign(np.sqrt(np.abs(draws)), draws)))  # f

    def forward(self, inputs: Tensor) -> Tensor:
        # A copy, because the gradient needs this draw even after the next one.
        input_noise, output_noise = self.noise.clone().split([self.in_features, self.out_features])
        spread = nn.functional.linear(inputs * input_noise, self.weight_sigma, self.bias_sigma)
        return super().forward(inputs) + spread * output_noise


@contextmanager
def perturbed(network: nn.Module, random: np.random.Generator) -> Iterator[None]:
    """Inside, the network's noisy layers have fresh noise. Outside they use their means."""
    layers = [layer for layer in network.modules() if isinstance(layer, NoisyLinear)]
    for layer in layers:
        layer.draw(random)
    try:
        yield
    finally:
        for layer in layers:
            layer.noise.zero_()


def hidden_layers(sizes: tuple[int, ...], linear: Linear) -> nn.Sequential:
    """fc1, relu1, fc2, relu2 and so on, through `sizes`."""
    layers = nn.Sequential()
    for number, (inputs, outputs) in enumerate(pairwise(sizes), 1):
        layers.add_module(f"fc{number}", linear(inputs, outputs))
        layers.add_module(f"relu{number}", nn.ReLU())
    return layers


def stream(sizes: tuple[int, ...], outputs: int, linear: Linear) -> nn.Sequential:
    layers = hidden_layers(sizes, linear)
    layers.add_module("output", linear(sizes[-1], outputs))
    return layers


class QNetwork(Network):
    """The action value Q(s, a) of every action at once. The policy takes the highest."""

    def __init__(
        self,
        translator: Translator,
        hidden_sizes: tuple[int, ...],
        dueling: bool,
        stream_size: int | None,
        noisy: bool,
        noisy_sigma: float,
        **more: Any,
    ) -> None:
        """`more` is for Rainbow's subclass, which has several `atoms` for each value."""
        super().__init__(
            translator,
            hidden_sizes=hidden_sizes,
            dueling=dueling,
            stream_size=stream_size,
            noisy=noisy,
            **more,
        )
        atoms = more.get("atoms", 1)
        linear = partial(NoisyLinear, sigma=noisy_sigma) if noisy else nn.Linear
        stream_sizes = (hidden_sizes[-1], stream_size) if stream_size else hidden_sizes[-1:]
        self.encoder, features = encoder_for(translator)  # nothing, unless it sees pictures
        self.hidden = hidden_layers((features, *hidden_sizes), linear)
        self.action_stream = stream(stream_sizes, translator.action_size * atoms, linear)
        self.value_stream = stream(stream_sizes, atoms, linear) if dueling else None

    def forward(self, states: Tensor) -> Tensor:
        x = self.hidden(self.encoder(self.translator.features(states)))
        if self.value_stream is None:
            return self.action_stream(x)
        value, advantages = self.value_stream(x), self.action_stream(x)
        # Q = V + A - mean A (Wang et al., 2016). Uncentred, any constant could move from V to A.
        return value + advantages - advantages.mean(1, keepdim=True)
