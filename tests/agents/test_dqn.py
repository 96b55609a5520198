import subprocess
import sys
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from pytest import approx

import drlnd
from dqn_agent import Agent, Config
from dqn_model import NoisyLinear, perturbed
from drlnd.learning.experience import Batch
from drlnd.learning.prioritised_replay import LEAST_ERROR
from unityagents import UnityEnvironment

PLAIN = Config(
    hidden_sizes=(16,),
    batch_size=16,
    buffer_size=2000,
    update_every=1,
    learning_rate=1e-2,
    weight_decay=0,
    gamma=0.5,
    reward_scale=1,
    tau=0.2,
    target_every=1,
    epsilon_start=1,
    epsilon_decay=1,
    epsilon_end=0,
    normalise=False,
    schedules_from_score=None,
    n_step=1,
    double=False,
    dueling=False,
    prioritised=False,
    noisy=False,
)
OPTIONS = {
    "double": {"double": True},
    "dueling": {"dueling": True},
    "streams": {"dueling": True, "stream_size": 8},
    "prioritised": {"prioritised": True, "priority_beta": {0: 0.4, 500: 1}},
    "noisy": {"noisy": True, "noisy_sigma": 0.1},
    "n-step": {"n_step": 3},
}
EVERYTHING = {name: value for option in OPTIONS.values() for name, value in option.items()}
VARIANTS = {"vanilla": {}, **OPTIONS, "everything": EVERYTHING}


def small_agent(num_agents=1, **changes):
    return Agent(3, 2, num_agents=num_agents, config=PLAIN.replace(**changes))


def always(layer, *outputs):
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.copy_(torch.tensor(outputs))


def rigged(local, target, **changes):
    """An agent whose two networks give these values in every state."""
    agent = small_agent(**changes)
    always(agent.qnetwork_local.action_stream.output, *local)
    always(agent.qnetwork_target.action_stream.output, *target)
    return agent


def batch(weights=None):
    """Action 0 earns 1 and carries on at a discount of 0.5. Action 1 earns 2 and ends."""
    features, actions = torch.eye(2, 3), torch.tensor([[0.0], [1]])
    return Batch(
        features, actions, torch.tensor([1.0, 2]), features, torch.tensor([0.5, 0]), weights
    )


