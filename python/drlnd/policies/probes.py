"""Made-up inputs, on which two things that should compute the same are compared."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn


def probes(sizes: Sequence[int], rows: int, network: nn.Module) -> list[Tensor]:
    """An input of each size, on the network's device. Rows range from small values to large."""
    return [torch.tensor(values, device=device_of(network)) for values in _drawn(rows, *sizes)]


@lru_cache(maxsize=16)
def _drawn(rows: int, *sizes: int) -> list[np.ndarray]:
    random = np.random.default_rng(rows)
    scales = np.geomspace(0.1, 2, rows, dtype=np.float32)[:, None]
    return [scales * random.standard_normal((rows, size), np.float32) for size in sizes]


def device_of(network: nn.Module) -> torch.device:
    tensors = (tensor for kind in (network.parameters(), network.buffers()) for tensor in kind)
    return next((tensor.device for tensor in tensors), torch.device("cpu"))


def agree(first: Tensor | np.ndarray, second: Tensor | np.ndarray) -> bool:
    """Whether rounding explains every difference, at the size of the values in its row."""
    ours, theirs = (torch.as_tensor(it).detach().cpu().double().numpy() for it in (first, second))
    if ours.shape != theirs.shape:
        return False
    if np.isfinite(ours).all() and (np.abs(ours - theirs) <= 1e-6).all():  # the rest is slow
        return True
    ours, theirs = (
        np.nan_to_num(it, posinf=0, neginf=0).reshape(len(it), -1) for it in (ours, theirs)
    )
    sizes = np.abs(ours).max(1, keepdims=True) + np.median(np.abs(ours))
    return bool((np.abs(ours - theirs) <= 1e-3 * sizes + 1e-6).all())
