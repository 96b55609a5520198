"""benchmarks/diagnosis.py has many more runs, good and bad."""

import gymnasium
import pytest
import torch

import drlnd
from ddpg_agent import Agent, Config
from drlnd.tasks.arena import open_arena
from drlnd.tasks.task import REACHER, Task
from drlnd.training.diagnosis import flat_line
from drlnd.training.diagnosis.yardstick import Yardstick
from drlnd.training.presets import PRESETS


@pytest.mark.parametrize(
    ("preset", "changes", "causes"),
    [
        (
            "reacher20",
            {"lr_actor": 0.1, "lr_critic": 0.1},
            ["Dead units", "lr_actor is 0.1, where"],
        ),
        ("reacher20-ppo", {"learning_rate": 0.1}, ["Saturated actions"]),
        ("reacher20", {"learning_starts": 10**6}, ["No update in 5,005 steps"]),
        ("reacher20-ppo", {"learning_rate": 1e-7}, ["hardly moved", "learning_rate is 1e-07"]),
        ("banana", {"weight_decay": 1}, ["Dead units", "weight_decay is 1, where"]),
    ],
)
def test_a_bad_run_says_why_as_it_runs_at_its_end_and_when_loaded(preset, changes, causes, capsys):
    run = drlnd.train_preset(preset, episodes=5 if "reacher" in preset else 8, **changes)
    for cause in ["This run is not learning", *causes]:
        assert cause in str(run) and cause in str(drlnd.load_run(run))
    shown = capsys.readouterr().err
    assert "This run is not learning" in shown and "| not learning | took" in shown
    assert "not learning" in repr(drlnd.runs())


def test_no_reward_is_named():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), lambda reward: 0)
    agent = Agent(**drlnd.sizes(env), config=Config(update_every=100))
    assert "No reward seen" in str(drlnd.train(env, agent, episodes=5))


def test_wild_values_are_named():
    agent = Agent(33, 4, config=Config(view="reacher", update_every=50, gamma=0.5, tau=1e-4))
    for critic in agent.critic_local, agent.critic_target:
        torch.nn.init.constant_(critic.output.bias, 500)
    run = drlnd.train("sim:Reacher1", agent, episodes=5)
    assert "Q-values beyond what the rewards allow" in str(run) and "from 0 to 0.08" in str(run)


def test_a_slow_start_by_a_published_recipe_is_no_alarm():
    seen = []
    drlnd.train_preset(
        "banana-course", episodes=20, callbacks=[lambda it: seen.extend(it.run.diagnosis)]
    )
    assert not seen and drlnd.runs()[0].average < 1


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_its_own_yardstick(name):
    _, recipe, rises_by = PRESETS[name]
    with open_arena(recipe.env) as arena:
        agent = recipe.agent_type()(**arena.shape, config=recipe.config())
        assert Yardstick.of(agent, arena) == (rises_by, [])


@pytest.mark.parametrize(
    ("scores", "task", "is_flat"),
    [
        ([4.5] * 5, REACHER, True),  # 0.13 + 0.15 * 29.87 is 4.61
        ([0] * 5 + [4.7] * 5, REACHER, False),
        ([39] * 15 + [1] * 5, REACHER, True),
        ([-9, -11] * 10, Task("Other"), True),
        ([-9, -11] * 5 + [-4, -6] * 5, Task("Other"), False),
        ([500] * 20, Task("Other", target=475), False),
    ],
)
def test_what_counts_as_flat(scores, task, is_flat):
    assert bool(flat_line(scores, task)) == is_flat
