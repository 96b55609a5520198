import numpy as np
import pytest
import torch

import drlnd
from drlnd.learning.experience import Batch
from maddpg_agent import Agent, Config

SMALL = Config(hidden_sizes=(16,), normalise=False, reward_scale=1, batch_size=32, update_every=1)


def test_each_actor_is_judged_beside_what_its_partner_really_did(monkeypatch):
    agent = Agent(1, 1, config=SMALL)
    for actor, bias in zip(agent.actor_local.players, (1.0, -2.0), strict=True):
        actor.output.weight.data.zero_()
        actor.output.bias.data.fill_(bias)
    monkeypatch.setattr(agent.critic_local, "forward", lambda s, a: a[:, :1] + 10 * a[:, 1:])
    states, replayed = torch.ones(1, 2), torch.tensor([[0.2, 0.3]])
    batch = Batch(states, replayed, torch.zeros(1), states, torch.zeros(1))
    value, saturation = agent.appraise_actor(batch)
    assert value.item() == pytest.approx(((np.tanh(1) + 3) + (0.2 + 10 * np.tanh(-2))) / 2)
    assert saturation.item() == pytest.approx((1 + 4) / 2)


def test_a_team_is_remembered_as_one_row_with_the_sum_of_its_rewards():
    agent = Agent(1, 1, num_agents=4, config=SMALL)
    agent.step([1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4], [1, 0, 2, 3], [5, 6, 7, 8], [0, 0, 1, 1])
    sample = agent.memory.gather(np.arange(len(agent.memory)))
    assert sample.states.tolist() == [[1, 2], [3, 4]]
    assert sample.actions == pytest.approx(np.array([[0.1, 0.2], [0.3, 0.4]]))
    assert sample.rewards.tolist() == [1, 5]
    assert sample.discounts.tolist() == pytest.approx([SMALL.gamma, 0])


def test_an_actor_sees_only_its_own_observation():
    agent = Agent(1, 1, config=SMALL)
    before, after = (agent.act([[1], [partner]], add_noise=False) for partner in (0, 5))
    assert before[0] == after[0] and before[1] != after[1]


def test_players_that_see_alike_learn_to_do_different_things():
    agent, states = Agent(1, 1, num_agents=8, config=SMALL), np.ones((8, 1))
    for _ in range(200):
        actions = agent.act(states)
        agent.step(states, actions, actions[:, 0] * np.tile([1, -1], 4), states, [True] * 8)
    first, second = agent.act(states[:2], add_noise=False)
    assert first > 0.5 and second < -0.5


def test_its_file_plays_both_rackets_as_the_agent_does(tmp_path):
    run = drlnd.train_preset("tennis-maddpg", steps=300, out=tmp_path, progress=False)
    states = np.random.default_rng(0).normal(size=(6, 24))
    played = drlnd.load_policy(tmp_path).act(states)
    assert played == pytest.approx(run.agent.act(states, add_noise=False), abs=1e-5)
    assert drlnd.evaluate(None, tmp_path, 2).view == "tennis"


def test_a_task_without_teams_is_refused(tmp_path):
    with pytest.raises(ValueError, match="needs agents that play in teams"):
        drlnd.train_preset("reacher20", agent="maddpg_agent:Agent", out=tmp_path)
