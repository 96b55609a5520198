"""UnityEngine.Random: Marsaglia's xorshift128 on four 32-bit words."""

import numpy as np
from numba import njit

WORD = 2**32 - 1
MANTISSA = 2**23 - 1
SEED_STRIDE = 0x9E3779B9  # far apart, so that the copies of neighbouring seeds share no stream


def seeded(seed: int) -> np.ndarray:
    """The generator's state after `Random.InitState(seed)`."""
    words = [seed & WORD]
    for _ in range(3):
        words.append((1812433253 * words[-1] + 1) & WORD)
    return np.array(words, dtype=np.int64)


def seeded_copies(seed: int, copies: int) -> np.ndarray:
    """A stream for each court or field. The first is the real build's."""
    return np.array([seeded(seed + copy * SEED_STRIDE) for copy in range(copies)])


@njit(cache=True)
def draw(stream: np.ndarray) -> int:
    """Advance the stream in place, and return its next word."""
    mixed = (stream[0] ^ (stream[0] << 11)) & WORD
    stream[0], stream[1], stream[2] = stream[1], stream[2], stream[3]
    stream[3] ^= (stream[3] >> 19) ^ mixed ^ (mixed >> 8)
    return stream[3]


@njit(cache=True)
def uniform(stream: np.ndarray, low: float, high: float) -> np.float32:
    """`Random.Range(low, high)`, which counts down from `high`."""
    share = np.float32(draw(stream) & MANTISSA) / np.float32(MANTISSA)
    return share * np.float32(low) + (np.float32(1) - share) * np.float32(high)
