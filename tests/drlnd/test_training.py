import csv
import json
import math
import signal

import gymnasium
import numpy as np
import pytest
import torch

import drlnd
from ddpg_agent import Agent, Config
from drlnd.front import train_recipe
from drlnd.tasks.arena import open_arena
from drlnd.training.episodes import Episodes
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run
from unityagents import UnityEnvironment
from unityagents.launcher import write_launcher

QUICK = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 50}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quick_agent(num_agents=1, **changes):
    return Agent(33, 4, num_agents=num_agents, config=Config(view="reacher", **QUICK | changes))


class Counting(gymnasium.Env):
    """Episode n lasts `length` steps and scores n. The observation counts the steps."""

    observation_space = gymnasium.spaces.Box(0, np.inf, (1,))
    action_space = gymnasium.spaces.Box(3, 5, (1,))

    def __init__(self, length=2):
        self.length, self.episode, self.actions = length, 0, []

    def reset(self, *, seed=None, options=None):
        self.episode, self.time = self.episode + 1, 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        self.actions.append(action[0])
        over = self.time == self.length
        return np.float32([self.time]), self.episode * over, False, over, {}


def counting_agent():
    return Agent(
        1, 1, action_bounds=(3, 5), config=Config(**QUICK, n_step=1, gamma=0.9, noise_sigma=1)
    )


@pytest.mark.parametrize(
    ("scores", "solved"), [([40] * 99, None), ([40] * 150, 100), ([0] * 50 + [40] * 100, 125)]
)
def test_solved_needs_a_full_window_and_is_the_true_episode(scores, solved, tmp_path):
    run = Run(tmp_path, target=30)
    for score in scores:
        run.add(score, 0.0, 0, {})
    assert run.solved_episode == solved


@pytest.mark.parametrize(
    ("goal", "episodes"),
    [({}, 110), ({"score": 70}, 120), ({"episodes": 130}, 130), ({"steps": 9}, 4)],
)
def test_a_run_stops_when_solved_or_at_the_goal_it_is_given(goal, episodes):
    env = Counting()
    env.spec = gymnasium.envs.registration.EnvSpec("Counting", reward_threshold=60)
    run = drlnd.train(env, counting_agent(), **goal)
    assert run.scores == list(range(1, episodes + 1))
    assert run.solved_episode == (110 if episodes >= 110 else None)
    summary = json.loads((run.folder / "summary.json").read_text())
    assert summary["solved_episode"] == run.solved_episode
    assert drlnd.load_run(run.folder).scores == run.scores


def test_a_gymnasium_task_gets_actions_in_its_bounds_and_its_final_observations_are_kept():
    env, agent = Counting(), counting_agent()
    drlnd.train(env, agent, episodes=50)
    assert (min(env.actions), max(env.actions)) == (3, 5)
    stored = agent.memory.gather(np.arange(100))
    assert stored.next_states.ravel().tolist() == [1, 2] * 50
    assert stored.discounts == pytest.approx(0.9)


def test_reacher_averages_its_arms_and_tennis_takes_the_better_racket():
    for name, rule in (("Reacher20", np.mean), ("Tennis", np.max)):
        env, random = UnityEnvironment(f"sim:{name}"), np.random.default_rng(0)
        with open_arena(f"sim:{name}") as arena:
            episodes = Episodes(arena, 0)
            env.reset()
            for _ in range(1 if name == "Reacher20" else 10):
                totals = 0
                while not (episode := episodes.take()):
                    actions = random.uniform(-1, 1, arena.env.action_space.shape)
                    episodes.step(lambda states, actions=actions: actions)
                    totals += env.step_arrays(actions).rewards.astype(float)
                assert np.ptp(totals) > 0
                assert episode[1] == pytest.approx(rule(totals))
                env.reset()


def two_courts():
    makers = [lambda: Counting(length=5), lambda: Counting(length=1)]
    return gymnasium.vector.SyncVectorEnv(makers, autoreset_mode="SameStep")


def test_episodes_are_ordered_by_their_start():
    with open_arena(two_courts()) as arena:
        episodes = Episodes(arena, 0)
        for _ in range(4):
            episodes.step(lambda states: states + 3)
        assert episodes.take() is None  # four short ones wait for the long one
        episodes.step(lambda states: states + 3)
        assert list(iter(episodes.take, None)) == [(0, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5)]


def test_an_evaluation_plays_as_many_episodes_on_each_court():
    assert sorted(drlnd.evaluate(two_courts(), counting_agent(), 6).scores) == [1, 1, 2, 2, 3, 3]


