"""Agents with no base class train through `drlnd.train`."""

import signal
import sys
from importlib import import_module

import gymnasium
import numpy as np
import pytest
import torch

import drlnd


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def course(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tests")
    return import_module("course_agents")


@pytest.fixture
def ddpg_2019(root, monkeypatch):
    """The class in tests/solution-2019, whose file is called what ours is."""
    monkeypatch.syspath_prepend(root / "tests" / "solution-2019")
    names = {"__name__": "my_agent"}
    exec((root / "tests/solution-2019/ddpg_agent.py").read_text(encoding="utf-8"), names)
    del sys.modules["model"]
    names["device"] = "cpu"
    return names["Agent"]


class Signs(gymnasium.Env):
    """Ten times, a point for naming the sign of the observation."""

    observation_space, action_space = (
        gymnasium.spaces.Box(-1, 1, (1,)),
        gymnasium.spaces.Discrete(2),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.sign = 10, self.np_random.choice([-1, 1])
        return np.float32([self.sign]), {}

    def step(self, action):
        reward = float(action == (self.sign > 0))
        self.left, self.sign = self.left - 1, self.np_random.choice([-1, 1])
        return np.float32([self.sign]), reward, False, not self.left, {}


def test_the_courses_ddpg_trains_and_its_checkpoint_is_evaluated(ddpg_2019):
    agent = ddpg_2019(33, 4, 20, 2)
    untrained = agent.actor_local.fc1.weight.clone()
    run = drlnd.train("sim:Reacher20", agent, episodes=2)
    assert not torch.equal(agent.actor_local.fc1.weight, untrained)
    assert len(agent.memory) == 2 * 1001 * 20
    assert drlnd.load_run(run.folder).scores == run.scores
    from_file, itself = (drlnd.evaluate("sim:Reacher20", it, 1) for it in (run.folder, agent))
    # A flailing arm is chaotic, so rounding alone moves its score a little.
    assert from_file.mean == pytest.approx(itself.mean, abs=0.5) and itself.mean > 0.5
    states = np.array([transition[0] for transition in agent.memory.memory])[::1000]
    actions = drlnd.load_policy(run.folder).act(states)
    assert actions == pytest.approx(agent.act(states, add_noise=False), abs=1e-5)
    assert len(drlnd.watch("sim:Reacher1", agent).frames) > 1

    other = ddpg_2019(33, 4, 20, 3)  # the files are plain state dicts, as the course's code expects
    other.actor_local.load_state_dict(torch.load(run.folder / "checkpoint_actor.pth"))
    other.critic_local.load_state_dict(torch.load(run.folder / "checkpoint_critic.pth"))
    assert torch.equal(other.critic_local.fc2.weight, agent.critic_local.fc2.weight)


def test_the_courses_dqn_learns_under_the_courses_epsilon_or_ones_own(course):
    run = drlnd.train(Signs(), course.DQN(1, 2, seed=0), episodes=15)
    assert run.metrics["epsilon"] == pytest.approx(0.995 ** np.arange(15))
    assert np.mean(run.scores) < 7
    assert drlnd.evaluate(Signs(), run.folder, 5).scores == [10] * 5
    run = drlnd.train(
        Signs(), course.DQN(1, 2, seed=0), episodes=15, epsilon=lambda n: float(n < 10)
    )
    assert run.scores[10:] == [10] * 5


def test_one_row_at_a_time_serves_several_fields(course):
    agent = course.DQN(37, 4, seed=0)
    drlnd.train("sim:Banana3", agent, steps=10)
    assert len(agent.memory) == 30
    assert [np.shape(part) for part in agent.memory[0]] == [(37,), (), (), (37,), ()]
    assert len(drlnd.evaluate(None, agent, 1).scores) == 1


def test_the_templates_names_over_all_rows_work_too():
    class Looping:
        def __init__(self):
            self.rewards = []

        def act(self, state):
            return torch.zeros(len(state), 4)

        def step(self, state, action, reward, next_state, done):
            self.rewards += [reward[arm] for arm in range(3)]

    assert len(drlnd.train("sim:Reacher3", Looping(), steps=5).agent.rewards) == 15


def test_the_stop_button_keeps_the_run_and_resuming_says_why_it_cannot(course):
    def press(training):
        if len(training.run.scores) == 5:
            signal.raise_signal(signal.SIGINT)

    run = drlnd.train(Signs(), course.DQN(1, 2, seed=0), callbacks=[press])
    assert run.interrupted and len(drlnd.load_run(run.folder).scores) == 5
    with pytest.raises(ValueError, match=r"cannot be resumed exactly.*start_from"):
        drlnd.resume(run.folder, env=Signs())
    again = drlnd.train(Signs(), course.DQN(1, 2, seed=1), steps=1, start_from=run.folder).agent
    assert torch.equal(again.qnetwork_local.fc1.weight, run.agent.qnetwork_local.fc1.weight)


def test_an_act_that_prepares_the_networks_input_is_not_played_without_it(course):
    class Flipping(course.DQN):
        def act(self, state, eps=0.0):
            return super().act(-state, eps)

    run = drlnd.train(Signs(), Flipping(1, 2, seed=0), episodes=15)
    with pytest.raises(ValueError, match="act does more"):
        drlnd.evaluate(Signs(), run.folder)


def test_each_network_of_a_team_gets_a_file(ddpg_2019):
    class Team:
        def __init__(self):
            self.agents = [ddpg_2019(24, 2, 1, seed) for seed in range(2)]

        def act(self, states):
            return np.vstack([it.act(states[[row]]) for row, it in enumerate(self.agents)])

        def step(self, states, actions, rewards, next_states, dones):
            pass

    folder = drlnd.train("sim:Tennis", Team(), episodes=1).folder
    expected = {
        f"checkpoint_agents_{row}_{role}.pth" for row in "01" for role in ("actor", "critic")
    }
    assert {path.name for path in folder.glob("checkpoint_*")} == expected


def test_what_is_no_agent_or_needs_more_is_refused_before_a_folder_is_made(course, tmp_path):
    class Needy(course.DQN):
        def step(self, states, actions, rewards, next_states, dones, log_probs):
            pass

    with pytest.raises(ValueError, match="step needs log_probs"):
        drlnd.train(Signs(), Needy(1, 2, seed=0))
    with pytest.raises(TypeError, match="with act and step"):
        drlnd.train(Signs(), course.DQN)
    assert not list(tmp_path.iterdir())
