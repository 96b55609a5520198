import numpy as np
import pytest

from drlnd.learning.experience import CONTINUES, TERMINATED, TRUNCATED, UNSEEN
from drlnd.learning.returns import generalised_advantages, running_returns


def column(*values, dtype=np.float32):
    return np.array(values, dtype)[:, None]


def advantages(gae_lambda, middle=CONTINUES, next_values=(4, 2, 8)):
    """Three steps with gamma 0.5, whose TD errors are 2, -1 and 5 if nothing ends."""
    endings = column(CONTINUES, middle, CONTINUES, dtype=np.int8)
    arrays = column(1, 2, 3), column(1, 4, 2), column(*next_values)
    return generalised_advantages(*arrays, endings, 0.5, gae_lambda)[:, 0].tolist()


def test_lambda_0_gives_the_td_error():
    assert advantages(0) == [2, -1, 5]


def test_lambda_1_gives_the_return_minus_the_value_and_bootstraps_at_the_cut():
    returns = [1 + 2 / 2 + 3 / 4 + 8 / 8, 2 + 3 / 2 + 8 / 4, 3 + 8 / 2]
    assert advantages(1) == [returns[0] - 1, returns[1] - 4, returns[2] - 2]


def test_lambda_between_fades_later_errors():
    assert advantages(0.5) == [2 - 1 / 4 + 5 / 16, -1 + 5 / 4, 5]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (TERMINATED, [2 - 2 / 2, 2 - 4, 5]),
        (TRUNCATED, [2 + 48 / 2, 2 + 100 / 2 - 4, 5]),
        (UNSEEN, [2, 0, 5]),
    ],
)
def test_every_ending_stops_the_trace_and_only_a_time_limit_bootstraps(ending, expected):
    assert advantages(1, ending, next_values=(4, 100, 8)) == expected


def test_arms_do_not_mix():
    random = np.random.default_rng(0)
    arrays = [*random.normal(size=(3, 30, 4)), random.choice([0, 0, 0, 1, 2, 3], (30, 4))]
    together = generalised_advantages(*arrays, 0.9, 0.8)
    for arm in range(4):
        alone = generalised_advantages(*(array[:, [arm]] for array in arrays), 0.9, 0.8)
        assert np.array_equal(alone[:, 0], together[:, arm])


def test_running_returns_restart_with_each_episode_and_carry_over_between_rollouts():
    carried = np.array([4], np.float32)
    endings = column(CONTINUES, TRUNCATED, CONTINUES, dtype=np.int8)
    assert running_returns(column(1, 2, 3), endings, 0.5, carried)[:, 0].tolist() == [3, 3.5, 3]
    assert carried.tolist() == [3]