def test_the_same_seed_gives_the_same_scores_and_no_run_is_overwritten():
    runs = [drlnd.train_preset("reacher20", seed=seed, episodes=2, **QUICK) for seed in (1, 1, 2)]
    assert runs[0].scores == runs[1].scores != runs[2].scores
    assert [run.folder.name for run in runs] == ["reacher20-1", "reacher20-2", "reacher20-3"]
    assert drlnd.latest_run("reacher20").scores == runs[2].scores
    assert drlnd.latest_run("reacher") is None
    with (runs[0].folder / "scores.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == runs[0].scores
    before = {path: path.read_bytes() for path in runs[0].folder.rglob("*.*")}
    with pytest.raises(ValueError, match="not empty"):
        drlnd.train_preset("reacher20", out=runs[0].folder)
    assert before == {path: path.read_bytes() for path in runs[0].folder.rglob("*.*")}


def test_python_and_a_preset_and_a_saved_config_give_the_same_run():
    env = UnityEnvironment("sim:Reacher20", seed=5)
    first = drlnd.train(env, quick_agent(20), episodes=1)
    again = train_recipe(Recipe.read(first.folder / "config.json"))
    assert again.scores == first.scores


def test_training_over_the_wire_equals_training_in_process(tmp_path):
    scores = []
    for name in (write_launcher("Reacher20", tmp_path), "sim:Reacher20"):
        with UnityEnvironment(name, seed=3) as env:
            scores.append(drlnd.train(env, quick_agent(20), episodes=2).scores)
    assert scores[0] == scores[1]


def test_the_stop_button_keeps_the_agent_and_its_scores():
    class Interrupting(Counting):
        def step(self, action):
            if self.episode == 4 and self.time == 0:
                signal.raise_signal(signal.SIGINT)
            return super().step(action)

    agent, usual_handler = counting_agent(), signal.getsignal(signal.SIGINT)
    run = drlnd.train(Interrupting(), agent)
    assert (run.interrupted, run.scores, run.agent, agent.steps) == (True, [1, 2, 3], agent, 7)
    assert drlnd.load_run(run.folder).scores == [1, 2, 3]
    assert signal.getsignal(signal.SIGINT) is usual_handler


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("rate", ["lr_critic", "lr_actor"])
def test_a_loss_that_turns_nan_stops_the_run_with_the_last_good_checkpoint(rate):
    exploding = {"schedules_from_score": None, rate: {1500: 1e-3, 1501: 1e30}}
    with pytest.raises(drlnd.DivergedError, match=r"in episode 2.*last good weights are in bad"):
        drlnd.train("sim:Reacher1", quick_agent(**exploding), out="bad")
    good = drlnd.train("sim:Reacher1", quick_agent(**exploding), steps=1000)
    states = np.ones((1, 33), np.float32)
    assert (drlnd.load_policy("bad").act(states) == good.agent.act(states, add_noise=False)).all()
    assert len(drlnd.load_run("bad").scores) == 1


def test_the_best_policy_is_kept_beside_the_latest():
    class Fading(Counting):
        def step(self, action):
            state, reward, *ending = super().step(action)
            return state, -abs(reward - 15) if reward else 0, *ending

    run = drlnd.train(Fading(100), counting_agent(), episodes=40)
    at_its_best = drlnd.train(Fading(100), counting_agent(), steps=2000)
    best, latest, expected = (
        torch.load(path)["hidden.fc1.weight"]
        for path in (
            run.folder / "best_actor.pth",
            run.folder / "checkpoint_actor.pth",
            at_its_best.folder / "checkpoint_actor.pth",
        )
    )
    assert torch.equal(best, expected) and not torch.equal(best, latest)


def test_training_starts_from_a_saved_agent_with_changed_settings():
    run = drlnd.train_preset("reacher1", start_from="shipped:reacher20", noise_sigma=0, episodes=1)
    assert run.scores[0] > 30
    with pytest.raises(ValueError, match="hidden_sizes"):
        drlnd.train_preset("reacher1", start_from=str(run.folder), hidden_sizes=(8,))


def test_a_policy_trained_on_one_arm_plays_twenty():
    assert drlnd.evaluate("sim:Reacher20", drlnd.shipped("reacher1"), 1).mean > 37


def test_tensorboard_gets_every_score():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = drlnd.train(Counting(), counting_agent(), episodes=3, tensorboard=True)
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload().Scalars("score")
    assert [(event.step, event.value) for event in events] == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("sim:Reacher20", "num_agents=1, but the built-in Reacher20 simulator needs num_agents=20"),
        ("sim:Tennis", "state_size=33"),
        ("gym:FrozenLake-v1", "flat observations"),
        ("gym:Nothing-v0", "cannot open Nothing-v0"),
        (gymnasium.make_vec("Pendulum-v1"), "SAME_STEP"),
    ],
)
def test_an_environment_that_does_not_fit_is_refused_before_a_folder_is_made(
    env, message, tmp_path
):
    with pytest.raises(ValueError, match=message):
        drlnd.train(env, quick_agent())
    assert not list(tmp_path.iterdir())


def test_metrics_line_up_with_episodes(tmp_path):
    run = Run(tmp_path, None)
    for metrics in ({}, {"loss": 2.0}, {}):
        run.add(1.0, 0.5, 3, metrics)
    assert [math.isnan(value) for value in run.metrics["loss"]] == [True, False, True]
    assert run.table().splitlines()[1:3] == ["1,1.0,0.500,3,", "2,1.0,0.500,3,2"]


def test_evaluating_takes_reset_parameters():
    everywhere = drlnd.evaluate(
        "sim:Reacher1", quick_agent(), 1, reset_parameters={"goal_size": 99}
    )
    assert everywhere.mean == pytest.approx(40.04)
