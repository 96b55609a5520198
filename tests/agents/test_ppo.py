import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical, Normal

from drlnd.learning.experience import TERMINATED, UNSEEN
from drlnd.learning.networks import trainable
from drlnd.policies.holdings import networks_of
from drlnd.policies.policy import Policy
from ppo_agent import Agent, Config, clipped_surrogate

SMALL = {"hidden_sizes": (16,), "rollout_steps": 8, "minibatch_size": 8, "epochs": 2}


def make(rows=4, sizes=(3, 2), discrete=False, team_size=1, seed=0, **settings):
    shape = {"num_agents": rows, "discrete": discrete, "team_size": team_size}
    return Agent(*sizes, **shape, random_seed=seed, config=Config(**SMALL | settings))


def noise(states, actions):
    return np.sin(100 * states[:, 0])


def play(agent, steps, reward=noise, ends=(), spread=1, **ending):
    """Random states, the same at every call; episodes end at the steps in `ends`."""
    shape = steps + 1, agent.num_agents, agent.state_size
    states = spread * np.random.default_rng(0).normal(size=shape).astype(np.float32)
    played = []
    for step in range(steps):
        played.append(actions := agent.act(states[step]))
        dones = np.full(agent.num_agents, step in ends)
        rewards = reward(states[step], actions)
        agent.step(states[step], actions, rewards, states[step + 1], dones, **ending)
    return states, np.array(played)


def spy(agent):
    """The minibatches that the agent is given. It learns nothing from them."""
    batches = []
    agent.learn = batches.append
    return batches


def weights(agent):
    return nn.utils.parameters_to_vector(trainable(agent.optimizer)).detach()


def gradient(network):
    return torch.cat([parameter.grad.flatten() for parameter in network.parameters()])


def one(states, actions):
    return np.ones(len(states))


def values(agent, states):
    return agent.critic_local(torch.as_tensor(states)).detach().squeeze(-1).numpy()


# Rollouts and targets


def test_a_rollout_has_a_fixed_length_and_continues_across_episodes():
    agent = make()
    play(agent, 7, ends=(2, 5))
    assert agent.updates == 0
    agent = make()
    play(agent, 8, ends=(2, 5), final=True)
    assert agent.updates == 2 * 8 * 4 // 8


def targets_of(agent):
    """In the critic's own unit, as it is given them."""
    returns = torch.cat([batch.returns for batch in agent.learn.__self__])
    everything = agent.appraise(agent.rollout).returns
    kept = everything[torch.isin(everything, returns)] * agent.critic_local.returns.scale
    return kept.numpy().reshape(-1, agent.num_agents)


def still(**settings):
    """An agent that keeps its first networks, and whose targets are plain discounted returns."""
    plain = {"gamma": 0.5, "gae_lambda": 1, "scale_rewards": False, "normalise": False}
    agent = make(rollout_steps=3, **plain | settings)
    spy(agent)
    return agent


def test_targets_are_unnormalised_returns_that_bootstrap_at_the_cut():
    agent = still()
    states, _ = play(agent, 3, one)
    last = values(agent, states[3])
    expected = [1.75 + last / 8, 1.5 + last / 4, 1 + last / 2]
    assert targets_of(agent) == pytest.approx(np.array(expected), abs=1e-5)


def test_a_step_whose_outcome_unity_never_sent_is_dropped_and_the_one_before_bootstraps():
    agent = still(dones_are_time_limits=True)
    states, _ = play(agent, 3, one, ends=(1,))
    assert targets_of(agent) == pytest.approx(1 + values(agent, states[[1, 3]]) / 2, abs=1e-5)


def test_a_rollout_of_nothing_but_such_steps_teaches_nothing():
    agent = make(rollout_steps=1, dones_are_time_limits=True)
    play(agent, 2, ends=(0,))
    assert agent.updates == 2


@pytest.mark.parametrize("announced", [True, False])
def test_reset_or_a_jump_in_the_states_cuts_the_trace(announced):
    agent = still()
    states, _ = play(agent, 2, one)
    if announced:
        agent.reset()
    play(agent, 1, one)
    assert targets_of(agent)[1] == pytest.approx(1 + values(agent, states[2]) / 2, abs=1e-5)


@pytest.mark.parametrize(("sizes", "ending"), [((24, 2), TERMINATED), ((33, 4), UNSEEN)])
def test_bare_dones_are_a_lost_point_in_tennis_and_a_time_limit_in_reacher(sizes, ending):
    agent = make(sizes=sizes)
    play(agent, 1, ends=(0,))
    agent.reset()
    assert (agent.rollout.endings[0] == ending).all()


