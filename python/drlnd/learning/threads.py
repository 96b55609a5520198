"""How many threads the arithmetic uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Left to itself torch takes every core, which on a busy machine can be 100 times slower."""
    before = torch.get_num_threads()
    if count == before:  # setting it is slow
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """For a whole run. NumPy gets one thread: acting is too small to share out."""
    with threadpool_limits(1, "blas"), torch_threads(count):
        yield
