"""Exploration: noise on continuous actions, and random choices in place of discrete ones."""

import numpy as np
from numba import njit

from drlnd.learning.experience import check_rows
from drlnd.stateful import Stateful


class OrnsteinUhlenbeck(Stateful):
    """x <- (1 - theta) x + sigma N(0, 1): noise that lingers, as in Lillicrap et al. (2016).

    With theta = 1 nothing lingers, and this is plain Gaussian noise.
    """

    saved = ("value",)

    def __init__(
        self, rows: int, reach: np.ndarray, theta: float, random: np.random.Generator
    ) -> None:
        """`reach` is half of each action's range: what a noise of 1 stands for."""
        self.reach, self.theta, self.random = reach, theta, random
        self.value = np.zeros((rows, len(reach)), np.float32)

    def sample(self, shape: tuple[int, ...], sigma: float) -> np.ndarray:
        """The next value, for actions of that shape."""
        check_rows(shape, len(self.value))
        # Normal draws. The course's template draws from [0, 1), which biases every action by +0.67.
        draws = self.random.standard_normal(shape, np.float32)
        _drift(self.value, 1 - self.theta, sigma, self.reach, draws)
        return draws

    def reset(self, arms: np.ndarray | slice = slice(None)) -> None:
        self.value[arms] = 0


class RandomChoices(Stateful):
    """Epsilon-greedy exploration, whose draws may last some steps (Dabney et al., 2021).

    Random choices at every step mostly undo each other, so the agent gets nowhere new.
    """

    saved = ("chances", "choices")

    def __init__(self, rows: int, actions: int, steps: float, random: np.random.Generator) -> None:
        """A row's draw lasts for `steps` on average."""
        self.actions, self.renewal, self.random = actions, 1 / steps, random
        self.chances, self.choices = np.ones(rows), np.zeros(rows, np.int64)

    def replace(self, actions: np.ndarray, epsilon: float) -> None:
        """Make a share `epsilon` of the actions random ones, in place."""
        chances, choices = self.chances, self.choices
        if len(actions) != len(chances):  # not the rows that it trains with
            chances, choices = np.ones(len(actions)), np.zeros(len(actions), np.int64)
        draws = self.random.random((len(actions), 3))
        _choose(actions, chances, choices, draws, self.renewal, self.actions, epsilon)


@njit(cache=True)
def _choose(
    actions: np.ndarray,
    chances: np.ndarray,
    choices: np.ndarray,
    draws: np.ndarray,
    renewal: float,
    count: int,
    epsilon: float,
) -> None:
    for row, (renewing, chance, choice) in enumerate(draws):
        if renewing < renewal or chances[row] == 1:  # 1 until the first draw
            chances[row], choices[row] = chance, int(choice * count)
        if chances[row] < epsilon:
            actions[row] = choices[row]


@njit(cache=True)
def _drift(
    value: np.ndarray, kept: float, sigma: float, reach: np.ndarray, draws: np.ndarray
) -> None:
    """`value` moves on, and `draws` become it, in the actions' units."""
    rows = draws.reshape(value.shape)
    for row, part in np.ndindex(value.shape):
        value[row, part] = np.float32(kept) * value[row, part] + np.float32(sigma) * rows[row, part]
        rows[row, part] = reach[part] * value[row, part]
