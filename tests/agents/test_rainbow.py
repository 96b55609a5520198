import math

import numpy as np
import pytest
import torch

from drlnd.learning.experience import Batch
from rainbow_agent import Agent, Config

THREE_ATOMS = Config(atoms=3, value_min=0, value_max=2, hidden_sizes=(16,), batch_size=32)


@pytest.mark.parametrize(
    ("double", "loss"),
    [
        # The trained network picks action 1. Its mass at 0 moves to 0.5: half on 0, half on 1.
        (True, 0.5 * math.log(0.5 / 0.5) + 0.5 * math.log(0.5 / 0.25)),
        # The target picks action 0. Its mass at 2 moves to 1.5: half on 1, half on 2.
        (False, 2 * 0.5 * math.log(0.5 / 0.25)),
    ],
)
def test_the_loss_by_hand(double, loss):
    agent = Agent(1, 2, config=THREE_ATOMS.replace(dueling=False, noisy=False, double=double))
    chances = {
        agent.qnetwork_local: [0.5, 0.25, 0.25, 0.25, 0.25, 0.5],
        agent.qnetwork_target: [0.0, 0, 1, 1, 0, 0],
    }
    for network, chance in chances.items():
        network.action_stream.output.weight.data.zero_()
        network.action_stream.output.bias.data.copy_(torch.tensor(chance).log())
    one, half = torch.ones(1, 1), torch.tensor([0.5])
    losses, _, values = agent.losses(Batch(one, 0 * one, half, one, half))
    assert losses.item() == pytest.approx(loss)
    assert values.item() == pytest.approx(0.75)
    assert agent.qnetwork_local(one).tolist() == [pytest.approx([0.75, 1.25])]


def test_with_every_option_it_prefers_the_better_mean_to_the_likelier_reward():
    """Action 1 pays 2 half of the time; action 0 always pays 0.25."""
    agent = Agent(1, 2, num_agents=8, config=THREE_ATOMS.replace(update_every=1, priority_beta=1))
    states, random = np.ones((8, 1)), np.random.default_rng(0)
    for _ in range(200):
        actions = random.integers(2, size=8)
        rewards = np.where(actions, 2 * (random.random(8) < 0.5), 0.25)
        agent.step(states, actions, rewards, states, [True] * 8)
    assert agent.qnetwork_local(torch.ones(1)).tolist() == pytest.approx([0.25, 1], abs=0.2)


def test_returns_beyond_the_atoms_stop_it():
    one = torch.ones(1, 1)
    with pytest.raises(ValueError, match="lie above the atoms"):
        Agent(1, 2, config=THREE_ATOMS).losses(Batch(one, one, 9 * one[0], one, one[0]))