def weights_of(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


def wander(agent, steps):
    states = np.random.default_rng(0).normal(size=(steps + 1, agent.state_size))
    for now, later in pairwise(states):
        agent.step(now, agent.act(now, add_noise=True), now[0], later, False)


# Targets


@pytest.mark.parametrize(("double", "error", "loss"), [(False, -3, 9), (True, 0, 4.5)])
def test_double_lets_the_trained_network_pick_and_the_target_score(double, error, loss):
    # The trained network prefers action 1, which the target values at 4; its own best is 10.
    agent = rigged(local=(3, 5), target=(10, 4), double=double)
    assert agent.learn(batch()).tolist() == [error, 3]  # 3 - (1 + 0.5 Q'), and 5 - 2
    assert agent.take_metrics() == {"loss": loss, "q_value": 4}


def test_three_steps_of_reward_then_the_estimate_discounted_three_times():
    agent = rigged((0, 0), (8, 0), n_step=3, reward_scale=10, learning_starts=999)
    for reward in (1, 2, 4):
        agent.step(np.ones(3), 0, reward, np.ones(3), False)
    first = agent.memory.gather(np.array([0])).to("cpu")
    assert agent.learn(first).tolist() == [-(10 * (1 + 2 / 2 + 4 / 4) + 8 / 8)]


@pytest.mark.parametrize(("time_limit", "value"), [(True, 2), (False, 1)])
def test_a_time_limit_bootstraps_and_a_true_ending_does_not(time_limit, value):
    agent, state = small_agent(), np.ones(3)
    for _ in range(120):
        agent.step(state, agent.act(state, 1), 1, state, True, truncated=time_limit, final=True)
    assert agent.qnetwork_local(torch.ones(3)).tolist() == approx([value] * 2, 0.05)


@pytest.mark.parametrize("tau", [0, 0.25, 1])
def test_the_target_starts_equal_gets_no_gradient_and_follows_by_tau(tau):
    agent = small_agent(tau=tau, **EVERYTHING)
    start = weights_of(agent.qnetwork_local)
    agent.learn(batch())
    trained = weights_of(agent.qnetwork_local)
    assert not torch.equal(trained, start)
    assert torch.allclose(weights_of(agent.qnetwork_target), start.lerp(trained, tau), atol=1e-7)
    assert all(parameter.grad is None for parameter in agent.qnetwork_target.parameters())


def test_a_periodic_target_is_copied_every_few_updates_and_still_between():
    agent = small_agent(tau=1, target_every=3)
    wander(agent, 15)
    history = [weights_of(agent.qnetwork_local)]
    for copied_from in (0, 0, 3, 3, 3, 6, 6):
        wander(agent, 1)
        history.append(weights_of(agent.qnetwork_local))
        assert torch.equal(weights_of(agent.qnetwork_target), history[copied_from])


def test_weight_decay_shrinks_weights_that_the_loss_does_not_touch():
    for decay, shrunk in [(0, 0), (1, 0.01)]:  # Adam's first step is the learning rate
        agent = small_agent(weight_decay=decay)
        unused = agent.qnetwork_local.hidden.fc1.weight.detach()[:, 2]  # that input is always 0
        unused.fill_(1)
        agent.learn(batch())
        assert unused.tolist() == approx([1 - shrunk] * 16)


# Dueling


def test_dueling_adds_the_value_to_the_centred_advantages():
    network = Agent(3, 3, config=PLAIN.replace(dueling=True)).qnetwork_local
    always(network.value_stream[-1], 10)
    always(network.action_stream.output, 1, 2, 6)
    assert network(torch.ones(3)).tolist() == [8, 9, 13]


@pytest.mark.parametrize(("stream_size", "parameters"), [(None, 64 + 34 + 17), (8, 64 + 272 + 27)])
def test_dueling_centres_each_row_by_itself(stream_size, parameters):
    network = small_agent(dueling=True, stream_size=stream_size).qnetwork_local
    assert len(weights_of(network)) == parameters
    states = 10 * torch.randn(20, 3, generator=torch.Generator().manual_seed(0))
    values = network(states)
    state_values = network.value_stream(network.hidden(states))
    assert torch.allclose(values.mean(1, keepdim=True), state_values, atol=1e-5)
    assert torch.allclose(values, torch.stack([network(state) for state in states]), atol=1e-5)
    assert drlnd.predict(network, states).argmax(1).tolist() == values.argmax(1).tolist()


# Prioritised replay. The buffer itself is tested in test_replay.py.


def test_importance_weights_multiply_each_loss_before_the_mean():
    agent = rigged(local=(4, 5), target=(10, 4))
    assert agent.learn(batch(torch.tensor([1, 0.5]))).tolist() == [-2, 3]
    assert agent.take_metrics()["loss"] == (4 + 0.5 * 9) / 2
    assert agent.qnetwork_local.action_stream.output.bias.grad.tolist() == [-2, 0.5 * 3]


@pytest.mark.parametrize(("beta", "weight"), [(0, 1), ({0: 0, 4: 1}, 3**-0.5), (1, 1 / 3)])
def test_priorities_come_from_the_unweighted_errors_and_beta_anneals(beta, weight):
    settings = {"prioritised": True, "priority_alpha": 0.5, "priority_beta": beta}
    agent = rigged((0, 0), (0, 0), batch_size=4, **settings)
    for reward in (4, -25):
        agent.step(np.ones(3), 0, reward, np.ones(3), True)
    agent.memory.reprioritise(np.arange(2), np.array([1, 9]) - LEAST_ERROR)
    # Priorities of 1 and 3 draw the first transition once and the second thrice.
    agent.memory.add, agent.pace.updates_due, agent.clock = id, lambda *_: 1, 1
    agent.step(np.ones(3), 0, 0, np.ones(3), True)
    assert agent.take_metrics()["loss"] == approx((16 + 3 * weight * 625) / 4)
    priorities = agent.memory.tree[agent.memory.capacity :]
    assert priorities[:3] == approx([2, 5, 0], abs=1e-3)


# Noisy layers


def test_a_noisy_layer_by_hand():
    class Draws:
        def standard_normal(self, size, dtype):
            return np.array([4, -9, 0.25], dtype)  # f makes 2 and -3 for inputs, 0.5 for output

    layer = NoisyLinear(2, 1, sigma=0.1)
    always(layer, 7)
    layer.draw(Draws())
    output = layer(torch.tensor([1.0, 10]))
    assert output.item() == approx(7 + 0.1 * (1 * 1 - 1.5 * 10 + 0.5))
    output.backward()
    assert layer.weight_sigma.grad.tolist() == [[1, -15]]
    assert layer.bias_sigma.grad.tolist() == [0.5]


def test_factorised_noise_has_rank_one():
    layer = NoisyLinear(6, 5, sigma=1)
    layer.draw(np.random.default_rng(0))
    noise = layer(torch.eye(6)) - layer(torch.zeros(6)) - layer.weight.T
    assert torch.linalg.matrix_rank(noise, atol=1e-4) == 1


def test_every_pass_has_noise_of_its_own_and_every_sigma_learns():
    agent, noises = small_agent(**EVERYTHING), []
    local, target = agent.qnetwork_local, agent.qnetwork_target
    for network in (local, target):
        network.action_stream.output.register_forward_hook(
            lambda layer, *_: noises.append((layer, tuple(layer.noise.tolist())))
        )
    for _ in range(2):
        agent.learn(batch())
    # Scoring the next action, picking it, and the prediction.
    passes = [network.action_stream.output for network in (target, local, local)]
    assert [layer for layer, _ in noises] == 2 * passes
    assert len({noise for _, noise in noises}) == 6
    sigmas = [it for name, it in local.named_parameters() if "sigma" in name]
    assert len(sigmas) == 10
    assert all((sigma != 0.1).any() for sigma in sigmas)


def test_noise_explores_in_place_of_epsilon_and_evaluation_uses_the_means():
    state = np.ones(3)
    for sigma, explored in [(1e-4, {1}), (1, {0, 1})]:
        agent = rigged((0, 0.1), (0, 0), noisy=True, noisy_sigma=sigma)
        assert agent.epsilon == 1
        assert {agent.act(state, add_noise=True) for _ in range(30)} == explored
        assert {agent.act(state, 1) for _ in range(30)} == explored
        assert {agent.act(state) for _ in range(30)} == {1}
        assert agent.qnetwork_local(torch.ones(3)).tolist() == approx([0, 0.1])


# Epsilon


@pytest.mark.parametrize("epsilon", [0, 0.2, 1])
def test_a_share_epsilon_of_actions_is_drawn_from_all_of_them(epsilon):
    agent = rigged((0, 1), (0, 0), num_agents=1000, epsilon_start=epsilon)
    states = np.ones((1000, 3))
    for actions in (agent.act(states, epsilon), agent.act(states, add_noise=True)):
        assert (actions == 0).mean() == approx(epsilon / 2, abs=0.04)


@pytest.mark.parametrize("env", ["sim:Banana", "sim:Banana2", "gym:CartPole-v1"])
def test_our_loop_decays_epsilon_once_an_episode_of_each_row(env, tmp_path):
    settings = {"epsilon_decay": 0.5, "learning_starts": 10**6, "view": None}
    run = drlnd.train_preset("banana-course", env=env, out=tmp_path, episodes=4, **settings)
    assert run.agent.epsilon == approx(0.5 ** (4 / run.agent.num_agents))


@pytest.mark.parametrize(("done", "reset"), [(True, False), (True, True), (False, True)])
def test_epsilon_decays_once_however_an_ending_is_reported_down_to_its_floor(done, reset):
    agent, seen = small_agent(epsilon_decay=0.5, epsilon_end=0.2), []
    for _ in range(4):
        if reset:
            agent.reset()
        seen.append(agent.epsilon)
        agent.step(np.ones(3), 0, 0, np.ones(3), done)
    assert seen == [1, 0.5, 0.25, 0.2]


def test_epsilon_falls_only_after_episodes_that_reach_the_schedules_score():
    agent = small_agent(epsilon_decay=0.5, schedules_from_score=1)
    for reward, epsilon in [(0, 1), (0, 1), (1, 0.5), (0, 0.5), (2, 0.25)]:
        agent.step(np.ones(3), 0, reward, np.ones(3), True)
        assert agent.epsilon == epsilon


# The whole agent


def test_the_courses_own_loop_trains_saves_and_loads(tmp_path):
    env, eps = UnityEnvironment(file_name="sim:Banana"), 1.0
    config = PLAIN.replace(update_every=20, epsilon_decay=0.5)
    agent, taken = Agent(state_size=37, action_size=4, config=config), []
    for _ in range(2):
        state, done = env.reset(train_mode=True)["BananaBrain"].vector_observations[0], False
        while not done:
            action = agent.act(state, eps)
            info = env.step(action)["BananaBrain"]
            next_state, done = info.vector_observations[0], info.local_done[0]
            agent.step(state, action, info.rewards[0], next_state, done)
            state = next_state
            taken += [] if done else [action]  # the last step's next state is a new field
        eps *= 0.5
    stored = agent.memory.gather(np.arange(len(agent.memory)))
    assert stored.actions[:, 0].tolist() == taken
    assert (len(taken), set(taken), agent.updates, agent.epsilon) == (598, {0, 1, 2, 3}, 29, eps)
    assert (stored.discounts == 0.5).all()  # Banana's endings are time limits

    torch.save(agent.qnetwork_local.state_dict(), tmp_path / "checkpoint.pth")
    other = Agent(state_size=37, action_size=4, random_seed=1, config=config)
    other.qnetwork_local.load_state_dict(torch.load(tmp_path / "checkpoint.pth"))
    assert (other.act(stored.states) == agent.act(stored.states)).all()
    assert torch.equal(weights_of(other.qnetwork_target), weights_of(agent.qnetwork_local))


def test_every_option_makes_a_difference_in_every_combination():
    outcomes = set()
    heads = {}, OPTIONS["dueling"], OPTIONS["streams"]
    switches = [({}, OPTIONS[name]) for name in ("double", "prioritised", "noisy", "n-step")]
    for chosen in product(heads, *switches):
        changes = {name: value for option in chosen for name, value in option.items()}
        agent = small_agent(tau=0.01, learning_rate=0.1, **changes)
        wander(agent, 20)
        weights = weights_of(agent.qnetwork_local)
        assert weights.isfinite().all()
        outcomes.add(weights.numpy().tobytes())
    assert len(outcomes) == 3 * 2**4


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_learns_to_wait_for_the_larger_reward(variant):
    """In each of three rooms, action 0 ends with 0.1 and action 1 moves on; the exit pays 1."""
    settings = {"batch_size": 32, "learning_rate": {0: 3e-2, 150: 3e-3}, "epsilon_decay": 0.97}
    agent = small_agent(8, **settings, **VARIANTS[variant])
    rooms, room = np.eye(4, 3), np.arange(8) % 3
    for _ in range(150):
        actions = agent.act(rooms[room], add_noise=True)
        dones = (actions == 0) | (room == 2)
        rewards = np.where(actions == 0, 0.1, room == 2)
        agent.step(rooms[room], actions, rewards, rooms[room + 1], dones)
        room = np.where(dones, np.arange(8) % 3, room + 1)
    assert agent.act(rooms[:3]).tolist() == [1, 1, 1]
    values = agent.qnetwork_local(torch.eye(3))[:, 1]
    assert values.tolist() == approx([0.25, 0.5, 1], abs=0.08)


def test_each_variants_checkpoint_plays_the_same_without_the_agents_module(tmp_path):
    states, expected = np.float32(np.random.default_rng(1).normal(size=(200, 37))), {}
    for name, changes in (VARIANTS | {"view": EVERYTHING | {"view": "banana"}}).items():
        agent = Agent(37, 4, config=PLAIN.replace(normalise=None, **changes))
        wander(agent, 20)
        path = tmp_path / f"{name}.pth"
        torch.save(agent.qnetwork_local.state_dict(), path)
        expected[name] = agent.qnetwork_local(torch.tensor(states)).argmax(1).numpy()
        assert len(set(expected[name])) > 1

        student = Agent(37, 4, random_seed=1, config=drlnd.saved_config(Config, path))
        drlnd.load_weights(student, path)
        assert torch.equal(weights_of(student.qnetwork_local), weights_of(agent.qnetwork_local))
    np.savez(tmp_path / "actions.npz", states=states, **expected)
    play = """
import sys
sys.modules.update(dqn_agent=None, dqn_model=None)  # importing either now fails
import drlnd, numpy
saved = numpy.load("actions.npz")
for name in sys.argv[1:]:
    assert (drlnd.load_policy(name + ".pth").act(saved["states"]) == saved[name]).all(), name
"""
    subprocess.run([sys.executable, "-c", play, *expected], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "changes",
    [
        EVERYTHING | {"tau": 1, "target_every": 3},
        EVERYTHING
        | {
            "noisy": False,
            "noisy_sigma": 0.017,
            "view": None,
            "epsilon_decay": 0.5,
            "epsilon_end": 0,
        },
    ],
)
def test_stopping_and_resuming_equals_an_unbroken_run(changes, tmp_path):
    quick = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 20, "buffer_size": 500}

    def train(name, steps):
        return drlnd.train_preset("banana", out=tmp_path / name, steps=steps, **quick | changes)

    unbroken, folder = train("unbroken", 950), train("broken", 300).folder  # at an episode's end
    drlnd.resume(folder, steps=677)
    resumed = drlnd.resume(folder, steps=950)
    assert (resumed.scores, resumed.metrics) == (unbroken.scores, unbroken.metrics)
    assert resumed.agent.epsilon == unbroken.agent.epsilon
    assert (resumed.agent.memory.tree == unbroken.agent.memory.tree).all()
    for name in ("qnetwork_local", "qnetwork_target"):
        assert torch.equal(*(weights_of(getattr(run.agent, name)) for run in (resumed, unbroken)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stream_size": 8}, "needs dueling=True"),
        ({"epsilon_start": 0.1, "epsilon_end": 0.2}, "epsilon_end cannot be above"),
        ({"target_every": 0}, "target_every cannot be 0"),
        ({"hidden_sizes": ()}, "hidden_sizes cannot be"),
        ({"env": "sim:Reacher1"}, "DQN needs discrete actions"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        drlnd.train_preset("banana-course", out=tmp_path, **settings)


def test_until_its_first_score_it_plays_at_random_and_its_target_rests():
    agent = rigged((0, 9), (1, 1), schedules_from_score=1e6, noisy=True)
    target = weights_of(agent.qnetwork_target)
    assert {agent.act(np.ones(3), add_noise=True) for _ in range(30)} == {0, 1}
    wander(agent, 20)
    assert agent.updates and torch.equal(weights_of(agent.qnetwork_target), target)
    agent.config = agent.config.replace(schedules_from_score=1)
    agent.step(np.ones(3), 0, 1e3, np.ones(3), True)
    assert {agent.act(np.ones(3), add_noise=True) for _ in range(30)} == {1}
    wander(agent, 1)
    assert not torch.equal(weights_of(agent.qnetwork_target), target)


@pytest.mark.parametrize(("seed", "option"), [(0, "dueling"), (2, "noisy")])
def test_a_late_first_banana_ruins_no_option(seed, option, tmp_path):
    """Q once reached 277 on the first of these, and the second never explored."""
    alone = {"double": False, "dueling": False, "n_step": 1, option: True}
    run = drlnd.train_preset("banana", seed=seed, episodes=30, out=tmp_path, **alone)
    assert max(run.metrics["q_value"]) < 5 < np.mean(run.scores[-10:])


def test_one_field_that_scores_starts_the_schedules_of_all():
    config = Config(schedules_from_score=1, epsilon_decay=0.5)
    agent, states = Agent(3, 2, num_agents=4, config=config), np.ones((4, 3))
    agent.step(states, np.zeros(4), [1, -1, 0, 0], states, [True] * 4)
    assert agent.epsilon == 0.5


def test_noisy_fast_acting_is_the_torch_network_under_the_same_noise():
    network = Agent(3, 2, config=Config(noisy=True, noisy_sigma=0.5)).qnetwork_local
    random = np.random.default_rng(0)
    states = random.standard_normal((5, 3), np.float32)
    means = drlnd.predict(network, states)
    with perturbed(network, random):
        noisy = drlnd.predict(network, states)
        expected = network(states).detach().numpy()
    np.testing.assert_allclose(noisy, expected, atol=1e-5)
    assert np.abs(noisy - means).max() > 0.1
    np.testing.assert_array_equal(drlnd.predict(network, states), means)
