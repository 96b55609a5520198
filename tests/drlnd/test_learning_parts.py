import copy

import numpy as np
import pytest
import torch
from drlnd.learning.layers import describe, rebuild
from drlnd.learning.optimizer import DivergedError, Optimizer
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from drlnd.learning.categorical import project
from drlnd.learning.networks import seeded
from drlnd.learning.noise import OrnsteinUhlenbeck
from drlnd.learning.normaliser import Normaliser
from drlnd.learning.schedule import value_at
from drlnd.policies.policy import Policy
from drlnd.policies.translator import Translator


def test_a_schedule_joins_its_points_and_is_level_beyond_them():
    schedule = {10: 4.0, 20: 2.0, 40: 3.0}
    steps = [0, 10, 15, 20, 25, 40, 99]
    assert [value_at(schedule, step) for step in steps] == [4, 4, 3, 2, 2.25, 3, 3]
    assert value_at(0.5, 7) == 0.5


@pytest.mark.parametrize(("theta", "deviation"), [(0.15, 0.3797), (1.0, 0.2)])
def test_noise_has_zero_mean_lingers_by_theta_and_is_independent_across_arms(theta, deviation):
    noise = OrnsteinUhlenbeck((3, 2), theta, np.random.default_rng(0))
    draws = np.array([noise.sample(0.2).ravel() for _ in range(30_000)])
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
    assert normaliser(values) == pytest.approx(expected, abs=1e-3)
    assert normaliser(np.float32([[1e6, -1e6]])).tolist() == [[10, -10]]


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


def many_layered_policy():
    with seeded(0):
        layers = nn.Sequential(
            *(nn.BatchNorm1d(3), nn.Linear(3, 8), nn.LayerNorm(8), nn.ReLU(), nn.Dropout(0.5)),
            *(nn.Linear(8, 8), nn.LeakyReLU(0.2), nn.Tanh(), nn.GELU(), nn.Linear(8, 2)),
        )
        layers(3 * torch.randn(16, 3) + 1)  # moves the running statistics
        for parameter in layers.parameters():
            nn.init.normal_(parameter, std=0.5)
    return Policy(Translator(3, 2, action_bounds=([0, -3], [1, 5])), layers, "tanh")


STATES = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


def in_torch(policy):
    return policy.eval()(torch.tensor(STATES)).detach().numpy()


def test_acting_in_numpy_matches_torch_also_after_learning_and_copying():
    policy = many_layered_policy()
    before = policy.act(STATES)
    assert before == pytest.approx(in_torch(policy), abs=1e-5)
    twin = copy.deepcopy(policy)
    Optimizer(twin).minimise(twin(torch.tensor(STATES)).sum(), 0.05)
    assert twin.act(STATES) == pytest.approx(in_torch(twin), abs=1e-5)
    assert not np.allclose(twin.act(STATES), before)
    assert (policy.act(STATES) == before).all()


def test_a_state_dict_is_enough_to_rebuild_a_policy():
    policy = many_layered_policy()
    assert (Policy.from_state_dict(policy.state_dict()).act(STATES) == policy.act(STATES)).all()


def test_layers_that_a_checkpoint_could_not_rebuild_are_refused():
    for layer in (nn.Softplus(), nn.Linear(2, 2, bias=False)):
        with pytest.raises(ValueError, match=type(layer).__name__):
            describe(nn.Sequential(layer))
    with pytest.raises(KeyError):
        rebuild([["Module"]])


def test_outputs_map_to_any_bounds_and_back():
    translator = Translator(3, 2, action_bounds=([0, -3], [1, 5]))
    actions = translator.actions(STATES[:2], np.float32([[-1, 0.5], [7, -7]]))
    assert actions.tolist() == [[0, 3], [1, -3]]
    assert translator.outputs(STATES[:2], actions).tolist() == [[-1, 0.5], [1, -1]]


def test_the_optimizer_clips_gradients_and_refuses_a_nan_loss():
    layer = nn.Linear(2, 1, bias=False)
    optimizer = Optimizer(layer)
    optimizer.minimise(layer(torch.tensor([30.0, 40.0])).sum(), 0.1, max_norm=1)
    assert layer.weight.grad[0].tolist() == pytest.approx([0.6, 0.8])
    before = layer.weight.clone()
    with pytest.raises(DivergedError):
        optimizer.minimise(layer(torch.tensor([np.nan, 0.0])).sum(), 0.1)
    assert torch.equal(layer.weight, before)


def test_the_optimizer_is_torchs_adam_and_takes_over_its_state():
    def build():
        with seeded(0):
            return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))

    ours, theirs, inputs = build(), build(), torch.linspace(-2, 2, 12).reshape(4, 3)
    adam = torch.optim.Adam(theirs.parameters(), lr=0.01, eps=1e-5, weight_decay=0.1)
    optimizer = Optimizer(ours, epsilon=1e-5, weight_decay=0.1)
    for step in range(6):
        if step == 3:
            optimizer = Optimizer(ours, epsilon=1e-5, weight_decay=0.1)
            optimizer.load_state_dict(adam.state_dict())
        optimizer.minimise(ours(inputs).square().sum(), 0.01, max_norm=0.5)
        adam.zero_grad()
        theirs(inputs).square().sum().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        adam.step()
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
