"""Running standardisation of observations."""

import numpy as np
from numba import njit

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
        return _standardised(values, self.shift, self.scale)

    def update(self, values: np.ndarray) -> None:
        """Merge in the moments of a (batch, size) array (Chan, Golub and LeVeque, 1979)."""
        self.count += len(values)
        share = len(values) / self.count
        mean, variance = _moments(values)
        gap = mean - self.mean
        self.mean += share * gap
        self.variance += share * (variance - self.variance + (1 - share) * gap**2)
        self.shift[:] = self.mean
        self.scale[:] = 1 / np.sqrt(self.variance + 1e-6)


# These run at every step or update, and NumPy is several times slower along such short rows.
@njit(cache=True)
def _standardised(values: np.ndarray, shift: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result, limit = np.empty(values.shape, np.float32), np.float32(LIMIT)
    for row in range(len(values)):
        for column in range(len(shift)):
            value = (values[row, column] - shift[column]) * scale[column]
            result[row, column] = limit if value > limit else -limit if value < -limit else value
    return result


@njit(cache=True)
def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    rows, columns = values.shape
    mean, variance = np.zeros(columns), np.zeros(columns)
    for row in range(rows):
        for column in range(columns):
            mean[column] += values[row, column] * (1 / rows)
    for row in range(rows):
        for column in range(columns):
            variance[column] += (values[row, column] - mean[column]) ** 2 * (1 / rows)
    return mean, variance