@pytest.mark.parametrize(
    ("time_limits", "final", "expected"),
    [(True, True, 2), (True, False, 2), (False, False, 1.25)],
)
def test_a_constant_reward_is_worth_its_sum_to_infinity_unless_episodes_truly_end(
    time_limits, final, expected
):
    settings = {"gamma": 0.5, "gae_lambda": 1, "minibatch_size": 32, "learning_rate": 0.01}
    agent = make(dones_are_time_limits=time_limits, **settings)
    states, _ = play(agent, 600, one, ends=range(1, 600, 2), spread=0.01, final=final)
    assert values(agent, states).mean() == pytest.approx(expected, abs=0.1)


# Updates


@pytest.mark.parametrize(
    "settings", [{}, {"discrete": True}, {"sizes": (33, 4), "view": "reacher"}]
)
def test_each_rollouts_ratios_start_at_1_under_the_policy_that_played_it(settings):
    agent = make(epochs=1, minibatch_size=32, **settings)
    for _ in range(3):
        player = copy.deepcopy(agent)
        appraise, lessons = agent.appraise, []
        agent.appraise = lambda rollout: lessons.append(appraise(rollout)) or lessons[-1]  # noqa: B023
        states, _ = play(agent, 8, spread=5)
        del agent.appraise
        (lesson,) = lessons
        logs, _ = player.judge(torch.tensor(states[:8].reshape(32, -1)), lesson.samples)
        assert torch.equal(lesson.log_probabilities, logs)
        metrics = agent.take_metrics()
        assert metrics["approximate_kl"] == pytest.approx(0, abs=1e-9)
        assert metrics["clipped_share"] == 0


def test_each_epoch_uses_every_sample_once_in_a_new_order():
    agent = make(minibatch_size=10)
    batches = spy(agent)
    play(agent, 8)
    assert [len(batch.samples) for batch in batches] == [11, 11, 10] * 2
    drawn = agent.rollout.samples[..., 0].ravel().tolist()
    used = torch.cat([batch.samples[:, 0] for batch in batches]).tolist()
    assert sorted(used[:32]) == sorted(used[32:]) == sorted(drawn)
    assert drawn != used[:32] != used[32:]


def test_a_fraction_of_an_epoch_skips_rollouts():
    agent = make(epochs=0.25, minibatch_size=32)
    play(agent, 8 * 9)
    assert agent.updates == 2


def first_batch(**settings):
    """An untrained agent whose gradients are not clipped, and a minibatch that it played."""
    agent = make(**{"max_gradient_norm": None} | settings)
    batches = spy(agent)
    play(agent, 8)
    del agent.learn
    return agent, batches[0]


def test_advantages_are_normalised_within_each_minibatch():
    (agent, batch), (twin, _) = first_batch(), first_batch()
    agent.learn(batch)
    twin.learn(batch._replace(advantages=100 * batch.advantages + 7))
    torch.testing.assert_close(gradient(agent.actor_local), gradient(twin.actor_local))


def test_the_gradient_vanishes_past_the_clip_in_the_advantages_direction_and_only_there():
    ratios = torch.tensor([0.5, 0.9, 1.1, 1.5] * 2, requires_grad=True)
    objective = clipped_surrogate(ratios, torch.tensor([2.0] * 4 + [-2.0] * 4), 0.2)
    objective.sum().backward()
    assert objective.tolist() == pytest.approx([1, 1.8, 2.2, 2.4, -1.6, -1.8, -2.2, -3])
    assert ratios.grad.tolist() == [2, 2, 2, 0, 0, -2, -2, -2]


def test_the_agent_clips_each_samples_own_ratio():
    agent, batch = first_batch()
    pushed = (batch.advantages - batch.advantages.mean()).sign()
    agent.learn(batch._replace(log_probabilities=batch.log_probabilities - pushed))
    assert not gradient(agent.actor_local).any()
    assert agent.take_metrics()["clipped_share"] == 1


def test_a2c_makes_one_plain_policy_gradient_step_on_the_whole_rollout():
    agent, batch = first_batch(a2c=True, normalise=False)
    assert len(batch.samples) == 32
    twin = copy.deepcopy(agent)
    advantages = (batch.advantages - batch.advantages.mean()) / batch.advantages.std(correction=0)
    (-twin.judge(batch.states, batch.samples)[0] * advantages).mean().backward()
    agent.learn(batch)
    torch.testing.assert_close(gradient(agent.actor_local), gradient(twin.actor_local))
    play(agent, 8)
    assert agent.updates == 2


