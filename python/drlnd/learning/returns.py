"""Sums of rewards along a rollout. Arrays are (steps, agents), and each column stands alone."""

import numpy as np
from numba import njit

from drlnd.learning.experience import CONTINUES, TERMINATED, UNSEEN


def generalised_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    endings: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """A_t = delta_t + gamma lambda A_(t+1), with delta the TD error (Schulman et al., 2016).

    The trace stops at every ending, but only a true one forgoes the next state's value. A step
    whose outcome was never seen gets 0, which leaves the step before it to bootstrap.
    """
    advantages = rewards + gamma * np.where(endings == TERMINATED, 0, next_values) - values
    advantages[endings == UNSEEN] = 0
    decays = np.float32(gamma * gae_lambda) * (endings == CONTINUES)
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += decays[step] * advantages[step + 1]
    return advantages


@njit(cache=True)
def running_returns(
    rewards: np.ndarray, endings: np.ndarray, gamma: float, carried: np.ndarray
) -> np.ndarray:
    """R_t = gamma R_(t-1) + r_t within each episode, from `carried`, which is moved on in place.

    This looks back, not ahead, so it tells the size of a return before any value is known.
    """
    returns = np.empty_like(rewards)
    for step, agent in np.ndindex(rewards.shape):
        returns[step, agent] = np.float32(gamma) * carried[agent] + rewards[step, agent]
        carried[agent] = returns[step, agent] if endings[step, agent] == CONTINUES else 0
    return returns
