"""Run folders, checkpoints and a study that format version 1 wrote, with what they gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import drlnd
from drlnd.front import train_recipe
from drlnd.policies.holdings import networks_of
from drlnd.training.recipe import Recipe

RUNS = "td3", "d4pg", "pendulum", "ppo", "mappo", "cartpole", "dqn", "plain-dqn"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixtures" / "version-1.zip", tmp_path)
    return tmp_path


def assert_as_it_was(agent, folder):
    expected = json.loads((folder / "expected.json").read_bytes())
    states, actions, values = (np.float32(expected[it]) for it in ("states", "actions", "values"))
    assert agent.act(states, add_noise=False) == pytest.approx(actions, abs=1e-4)
    networks = networks_of(agent)
    valuing = networks.get("critic", networks["actor"]).eval()
    given = valuing(states, actions) if valuing.takes_actions else valuing(states)
    assert given.detach().numpy() == pytest.approx(values, abs=1e-4, rel=1e-4)
    return states, actions


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_plays_as_it_did_and_resumes(name, old):
    folder = old / name
    saved, recipe = drlnd.load_run(folder), Recipe.read(folder / "config.json")
    was = torch.load(folder / "state.pt")["agent"]
    policy, best = drlnd.load_policy(folder), drlnd.load_policy(folder / "best_actor.pth")
    shutil.copytree(folder, old / "untouched")

    agent = drlnd.resume(folder, progress=False).agent  # it is at its goal, and so only saved anew
    states, actions = assert_as_it_was(agent, folder)
    for player in policy, drlnd.load_policy(folder):
        assert player.act(states) == pytest.approx(actions, abs=1e-4)
    assert best.act(states).shape == actions.shape
    now = agent.state_dict()
    for part in was.keys() & {"optimizer", "actor_optimizer", "critic_optimizer"}:
        torch.testing.assert_close(now[part]["state"], was[part]["state"])
    for part in was.keys() & {"actor_target", "critic_target", "qnetwork_target"}:
        tensors = [
            it for key, it in now[part].items() if torch.is_tensor(it) and "normal" not in key
        ]
        torch.testing.assert_close(
            tensors, [it for it in was[part].values() if torch.is_tensor(it)]
        )
    if "memory" in was:
        assert torch.equal(now["memory"]["table"], was["memory"]["table"])
    assert (now["random"], now["updates"]) == (was["random"], was["updates"])

    further = drlnd.resume(old / "untouched", steps=recipe.steps + 1000, progress=False)
    assert further.scores[: len(saved.scores)] == saved.scores != further.scores
    assert further.agent.updates > was["updates"]


@pytest.mark.parametrize("name", RUNS)
def test_its_checkpoints_load_into_todays_networks(name, old):
    recipe = Recipe.read(old / name / "config.json").with_changes(steps=1, seed=1)
    agent = train_recipe(recipe, old / "new").agent
    for role, network in networks_of(agent).items():
        network.load_state_dict(torch.load(old / name / f"checkpoint_{role}.pth"))
    assert_as_it_was(agent, old / name)


def test_a_rollout_that_was_half_played_is_judged_as_it_was_drawn(old):
    """Its samples were in the view's frame. Clipped, they are now the actions that were played."""
    was = torch.load(old / "ppo" / "state.pt")["agent"]["rollout"]
    agent = drlnd.resume(old / "ppo", progress=False).agent
    states, samples = (torch.tensor(it[0]) for it in (agent.rollout.states, agent.rollout.samples))
    assert not torch.allclose(samples, was["samples"][0], atol=0.01)
    torch.testing.assert_close(agent.translator.outputs(states, samples), was["samples"][0])


def test_old_weights_do_not_load_into_another_activation(old):
    agent = drlnd.resume(shutil.copytree(old / "pendulum", old / "copy"), progress=False).agent
    agent.actor_local.hidden.relu1 = nn.Tanh()
    with pytest.raises(ValueError, match="it has relu where this one has tanh"):
        drlnd.load_weights(agent, old / "pendulum")


def test_a_study_opens_and_goes_on_from_its_runs(old, capsys):
    before = drlnd.load_study(old / "study").outcomes
    options = {"seeds": [0, 1], "episodes": 2, "out": old / "study", "workers": 1}
    # The preset as it then was.
    options |= {"random_steps": 1, "weight_decay": 1e-4, "priority_beta": 0.5, "normalise": None}
    after = drlnd.study("banana", {"gamma": [0.9, 0.95]}, **options).outcomes
    assert "2 of 4 runs are already in" in capsys.readouterr().out
    assert len(after) == 4 and all(after[key] == before[key] for key in before)
