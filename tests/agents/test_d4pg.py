import math

import numpy as np
import pytest
import torch

import drlnd
from d4pg_agent import Agent, Config
from drlnd.learning.experience import Batch

THREE_ATOMS = Config(atoms=3, value_max=2, reward_scale=1, hidden_sizes=(16,), batch_size=16)


def test_the_loss_is_the_cross_entropy_and_q_is_the_mean():
    agent = Agent(1, 1, config=THREE_ATOMS.replace(twin_critics=True))
    one = torch.ones(1, 1)
    batch = Batch(one, one, torch.tensor([0.5]), one, torch.tensor([0.5]))
    # The second target has the lower mean. Its mass at 0 moves to 0.5, half way to the next atom.
    chances = [0.5, 0.25, 0.25], [0.5, 0.25, 0.25], [0.0, 0, 1], [1.0, 0, 0]
    critics = *agent.critic_local.twins(), *agent.critic_target.twins()
    for critic, chance in zip(critics, chances, strict=True):
        critic.output.weight.data.zero_()
        critic.output.bias.data.copy_(torch.tensor(chance).log() + 7)
    losses, _ = agent.critic_losses(batch, one)
    assert losses.ravel().tolist() == pytest.approx([0.5 * math.log(2) + 0.5 * math.log(4)] * 2)
    assert agent.critic_local(one, one).item() == pytest.approx(0.75)


@pytest.mark.parametrize("prioritised", [False, True])
def test_the_actor_prefers_the_better_mean_to_the_likelier_reward(prioritised):
    """Right pays 2 a third of the time; left always pays 0.25."""
    config = THREE_ATOMS.replace(update_every=1, batch_size=64, prioritised=prioritised)
    agent = Agent(1, 1, num_agents=8, config=config.replace(noise_sigma=1, priority_beta=1))
    states, random = np.ones((8, 1)), np.random.default_rng(0)
    for _ in range(200):
        actions = agent.act(states)
        rewards = np.where(actions[:, 0] > 0, 2 * (random.random(8) < 1 / 3), 0.25)
        agent.step(states, actions, rewards, states, [True] * 8, truncated=[False] * 8)
    assert agent.act(states[0], add_noise=False) > 0.2
    value = agent.critic_local(torch.ones(1), torch.ones(1)).item()
    assert value == pytest.approx(2 / 3, abs=0.25)


@pytest.mark.parametrize(
    ("preset", "lowest", "highest"),
    [("reacher20-d4pg", 0, 0.04), ("pendulum-d4pg", -(math.pi**2), 0)],
)
def test_the_presets_atoms_span_the_returns_and_few_lie_outside(preset, lowest, highest):
    """The bounds are rewards that can be kept up: Pendulum cannot stay worse than hanging."""
    config = Config(**drlnd.find_preset(preset).settings)
    support = Agent(33, 4, config=config).critic_local.support / config.reward_scale
    low, high = lowest / (1 - config.gamma), highest / (1 - config.gamma)
    assert support[0] <= low + 1e-4 and support[-1] >= high - 1e-4
    assert ((support >= low) & (support <= high)).sum() >= 20


def test_a_critic_does_not_load_onto_other_atoms():
    saved = Agent(1, 1, config=THREE_ATOMS).critic_local.state_dict()
    with pytest.raises(ValueError, match="saved with value_max=2"):
        Agent(1, 1, config=THREE_ATOMS.replace(value_max=5)).critic_local.load_state_dict(saved)


def test_atoms_that_miss_the_tasks_returns_are_refused(tmp_path):
    agent = Agent(3, 1, action_bounds=(-2, 2))
    with pytest.raises(ValueError, match="below the atoms, which run from value_min=0"):
        drlnd.train("gym:Pendulum-v1", agent, episodes=2, out=tmp_path)
