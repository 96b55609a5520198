"""Running standardisation of observations."""

import numpy as np

from drlnd.stateful import Stateful

LIMIT = 10  # standard deviations


class Normaliser(Stateful):
    """Subtracts the mean and divides by the deviation of all it has been shown."""

    saved = ("count", "mean", "variance", "shift", "scale")

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean, self.variance = np.zeros(size), np.ones(size)
        self.shift, self.scale = np.zeros(size, np.float32), np.ones(size, np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.shift) * self.scale).clip(-LIMIT, LIMIT)

    def update(self, values: np.ndarray) -> None:
        """Merge in the moments of a (batch, size) array (Chan, Golub and LeVeque, 1979)."""
        self.count += len(values)
        share = len(values) / self.count
        gap = values.mean(0, np.float64) - self.mean
        self.mean += share * gap
        self.variance += share * (values.var(0, np.float64) - self.variance + (1 - share) * gap**2)
        self.shift[:] = self.mean
        self.scale[:] = 1 / np.sqrt(self.variance + 1e-6)