def test_one_norm_clips_both_networks_gradients():
    (free, batch), (clipped, _) = first_batch(), first_batch(max_gradient_norm=0.01)
    for agent in free, clipped:
        agent.learn(batch)
    whole, short = (torch.cat([*map(gradient, networks_of(it).values())]) for it in (free, clipped))
    torch.testing.assert_close(short, 0.01 * whole / whole.norm())


@pytest.mark.parametrize("discrete", [False, True])
def test_entropy_is_a_bonus(discrete):
    def entropy(bonus):
        agent = make(discrete=discrete, entropy_bonus=bonus, learning_rate=0.01)
        play(agent, 80, lambda states, actions: -np.square(actions.reshape(4, -1)).sum(1))
        return agent.take_metrics()["entropy"]

    assert entropy(2) > entropy(0) + 0.1


def test_adam_has_epsilon_1e_5_and_follows_the_learning_rates_schedule():
    agent = make(learning_rate={0: 1e-3, 16: 2e-4})
    play(agent, 8)
    (group,) = agent.optimizer.param_groups
    assert (group["eps"], group["lr"]) == (1e-5, pytest.approx(6e-4))


# Networks


def test_layers_start_orthogonal_with_zero_biases_and_are_not_shared():
    agent = make(hidden_sizes=(16, 16))
    for network, last_gain in (agent.actor_local, 0.01), (agent.critic_local, 1):
        for layer, gain in zip(
            [network.hidden.fc1, network.hidden.fc2, network.output],
            (2**0.5, 2**0.5, last_gain),
            strict=True,
        ):
            assert torch.linalg.svdvals(layer.weight).detach() == pytest.approx(gain, rel=1e-4)
            assert not layer.bias.any()
    assert set(agent.actor_local.parameters()).isdisjoint(agent.critic_local.parameters())


@pytest.mark.parametrize("discrete", [False, True])
def test_log_probabilities_and_entropy_agree_with_torchs_distributions(discrete):
    agent, batch = first_batch(discrete=discrete)
    actor = agent.actor_local
    with torch.no_grad():
        actor.output.weight *= 100
        outputs = actor(batch.states)
        if discrete:
            policy = Categorical(logits=outputs)
            expected = policy.log_prob(batch.samples[:, 0]), policy.entropy().mean()
        else:
            policy = Normal(outputs, actor.log_deviation.copy_(torch.tensor([-1, 0.3])).exp())
            expected = policy.log_prob(batch.samples).sum(1), policy.entropy().sum(1).mean()
    torch.testing.assert_close(agent.judge(batch.states, batch.samples), expected)


def test_choices_are_drawn_from_the_softmax():
    agent = make(rows=10_000, sizes=(3, 3), discrete=True)
    agent.actor_local.output.bias.data[:] = torch.tensor([0.6, 0.3, 0.1]).log()
    choices = agent.act(np.zeros((10_000, 3)))
    assert np.bincount(choices) / 10_000 == pytest.approx([0.6, 0.3, 0.1], abs=0.02)


def test_the_unclipped_sample_is_stored_and_the_clipped_one_played():
    agent = make(rows=1000, initial_deviation=2)
    _, actions = play(agent, 4)
    samples = agent.rollout.samples[:4]
    assert samples.std((0, 1)) == pytest.approx([2, 2], rel=0.05)
    assert np.array_equal(actions, samples.clip(-1, 1))
    assert agent.actor_local.log_deviation.tolist() == pytest.approx([math.log(2)] * 2)


def features(agent, states):
    return agent.translator.features(torch.tensor(states)).numpy()


def test_observations_are_standardised_between_rollouts_and_clipped():
    agent = make()
    states, _ = play(agent, 7, spread=3)
    assert np.array_equal(features(agent, states[0]), states[0])
    agent = make()
    states, _ = play(agent, 8, spread=3)
    seen = features(agent, states[:8].reshape(32, 3))
    assert (seen.mean(0), seen.std(0)) == (pytest.approx(0, abs=1e-5), pytest.approx(1, abs=1e-4))
    assert np.abs(features(agent, 1e6 * states[0])).max() == 10


def test_rewards_are_divided_by_the_returns_deviation_and_not_centred():
    agent = still(gamma=0, scale_rewards=True)
    play(agent, 3, lambda states, actions: 500 + 20 * noise(states, actions))
    rewards = agent.rollout.rewards
    assert targets_of(agent) == pytest.approx(rewards / rewards.std(), rel=1e-4)
    assert agent.returns == pytest.approx(rewards.sum(0))  # the score


