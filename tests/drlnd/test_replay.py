import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drlnd.learning.experience import CONTINUES, TERMINATED, TRUNCATED, UNSEEN, Step
from drlnd.learning.prioritised_replay import LEAST_ERROR, PrioritisedReplay
from drlnd.learning.replay import ReplayBuffer


def buffer(capacity=100, arms=1, n_step=3, kind=ReplayBuffer, **extra):
    random = np.random.default_rng(0)
    return kind(capacity, 2, 1, num_agents=arms, n_step=n_step, gamma=0.5, random=random, **extra)


def add(memory, time, rewards, endings):
    """A state is (arm, time), so that any window says where it came from."""
    states = np.array([(arm, time) for arm in range(len(rewards))], np.float32)
    rewards, endings = np.array(rewards, np.float32), np.array(endings, np.int8)
    memory.add(Step(states, -states[:, 1:], rewards, states + np.float32([0, 1]), endings))


def everything(memory):
    return memory.gather(np.arange(len(memory)))


@pytest.mark.parametrize(
    ("ending", "rewards", "discounts", "reached"),
    [
        (CONTINUES, [3, 6, 8, 8], [0.125, 0.125, 0.25, 0.5], [3, 4, 4, 4]),
        (TRUNCATED, [3, 6, 8, 8], [0.125, 0.125, 0.25, 0.5], [3, 4, 4, 4]),
        (TERMINATED, [3, 6, 8, 8], [0.125, 0, 0, 0], [3, 4, 4, 4]),
        # The last transition is dropped, and windows close on the observation before it.
        (UNSEEN, [3, 4, 4], [0.125, 0.25, 0.5], [3, 3, 3]),
    ],
)
def test_three_step_windows_worked_by_hand(ending, rewards, discounts, reached):
    memory = buffer()
    for time, reward in enumerate([1, 2, 4, 8]):
        add(memory, time, [reward], [ending if time == 3 else CONTINUES])
    sample = everything(memory)
    assert sample.rewards.tolist() == rewards
    assert sample.discounts.tolist() == discounts
    assert sample.next_states[:, 1].tolist() == reached
    assert (sample.actions[:, 0] == -sample.states[:, 1]).all()


def test_one_step_is_the_plain_buffer():
    memory = buffer(n_step=1)
    for time in range(3):
        add(memory, time, [time + 1], [TERMINATED if time == 1 else CONTINUES])
    sample = everything(memory)
    assert sample.rewards.tolist() == [1, 2, 3]
    assert sample.discounts.tolist() == [0.5, 0, 0.5]
    assert sample.next_states[:, 1].tolist() == [1, 2, 3]


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    capacity=st.integers(6, 40),
    n_step=st.integers(1, 6),
    endings=st.lists(st.tuples(*[st.sampled_from([0, 0, 0, 0, 1, 2, 3])] * 3), max_size=30),
)
def test_no_window_crosses_arms_episodes_or_the_write_position(capacity, n_step, endings):
    memory = buffer(capacity, 3, n_step)
    for time, row in enumerate(endings):
        add(memory, time, [time + 100 * arm for arm in range(3)], row)
    sample = everything(memory)
    kept = [
        (arm, time) for time, row in enumerate(endings) for arm in range(3) if row[arm] != UNSEEN
    ]
    assert sorted(map(tuple, sample.states.tolist())) == sorted(kept[-capacity:])
    for row, (arm, start) in enumerate(sample.states.astype(int)):
        times = [start]
        while (
            len(times) < n_step
            and endings[times[-1]][arm] == CONTINUES
            and (arm, times[-1] + 1) in kept
        ):
            times.append(times[-1] + 1)
        ended = endings[times[-1]][arm] == TERMINATED
        assert sample.next_states[row].tolist() == [arm, times[-1] + 1]
        assert sample.discounts[row] == (0 if ended else 0.5 ** len(times))
        assert sample.rewards[row] == sum((t + 100 * arm) * 0.5**k for k, t in enumerate(times))


def prioritised(alpha, errors):
    memory = buffer(capacity=7, kind=PrioritisedReplay, alpha=alpha)
    for time in range(len(errors)):
        add(memory, time, [0], [CONTINUES])
    memory.reprioritise(np.arange(len(errors)), np.array(errors) - LEAST_ERROR)
    return memory


def test_priorities_set_the_frequencies_and_the_weights():
    sample = prioritised(0.5, [1, 4, 25]).sample(8000, beta=0.5)
    assert np.bincount(sample.slots) / 8000 == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=1e-3)
    expected = np.array([1, 2**-0.5, 5**-0.5])[sample.slots]
    assert sample.weights == pytest.approx(expected)


def test_alpha_zero_is_uniform_with_unit_weights():
    sample = prioritised(0, [1, 4, 25]).sample(3000, beta=1)
    assert np.bincount(sample.slots) == pytest.approx([1000] * 3, abs=1)
    assert (sample.weights == 1).all()


def test_new_transitions_enter_at_the_highest_priority_and_duplicates_keep_the_total():
    memory = prioritised(1, [1, 4])
    add(memory, 2, [0], [CONTINUES])
    memory.reprioritise(np.array([0, 0, 0]), np.full(3, 2 - LEAST_ERROR))
    assert memory.tree[1] == pytest.approx(2 + 4 + 4)
