"""Running standardisation of observations."""

import numpy as np
import torch
from torch import Tensor, nn

LIMIT = 10  # standard deviations


class Normaliser(nn.Module):
    """Subtracts the mean and divides by the deviation of all that it has been shown."""

    count: Tensor
    mean: Tensor
    variance: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("scale", torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * self.scale).clamp(-LIMIT, LIMIT)

    def update(self, values: Tensor | np.ndarray) -> None:
        """Merge in the moments of (rows, size) values (Chan, Golub and LeVeque, 1979)."""
        values = torch.as_tensor(values, device=self.mean.device)
        share = len(values) / self.count.add_(len(values)).item()
        mean = values.mean(0)
        variance, gap = (values - mean).square().mean(0), mean - self.mean
        self.mean.lerp_(mean, share)
        self.variance.lerp_(variance + (1 - share) * gap.square(), share)
        torch.rsqrt(self.variance + 1e-6, out=self.scale)
