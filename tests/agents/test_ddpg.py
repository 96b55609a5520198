from itertools import pairwise

import numpy as np
import pytest
import torch

import drlnd
from ddpg_agent import Agent, Config
from drlnd.learning.experience import Batch
from unityagents import UnityEnvironment

SMALL = Config(
    hidden_sizes=(16, 16),
    batch_size=16,
    buffer_size=5000,
    update_every=1,
    reward_scale=1,
    normalise=False,
    lr_actor=1e-3,
    lr_critic=1e-2,
)


def small_agent(num_agents=1, **changes):
    return Agent(3, 2, num_agents=num_agents, config=SMALL.replace(**changes))


def batch(size=16):
    generator = torch.Generator().manual_seed(0)
    shapes = (size, 3), (size, 2), (size,), (size, 3), (size,)
    return Batch(*(torch.rand(shape, generator=generator) for shape in shapes))


def tensors(network):
    return [t.clone() for t in (*network.parameters(), *network.buffers()) if t.is_floating_point()]


def same(first, second):
    return all(map(torch.equal, first, second, strict=True))


def wander(agent, steps):
    random = np.random.default_rng(0)
    states = random.normal(size=(steps + 1, agent.num_agents, agent.state_size))
    for now, later in pairwise(states):
        agent.step(now, agent.act(now), now[:, 0], later, [False] * agent.num_agents)


@pytest.mark.parametrize(("time_limit", "value"), [(True, 2.0), (False, 1.0)])
def test_a_time_limit_bootstraps_and_a_true_ending_does_not(time_limit, value):
    agent, state = small_agent(gamma=0.5, n_step=1), np.ones(3)
    for _ in range(150):
        agent.step(state, agent.act(state), 1, state, True, truncated=time_limit, final=True)
    states = torch.ones(1, 3)
    assert agent.critic_local(states, agent.actor_local(states)).item() == pytest.approx(
        value, 0.05
    )


def test_it_finds_the_best_action_of_a_toy_task():
    agent = small_agent(8, dones_are_time_limits=False, noise_sigma=0.4, batch_size=64)
    random = np.random.default_rng(0)
    for _ in range(400):
        states = random.uniform(-0.7, 0.7, (8, 3))
        actions = agent.act(states)
        agent.step(states, actions, -((actions - states[:, :2]) ** 2).sum(1), states, [True] * 8)
    assert np.abs(agent.act(states, add_noise=False) - states[:, :2]).mean() < 0.12


@pytest.mark.parametrize("steps", [1000, 1001])
def test_the_course_loop_never_stores_a_transition_into_the_next_episode(steps):
    env = UnityEnvironment("sim:Reacher2")
    agent = Agent(33, 4, num_agents=2, config=Config(view="reacher", learning_starts=10**6))
    executed = []
    for _ in range(2):
        states = env.reset()["ReacherBrain"].vector_observations
        agent.reset()
        for _ in range(steps):
            actions = agent.act(states)
            info = env.step(actions)["ReacherBrain"]
            agent.step(states, actions, info.rewards, info.vector_observations, info.local_done)
            states = info.vector_observations
            executed += [] if any(info.local_done) else list(actions)
    stored = agent.memory.gather(np.arange(len(agent.memory)))
    assert len(stored.states) == 2 * 2 * 1000
    assert (stored.states[:, 32] == stored.next_states[:, 32]).all()  # the same goal's speed
    # What is stored is the clipped action that was executed.
    assert (stored.actions == executed).all()
    assert np.abs(stored.actions).max() == 1


def test_each_prediction_meets_its_own_target_and_twins_take_the_lower():
    two = batch(2)._replace(rewards=torch.tensor([1.0, 2]), discounts=torch.tensor([0.5, 0]))
    two, agent = (
        two._replace(states=torch.eye(2, 3), next_states=torch.eye(2, 3)),
        small_agent(twin_critics=True),
    )
    critics = *agent.critic_local.twins(), *agent.critic_target.twins()
    for critic, values in zip(critics, ([3.0, 5], [0.0, 2], [6.0, 9], [2.0, 9]), strict=True):
        critic.register_forward_hook(lambda *_, values=values: torch.tensor(values)[:, None])
    losses, _ = agent.critic_losses(two, two.actions)
    assert losses.tolist() == [[1, 9], [4, 0]]  # both targets are 2


def test_targets_start_equal_share_no_storage_and_get_no_gradient():
    agent = small_agent(tau=0)
    pairs = (agent.actor_local, agent.actor_target), (agent.critic_local, agent.critic_target)
    before = [tensors(local) for local, _ in pairs]
    agent.learn(batch())
    for (local, target), start in zip(pairs, before, strict=True):
        assert same(tensors(target), start)
        assert not same(tensors(local), start)
        assert all(parameter.grad is None for parameter in target.parameters())


@pytest.mark.parametrize("tau", [0, 0.25, 1])
def test_a_soft_update_moves_weights_and_running_statistics_by_tau(tau):
    agent = small_agent(tau=tau, actor_norm="batch", critic_norm="batch")
    before = tensors(agent.actor_target) + tensors(agent.critic_target)
    agent.learn(batch())
    local = tensors(agent.actor_local) + tensors(agent.critic_local)
    after = tensors(agent.actor_target) + tensors(agent.critic_target)
    assert agent.actor_local.hidden.norm.running_mean.any()
    for old, leader, new in zip(before, local, after, strict=True):
        assert torch.allclose(new, (1 - tau) * old + tau * leader, atol=1e-7)