def test_values_are_converted_back_before_advantages_are_worked_out():
    agent = still(gae_lambda=0, scale_rewards=True)
    states, _ = play(agent, 3, lambda states, actions: 100 * noise(states, actions))
    critic = agent.critic_local
    unit = 1 / critic.returns.scale.item()
    assert unit > 10
    raw = unit * critic.output(critic.hidden(torch.tensor(states))).detach().squeeze(2).numpy()
    errors = agent.rollout.rewards + raw[1:] / 2 - raw[:-1]
    assert agent.appraise(agent.rollout).advantages == pytest.approx(errors.ravel(), abs=1e-3)


@pytest.mark.parametrize("discrete", [False, True])
def test_saved_networks_give_the_same_actions_and_values(discrete):
    agent, other = make(discrete=discrete), make(discrete=discrete, seed=1)
    states, _ = play(agent, 16, spread=3)
    for name, network in networks_of(other).items():
        network.load_state_dict(networks_of(agent)[name].state_dict())
    actions = agent.act(states[0], add_noise=False)
    assert np.array_equal(other.act(states[0], add_noise=False), actions)
    assert np.array_equal(Policy(agent.actor_local.state_dict()).act(states[0]), actions)
    assert np.array_equal(values(other, states), values(agent, states))


# The centralised critic


@pytest.mark.parametrize("centralised", [True, False])
def test_a_partner_changes_a_centralised_value_and_never_an_action(centralised):
    agent = make(team_size=2, centralised_critic=centralised)
    states = play(agent, 8)[0][0]
    moved = states + np.array([[0], [1], [0], [0]], np.float32)
    changed = values(agent, moved) != values(agent, states)
    assert changed.tolist() == [centralised, True, False, False]
    changed = agent.act(moved, add_noise=False) != agent.act(states, add_noise=False)
    assert changed.any(1).tolist() == [False, True, False, False]


def test_swapping_the_players_swaps_the_values():
    agent = make(team_size=2, centralised_critic=True)
    states, swap = play(agent, 8)[0][0], [1, 0, 3, 2]
    assert len(set(values(agent, states))) == 4
    assert values(agent, states[swap]) == pytest.approx(values(agent, states)[swap], abs=1e-6)


def test_each_player_has_its_own_advantage_and_sees_its_own_partner():
    agent = still(team_size=2, centralised_critic=True, gamma=0)
    states, _ = play(agent, 3)
    lesson = agent.appraise(agent.rollout)
    errors = agent.rollout.rewards - values(agent, states[:3])
    assert lesson.advantages == pytest.approx(errors.ravel(), abs=1e-5)
    assert lesson.log_probabilities.shape == (12,)
    pairs = np.concatenate([states[:3], states[:3, [1, 0, 3, 2]]], axis=2)
    seen = []
    agent.critic_local.hidden.register_forward_pre_hook(
        lambda _, given: seen.extend(given[0].tolist())
    )
    for batch in agent.learn.__self__:
        agent.critic_local(batch.states)
    assert sorted(seen) == sorted(2 * pairs.reshape(12, 6).tolist())  # also once they are shuffled


def test_with_one_agent_mappo_is_ppo():
    plain, centralised = make(rows=1), make(rows=1, centralised_critic=True)
    for agent in plain, centralised:
        play(agent, 24)
    assert torch.equal(weights(plain), weights(centralised))
    assert not torch.equal(weights(plain), weights(make(rows=1)))


# Refusals


@pytest.mark.parametrize(("rows", "team_size"), [(2, 1), (3, 2)])
def test_a_centralised_critic_without_teams_is_refused(rows, team_size):
    with pytest.raises(ValueError, match="build the agent with team_size=2"):
        make(rows, team_size=team_size, centralised_critic=True)


def test_actions_that_the_policy_did_not_draw_are_refused():
    agent, states = make(), np.ones((4, 3))
    drawn = agent.act(states)
    with pytest.raises(ValueError, match="only from its own exploring actions"):
        agent.step(states, agent.act(states, add_noise=False), np.ones(4), states, np.zeros(4))
    agent.step(states, np.clip(drawn, -1, 1).tolist(), np.ones(4), states, np.zeros(4))
    assert agent.rollout.filled == 1


def test_an_enormous_rollout_is_refused():
    with pytest.raises(ValueError, match="rollout_steps=1,000,000,000 with 4 agents is more"):
        make(rollout_steps=10**9)
