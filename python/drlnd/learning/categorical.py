"""The categorical projection of Bellemare, Dabney and Munos (2017), equation 7."""

import torch
from torch import Tensor


def project(probabilities: Tensor, rewards: Tensor, discounts: Tensor, atoms: Tensor) -> Tensor:
    """The distribution of reward + discount * Z, put back on the evenly spaced `atoms`.

    probabilities (batch, atoms); rewards and discounts (batch,); the result (batch, atoms).
    """
    last = len(atoms) - 1
    moved = rewards[:, None] + discounts[:, None] * atoms
    position = ((moved - atoms[0]) / (atoms[-1] - atoms[0]) * last).clamp(0, last)
    # The neighbours are always two different atoms, so mass that lands on one is not lost.
    lower = position.long().clamp(0, last - 1)
    upper_share = probabilities * (position - lower)
    projected = torch.zeros_like(probabilities).scatter_add_(1, lower, probabilities - upper_share)
    return projected.scatter_add_(1, lower + 1, upper_share)