def test_the_actors_step_leaves_the_critic_alone_and_the_reverse():
    both, critic_only = (small_agent(critic_norm="batch", actor_every=every) for every in (1, 2))
    actor = tensors(both.actor_local)
    for agent in (both, critic_only):
        agent.updates = 1
        agent.learn(batch())
    assert same(tensors(both.critic_local), tensors(critic_only.critic_local))
    assert same(tensors(critic_only.actor_local), actor)
    assert not same(tensors(both.actor_local), actor)


def test_target_smoothing_is_cut_off_and_stays_in_bounds():
    agent = small_agent(target_noise=0.2)
    blurred = agent.smooth(torch.zeros(5000, 2))
    assert blurred.abs().max() == pytest.approx(0.5)
    assert blurred.std() == pytest.approx(0.2, abs=0.01)
    assert agent.smooth(torch.ones(100, 2)).max() == 1


def test_weight_decay_shrinks_the_critic():
    sizes = []
    for decay in (0, 1):
        agent = small_agent(weight_decay=decay)
        for _ in range(10):
            agent.learn(batch())
        sizes.append(sum(tensor.square().sum() for tensor in tensors(agent.critic_local)))
    assert sizes[1] < 0.8 * sizes[0]


@pytest.mark.parametrize("arms", [1, 20])
def test_updates_follow_the_setting_however_many_arms_there_are(arms):
    by_transition = small_agent(arms, updates_per_transition=0.05, update_every=10, batch_size=2)
    wander(by_transition, 400 // arms + (arms == 1))  # one arm needs two steps for a batch
    assert by_transition.updates == 20
    by_step = small_agent(arms, update_every=4, batch_size=2)
    wander(by_step, 21)
    assert by_step.updates == 5


def test_schedules_wait_for_their_score():
    agent = small_agent(schedules_from_score=5, noise_sigma={0: 1, 4: 0}, learning_starts=999)
    for reward, sigma in [(4, 1), (5, 1), (0, 0.75), (0, 0.5)]:
        agent.step(np.ones(3), np.ones(2), reward, np.ones(3), True)
        assert agent.now(agent.config.noise_sigma) == sigma


def test_arms_fed_one_call_at_a_time_are_refused():
    states = np.random.default_rng(0).normal(size=(3, 20, 3))
    with pytest.raises(ValueError, match="num_agents=20"):
        small_agent(20).step(states[0, 0], [0, 0], 0, states[1, 0], False)
    with pytest.raises(ValueError, match="num_agents=1"):
        small_agent().act(states[0])
    agent = small_agent()
    with pytest.raises(ValueError, match="one call at a time"):
        for time in range(2):
            for arm in range(20):
                agent.step(states[time, arm], [0, 0], 0, states[time + 1, arm], False)
    assert (agent.memory.links[:20] < 0).all()  # and nothing was chained across arms


def test_transposed_actions_are_refused():
    states = np.zeros((20, 3))
    with pytest.raises(ValueError, match=r"actions has shape \(2, 20\)"):
        small_agent(20).step(states, np.zeros((2, 20)), np.zeros(20), states, [False] * 20)


@pytest.mark.parametrize("changes", [{"view": "reacher"}, {"actor_norm": "batch"}])
def test_a_reloaded_agent_acts_the_same_and_evaluating_changes_nothing(changes, tmp_path):
    config = Config(batch_size=16, **changes)
    agent = Agent(33, 4, num_agents=2, config=config)
    wander(agent, 30)
    states = np.random.default_rng(1).normal(size=(5, 33))
    actions = agent.act(states, add_noise=False)
    weights = tensors(agent.actor_local)
    drlnd.evaluate("sim:Reacher1", agent, 1)
    assert same(tensors(agent.actor_local), weights)

    torch.save(agent.actor_local.state_dict(), tmp_path / "actor.pth")
    other = Agent(33, 4, random_seed=1, config=config)
    other.actor_local.load_state_dict(torch.load(tmp_path / "actor.pth"))
    assert (other.act(states, add_noise=False) == actions).all()
    assert same(tensors(other.actor_target), weights)
    assert (drlnd.load_policy(tmp_path / "actor.pth").act(np.float32(states)) == actions).all()
    raw = other.actor_local.eval()(torch.tensor(states))
    assert raw.detach().numpy() == pytest.approx(actions, abs=1e-5)
    assert other.act(states[0], add_noise=False).shape == (4,)


@pytest.mark.parametrize(
    "change", [{"view": "reacher"}, {"hidden_sizes": (8,)}, {"normalise": False}]
)
def test_loading_into_an_actor_built_otherwise_names_the_setting(change):
    actor = Agent(33, 4, random_seed=1).actor_local
    before = tensors(actor)
    with pytest.raises(ValueError, match=f"saved with {next(iter(change))}="):
        actor.load_state_dict(Agent(33, 4, config=Config(**change)).actor_local.state_dict())
    assert same(tensors(actor), before)


def test_building_an_agent_leaves_torchs_generator_alone():
    state = torch.get_rng_state()
    small_agent()
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lr_actr": 1e-3}, "no setting called lr_actr; did you mean lr_actor"),
        ({"lr_critic": -1e-3}, "lr_critic cannot be -0.001: it should be greater than 0"),
        ({"tau": {0: 0.1, 10: 2}}, "tau cannot be"),
        ({"gamma": float("nan")}, "gamma cannot be nan"),
        ({"update_every": 0}, "update_every cannot be 0"),
        ({"hidden_sizes": (64, 10**7)}, "hidden_sizes cannot be"),
        ({"buffer_size": 1e11}, "buffer_size=100,000,000,000 needs"),
        ({"buffer_size": 100}, "buffer_size=100 cannot hold batch_size=192"),
        ({"view": "reach"}, "view cannot be 'reach'"),
        ({"device": "gpu"}, "device cannot be 'gpu'"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        Agent(33, 4, config=Config(**settings))
