"""Exploration noise: zero mean, and a process of its own for each arm and action."""

import numpy as np
from numba import njit

from drlnd.stateful import Stateful


class OrnsteinUhlenbeck(Stateful):
    """x <- (1 - theta) x + sigma N(0, 1): noise that lingers, as in Lillicrap et al. (2016).

    With theta = 1 nothing lingers, and this is plain Gaussian noise.
    """

    saved = ("value",)

    def __init__(self, shape: tuple[int, int], theta: float, random: np.random.Generator) -> None:
        self.theta, self.random = theta, random
        self.value = np.zeros(shape, np.float32)

    def sample(self, sigma: float) -> np.ndarray:
        # Normal draws. The course's template draws from [0, 1), which biases every action by +0.67.
        draws = self.random.standard_normal(self.value.shape, np.float32)
        _drift(self.value, 1 - self.theta, sigma, draws)
        return draws

    def reset(self, arms: np.ndarray | slice) -> None:
        self.value[arms] = 0


@njit(cache=True)
def _drift(value: np.ndarray, kept: float, sigma: float, draws: np.ndarray) -> None:
    """Both arrays become the new value."""
    old, new = value.ravel(), draws.ravel()
    for at in range(len(old)):
        old[at] = new[at] = np.float32(kept) * old[at] + np.float32(sigma) * new[at]
