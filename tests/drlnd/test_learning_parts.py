import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from drlnd.learning.categorical import project
from drlnd.learning.noise import OrnsteinUhlenbeck
from drlnd.learning.normaliser import Normaliser
from drlnd.learning.schedule import value_at
from drlnd.policies.translator import Translator


def test_a_schedule_joins_its_points_and_is_level_beyond_them():
    schedule = {10: 4.0, 20: 2.0, 40: 3.0}
    steps = [0, 10, 15, 20, 25, 40, 99]
    assert [value_at(schedule, step) for step in steps] == [4, 4, 3, 2, 2.25, 3, 3]
    assert value_at(0.5, 7) == 0.5


@pytest.mark.parametrize(("theta", "deviation"), [(0.15, 0.3797), (1.0, 0.2)])
def test_noise_has_zero_mean_lingers_by_theta_and_is_independent_across_arms(theta, deviation):
    noise = OrnsteinUhlenbeck(3, np.ones(2, np.float32), theta, np.random.default_rng(0))
    draws = np.array([noise.sample((3, 2), 0.2).ravel() for _ in range(30_000)])
    assert np.abs(draws.mean(0)).max() < 0.03
    assert draws.std(0) == pytest.approx(deviation, rel=0.04)  # sigma / sqrt(1 - (1 - theta)^2)
    assert np.corrcoef(draws.T) == pytest.approx(np.eye(6), abs=0.05)
    assert np.corrcoef(draws[1:, 0], draws[:-1, 0])[0, 1] == pytest.approx(1 - theta, abs=0.02)


def test_the_normaliser_merges_batches_exactly_and_clips():
    values = np.random.default_rng(0).normal([5, -2], [3, 0.1], (50, 2)).astype(np.float32)
    normaliser = Normaliser(2)
    for part in np.split(values, [7, 30]):
        normaliser.update(part)
    expected = (values - values.mean(0)) / values.std(0)
    assert normaliser(torch.tensor(values)).numpy() == pytest.approx(expected, abs=1e-3)
    assert normaliser(torch.tensor([[1e6, -1e6]])).tolist() == [[10, -10]]


ATOMS = torch.tensor([0.0, 1, 2, 3])


@pytest.mark.parametrize(
    ("reward", "discount", "expected"),
    [
        (0, 1, [0.1, 0.2, 0.3, 0.4]),  # exactly on the atoms, both edges too
        (0.5, 0.5, [0.05, 0.05 + 0.2 + 0.15, 0.15 + 0.4, 0]),
        (1.25, 0, [0, 0.75, 0.25, 0]),  # a true ending: all mass at the reward
        (2, 0, [0, 0, 1, 0]),
        (2, 1, [0, 0, 0.1, 0.9]),  # beyond the top
        (-9, 1, [1, 0, 0, 0]),
    ],
)
def test_the_projection_worked_by_hand(reward, discount, expected):
    probabilities = torch.tensor([[0.1, 0.2, 0.3, 0.4]])
    result = project(probabilities, torch.tensor([reward]), torch.tensor([discount]), ATOMS)
    assert result[0].tolist() == pytest.approx(expected)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(-5, 5), min_size=4, max_size=4), st.floats(0, 1.5), st.floats(0, 0.5))
def test_the_projection_keeps_the_mass_and_an_unclipped_mean(logits, reward, discount):
    probabilities = torch.tensor([logits]).softmax(1)
    result = project(probabilities, torch.tensor([reward]), torch.tensor([discount]), ATOMS)
    assert result.min() >= 0
    assert result.sum() == pytest.approx(1)
    assert result @ ATOMS == pytest.approx(reward + discount * probabilities @ ATOMS, abs=1e-5)


def test_outputs_map_to_any_bounds_and_back():
    translator, states = Translator(3, 2, action_bounds=([0, -3], [1, 5])), torch.zeros(2, 3)
    actions = translator.actions(states, torch.tensor([[-1, 0.5], [7, -7]]))
    assert actions.tolist() == [[0, 3], [1, -3]]
    assert translator.outputs(states, actions).tolist() == [[-1, 0.5], [1, -1]]


def test_noise_is_in_proportion_to_each_actions_range():
    noise = OrnsteinUhlenbeck(5000, np.float32([1, 10]), 1.0, np.random.default_rng(0))
    assert noise.sample((5000, 2), 0.5).std(0) == pytest.approx([0.5, 5], rel=0.03)
