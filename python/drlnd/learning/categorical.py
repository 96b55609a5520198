"""Returns as probabilities on fixed atoms (Bellemare, Dabney and Munos, 2017)."""

import torch
from torch import Tensor


def project(probabilities: Tensor, rewards: Tensor, discounts: Tensor, atoms: Tensor) -> Tensor:
    """The distribution of reward + discount * Z, put back on the evenly spaced `atoms`: their (7).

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


def check_atoms_span(returns: Tensor, atoms: Tensor, reward_scale: float) -> None:
    """Beyond the atoms all returns look alike, and then so do all actions."""
    low, high, gap = (float(it) / reward_scale for it in (atoms[0], atoms[-1], atoms[1] - atoms[0]))
    middle = returns.median().item() / reward_scale
    if middle < low - gap or middle > high + gap:
        raise ValueError(
            f"Most returns here lie {'below' if middle < low else 'above'} the atoms, "
            f"which run from value_min={low:g} to value_max={high:g}. Set those two to the "
            "lowest and highest reward of a step, divided by 1 - gamma."
        )
