"""How many threads the arithmetic uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Torch gets `count` threads. NumPy gets one: acting is too small to share out."""
    before = torch.get_num_threads()
    try:
        with threadpool_limits(1, "blas"):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)
