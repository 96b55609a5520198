import math

import numpy as np
import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from drlnd.learning.experience import Batch
from sac_agent import Agent, Config

SMALL = Config(hidden_sizes=(16,), normalise=False, reward_scale=1, batch_size=32, update_every=1)


def constant(layer, value):
    layer.weight.data.zero_()
    layer.bias.data.fill_(value)


def test_the_losses_by_hand(monkeypatch):
    agent = Agent(1, 1, config=SMALL.replace(initial_temperature=0.5, learning_rate=1e-9))
    monkeypatch.setattr(agent, "draws", lambda rows: np.zeros((*rows, 1), np.float32))
    constant(agent.actor_local.mean, 0)
    constant(agent.actor_local.log_deviation, -1)
    critics = *agent.critic_local.twins(), *agent.critic_target.twins()
    for critic, value in zip(critics, (1, 2, 6, 4), strict=True):
        constant(critic.output, value)
    one = torch.ones(1, 1)
    errors = agent.learn(Batch(one, one, torch.tensor([1.0]), one, torch.tensor([0.5])))

    log_pi = 1 - 0.5 * math.log(2 * math.pi)  # at the mean, where tanh's slope is 1
    target = 1 + 0.5 * (4 - 0.5 * log_pi)
    assert errors.ravel().tolist() == pytest.approx([1 - target, 2 - target])
    metrics = agent.take_metrics()
    assert metrics["critic_loss"] == pytest.approx(((1 - target) ** 2 + (2 - target) ** 2) / 2)
    assert metrics["actor_loss"] == pytest.approx(0.5 * log_pi - 1)
    assert agent.log_temperature.grad.item() == pytest.approx(-log_pi + 1)  # less the target, -1


def test_log_pi_is_that_of_a_squashed_gaussian_and_stays_finite():
    actor = Agent(1, 2, config=SMALL).actor_local
    constant(actor.mean, 0.3)
    constant(actor.log_deviation, -0.5)
    draws = torch.tensor([[1.0, -2.0], [0.1, 0.5], [100, -100]])
    actions, log_pi = actor(torch.ones(3, 1), draws)
    squashed = TransformedDistribution(Normal(0.3, math.exp(-0.5)), TanhTransform())
    assert log_pi[:2].tolist() == pytest.approx(squashed.log_prob(actions[:2]).sum(1).tolist())
    assert log_pi[2].isfinite()


def test_exploring_follows_an_edited_forward():
    agent, states = Agent(1, 1, num_agents=50, action_bounds=(0, 4), config=SMALL), np.ones((50, 1))
    actions = agent.act(states)
    assert 0 < actions.min() < 1 and 3 < actions.max() < 4
    agent.actor_local.mean.register_forward_hook(lambda layer, inputs, output: output + 20)
    assert (agent.act(states) == 4).all() and (agent.act(states, add_noise=False) == 4).all()


def test_it_finds_the_best_action_and_keeps_the_target_entropy():
    agent = Agent(1, 1, num_agents=8, config=SMALL.replace(learning_rate=2e-2, batch_size=64))
    states = np.ones((8, 1))
    for step in range(500):
        actions = agent.act(states)
        agent.step(states, actions, -5 * (actions[:, 0] - 0.4) ** 2, states, [True] * 8)
        if step == 400:
            agent.take_metrics()
    assert agent.act(states[0], add_noise=False) == pytest.approx(0.4, abs=0.1)
    assert agent.take_metrics()["entropy"] == pytest.approx(-1, abs=0.4)
