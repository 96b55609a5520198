"""DQN's network, with dueling streams and noisy layers as options.

Called as `qnetwork(states)`, it takes raw observations and gives each action's value. Its layers
work on features: what the view, or else the normaliser, makes of an observation.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.learning.networks import hidden_layers
from drlnd.learning.policy import Policy, as_array
from drlnd.learning.translator import Translator


class NoisyLinear(nn.Linear):
    """y = (mu_w + sigma_w eps_w) x + mu_b + sigma_b eps_b (Fortunato et al., 2018).

    The noise is factorised: one draw for each input and output, and eps_w is their outer product.
    """

    plays_as = nn.Linear  # without noise, which is how a checkpoint is played

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full_like(self.weight, sigma))
        self.bias_sigma = nn.Parameter(torch.full_like(self.bias, sigma))
        self.noise: list[np.ndarray] = []  # on the inputs and on the outputs, or none

    def draw(self, random: np.random.Generator) -> None:
        draws = random.standard_normal(self.in_features + self.out_features, np.float32)
        noise = np.copysign(np.sqrt(np.abs(draws)), draws)  # the paper's f
        self.noise[:] = noise[: self.in_features], noise[self.in_features :]

    def forward(self, inputs: Tensor) -> Tensor:
        means = super().forward(inputs)
        if not self.noise:
            return means
        input_noise, output_noise = (torch.as_tensor(it, device=inputs.device) for it in self.noise)
        spread = nn.functional.linear(inputs * input_noise, self.weight_sigma, self.bias_sigma)
        return means + spread * output_noise

    def twin(self, *arrays: np.ndarray) -> np.ndarray:
        """`forward` in NumPy, for acting, on the parameters and then the inputs."""
        weight, bias, weight_sigma, bias_sigma, values = arrays
        means = values.dot(weight.T) + bias
        if not self.noise:
            return means
        return means + ((values * self.noise[0]).dot(weight_sigma.T) + bias_sigma) * self.noise[1]


class QNetwork(Policy):
    """The action value Q(s, a) of every action at once. The policy takes the highest.

    With dueling, `layers` end in the advantages, whose highest is also Q's highest. So playing
    needs no value stream.
    """

    def __init__(
        self,
        state_size: int,
        action_size: int,
        *,
        hidden_sizes: tuple[int, ...] = (32, 32),
        dueling: bool = True,
        stream_size: int | None = None,
        noisy: bool = False,
        noisy_sigma: float = 0.017,
        **translation: Any,
    ) -> None:
        """`translation` is `view` and `normalise`."""
        translator = Translator(state_size, action_size, **translation)
        linear = partial(NoisyLinear, sigma=noisy_sigma) if noisy else nn.Linear
        stream_sizes = (hidden_sizes[-1], stream_size) if stream_size else hidden_sizes[-1:]

        def stream(outputs: int) -> list[nn.Module]:
            return [*hidden_layers(stream_sizes, linear=linear), linear(stream_sizes[-1], outputs)]

        shared = hidden_layers((translator.feature_size, *hidden_sizes), linear=linear)
        super().__init__(
            translator,
            nn.Sequential(*shared, *stream(action_size)),
            "argmax",
            hidden_sizes=tuple(hidden_sizes),
            dueling=dueling,
            stream_size=stream_size,
            noisy=noisy,
        )
        self.fork = len(shared)
        self.value_stream = nn.Sequential(*stream(1)) if dueling else None
        self.noisy_layers = [layer for layer in self.modules() if isinstance(layer, NoisyLinear)]

    def values(self, features: Tensor) -> Tensor:
        """Q: (batch, actions)."""
        if self.value_stream is None:
            return self.layers(features)
        for index, layer in enumerate(self.layers):
            if index == self.fork:
                state_value = self.value_stream(features)
            features = layer(features)
        # Q = V + A - mean A (Wang et al., 2016). Uncentred, any constant could move from V to A.
        return state_value + features - features.mean(1, keepdim=True)

    def forward(self, states: Tensor) -> Tensor:
        return self.values(self.features(as_array(states))).reshape(*states.shape[:-1], -1)

    @contextmanager
    def perturbed(self, random: np.random.Generator) -> Iterator[None]:
        """Inside, the noisy layers have fresh noise. Outside they use their means."""
        for layer in self.noisy_layers:
            layer.draw(random)
        try:
            yield
        finally:
            for layer in self.noisy_layers:
                layer.noise.clear()
