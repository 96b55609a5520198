"""The convolutions that DQN's and PPO's networks begin with, if their task is seen in pictures."""

import torch
from torch import Tensor, nn

from drlnd import Pixels, Translator


class Encoder(nn.Module):
    """From a row of stacked pictures and past actions to `size` features."""

    def __init__(self, pixels: Pixels) -> None:
        super().__init__()
        channels, height, width = pixels.picture
        self.shape = pixels.frames * channels, height, width  # the frames are just more channels
        self.picture_values = pixels.picture_values
        self.convolutions = nn.Sequential(
            nn.Conv2d(self.shape[0], 16, kernel_size=3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 16, kernel_size=3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.size = self(torch.zeros(1, pixels.state_size)).shape[1]

    def forward(self, x: Tensor) -> Tensor:
        pictures, past_actions = x[:, : self.picture_values], x[:, self.picture_values :]
        # The same numbers, in the order in which a CPU convolves twice as fast.
        pictures = pictures.unflatten(1, self.shape).contiguous(memory_format=torch.channels_last)
        return torch.cat([self.convolutions(pictures), past_actions], dim=1)


def encoder_for(translator: Translator) -> tuple[nn.Module, int]:
    """What comes before a network's first linear layer, and how many features it gives."""
    if translator.pixels is None:
        return nn.Identity(), translator.feature_size
    encoder = Encoder(translator.pixels)
    return encoder, encoder.size
