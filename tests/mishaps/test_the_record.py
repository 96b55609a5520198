import shutil

import pytest
import torch

import dqn_agent
import drlnd
from ddpg_agent import Agent, Config
from drlnd.command_line import main

ARM = Config(view="reacher", update_every=100)


def replay(run, *words):
    return main(["train", "--config", str(run.folder / "config.json"), "--out", "again", *words])


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_run_from_loaded_weights_says_so_and_replays(by_hand):
    agent = Agent(33, 4, config=ARM)
    if by_hand:
        agent.actor_local.load_state_dict(torch.load(drlnd.shipped() / "checkpoint_actor.pth"))
    else:
        drlnd.load_weights(agent, "shipped:reacher20")
    run = drlnd.train("sim:Reacher1", agent, episodes=2)
    assert "from the weights of" in str(drlnd.load_run(run.folder))
    assert replay(run) == 0
    assert drlnd.load_run("again").scores == run.scores


def test_a_run_that_its_config_cannot_repeat_says_why(capsys):
    agent = Agent(33, 4, config=ARM)
    assert "(" not in str(drlnd.train("sim:Reacher1", agent, steps=7))
    second = drlnd.train("sim:Reacher1", agent, steps=7)
    assert "had already trained for 7 steps" in str(second)
    assert replay(second) == 1 and "had already trained" in capsys.readouterr().err
    assert replay(second, "--unrepeatable", "None") == 0

    agent = Agent(33, 4, config=ARM)
    agent.actor_optimizer.param_groups[0]["lr"] = 0.1
    assert "changed after it was built" in str(drlnd.train("sim:Reacher1", agent, steps=1))


def test_schedules_run_on_a_task_that_never_scores_30(train):
    assert Agent(33, 4).config.schedules_from_score == 30
    agent = Agent(3, 1, action_bounds=(-2, 2), config=Config(noise_sigma={0: 1, 10: 0}))
    drlnd.train("gym:Pendulum-v1", agent, steps=5)
    assert agent.now(agent.config.noise_sigma) == 0.5
    assert train("reacher20-raw", env="sim:Tennis", steps=5).agent.clock == 5
    assert train("reacher20-raw", env="sim:Reacher2", steps=5).agent.clock == 0


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("tennis-ddpg", {"schedules_from_score": 30}, "Tennis scores at most 2.7"),
        ("reacher1", {"normalise": True}, "normalise=True would have no effect"),
        ("reacher1", {"priority_alpha": 0.9}, "no effect, because prioritised=False"),
        ("reacher1", {"noise": "gaussian", "noise_theta": 0.5}, "because noise=gaussian"),
        ("banana", {"noisy_sigma": 0.5}, "because noisy=False"),
        ("reacher20-a2c", {"epochs": 7}, "because a2c=True"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(preset, changes, message):
    with pytest.raises(ValueError, match=message):
        drlnd.train_preset(preset, steps=1, **changes)


def test_flipping_a_switch_leaves_no_setting_to_complain_of():
    config = dqn_agent.Config(**drlnd.find_preset("banana-course").settings).replace(noisy=True)
    assert (
        drlnd.train("sim:Banana", dqn_agent.Agent(37, 4, config=config), steps=1).agent.steps == 1
    )


@pytest.mark.parametrize(("preset", "least"), [("tennis", 2.3), ("reacher20", 38)])
def test_an_actor_without_its_critic_waits_for_a_new_one(preset, least):
    actor = shutil.copy(drlnd.shipped(preset) / "checkpoint_actor.pth", "actor.pth")
    run = drlnd.train_preset(preset, start_from=actor, steps=600)
    assert run.agent.updates > 100
    env = drlnd.find_preset(preset).env
    assert drlnd.evaluate(env, run.folder, 16 if preset == "tennis" else 1).mean > least
    first = torch.load(actor)["output.weight"]
    assert torch.equal(run.agent.actor_local.output.weight, first)
    run.agent.actor_waits = run.agent.updates
    drlnd.train(env, run.agent, steps=100)
    assert not torch.equal(run.agent.actor_local.output.weight, first)
