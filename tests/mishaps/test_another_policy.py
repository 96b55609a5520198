import shutil
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

import drlnd
import ppo_agent
from ddpg_agent import Agent
from drlnd.policies.checkpoints import copy_weights
from drlnd.training.keeper import Keeper

STATES = np.random.default_rng(0).normal(size=(6, 33)).astype(np.float32)
WRAPPINGS = {
    "by role": lambda actor, critic: {"critic": critic.state_dict(), "actor": actor.state_dict()},
    "deep": lambda actor, critic: {"episode": 3, "nets": [actor.state_dict(), critic.state_dict()]},
    "in a module": lambda actor, critic: nn.ModuleDict({"q": critic, "mu": actor}).state_dict(),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_our_own_weights_play_and_load_the_same_however_they_are_wrapped(wrapping, train):
    agent = train(view=None, steps=300).agent
    torch.save(WRAPPINGS[wrapping](agent.actor_local, agent.critic_local), "both.pth")
    expected = agent.act(STATES, add_noise=False)
    assert drlnd.load_policy("both.pth").act(STATES) == pytest.approx(expected, abs=1e-6)
    other = Agent(33, 4, random_seed=1, config=agent.config)
    drlnd.load_weights(other, "both.pth")
    assert torch.equal(other.critic_local(STATES, expected), agent.critic_local(STATES, expected))


def test_our_own_weights_without_their_record_are_not_guessed_at():
    weights = Agent(33, 4).actor_local.state_dict()
    torch.save({name: it for name, it in weights.items() if torch.is_tensor(it)}, "bare.pth")
    with pytest.raises(ValueError, match="has lost its _extra_state"):
        drlnd.load_policy("bare.pth")


def test_two_tennis_actors_of_ours_score_as_the_pair_that_they_are():
    good = torch.load(drlnd.shipped("tennis") / "checkpoint_actor.pth")
    torch.save([good, good], "both-good.pth")
    torch.save([good, ppo_agent.Agent(24, 2).actor_local.state_dict()], "one-good.pth")
    alone, both, one = (
        drlnd.evaluate("sim:Tennis4", path, 4).mean
        for path in ("shipped:tennis", "both-good.pth", "one-good.pth")
    )
    assert one < 0.3 < 2 < both == pytest.approx(alone, abs=0.1)


@pytest.mark.parametrize(("outputs", "actors"), [(4, 1), (2, 2)])
def test_tennis_actors_that_see_both_rackets_play(outputs, actors):
    layers = [nn.Linear(48, outputs) for _ in range(actors)]
    torch.save([nn.ModuleDict({"fc": it}).state_dict() for it in layers], "actor.pth")
    rackets = np.random.default_rng(0).normal(size=(6, 24)).astype(np.float32)
    courts = torch.tensor(rackets.reshape(3, 48))
    expected = torch.cat([it(courts).tanh() for it in layers], 1).reshape(6, 2).detach()
    policy = drlnd.load_policy("actor.pth", "fc tanh")
    np.testing.assert_allclose(policy.act(rackets), expected, atol=1e-5)
    assert len(drlnd.evaluate(None, "actor.pth", 3).scores) == 3


@pytest.mark.parametrize(("rival", "winner"), [("untrained", "shipped"), ("shipped", "shipped")])
def test_the_best_weights_are_those_that_play_better_whatever_training_scored(
    rival, winner, train, monkeypatch
):
    """The rival gets a training score that the latest weights cannot match."""
    untrained = train("banana", steps=1, hidden_sizes=(128, 128))
    folders = {"untrained": untrained.folder, "shipped": drlnd.shipped("banana")}
    weights = {name: torch.load(it / "checkpoint_actor.pth") for name, it in folders.items()}

    def review(keeper, states, scores):
        keeper.latest = copy_weights(keeper.calls.agent, {})
        keeper.best, keeper.best_score = {"actor": weights[rival]}, 99.0

    monkeypatch.setattr(Keeper, "review", review)
    start = folders["shipped" if rival == "untrained" else "untrained"]
    run = train(
        "banana", episodes=1, hidden_sizes=(128, 128), learning_starts=999, start_from=start
    )
    best = torch.load(run.folder / "best_actor.pth")
    assert torch.equal(best["hidden.fc1.weight"], weights[winner]["hidden.fc1.weight"])


def test_a_study_reuses_no_result_of_other_code_or_other_starting_weights(
    train, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    mine = tmp_path / "studied_agent.py"
    mine.write_text("import dqn_agent\nclass Agent(dqn_agent.Agent):\n    pass\n")
    start = shutil.copy(train("banana", steps=1).folder / "checkpoint_actor.pth", "start.pth")
    options = {"agent": "studied_agent:Agent", "hidden_sizes": (16,), "start_from": start}
    options |= {"seeds": [0], "episodes": 1, "workers": 1}
    first = drlnd.study("banana", **options)

    mine.write_text(mine.read_text().replace("pass", "def score(self, returns): return 0"))
    with pytest.raises(ValueError, match=r"before a change in studied_agent\.py"):
        drlnd.study("banana", out=first.folder, **options)
    assert "pass" in (first.folder / "code" / "studied_agent.py").read_text()
    second = drlnd.study("banana", **options)
    assert second.folder != first.folder

    shutil.copy(train("banana", steps=1, seed=1).folder / "checkpoint_actor.pth", start)
    with pytest.raises(ValueError, match="a change in the start_from weights"):
        drlnd.study("banana", out=second.folder, **options)


@pytest.mark.parametrize("name", ["checkpoint_actor.pth", "state.pt"])
def test_zeroed_bytes_are_noticed(name, train):
    path = train(steps=500, hidden_sizes=(64, 64)).folder / name
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4 : len(data) * 3 // 4 + 64] = bytes(64)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        drlnd.resume(path.parent) if name == "state.pt" else drlnd.load_policy(path)


def test_a_stable_baselines3_archive_is_named():
    with zipfile.ZipFile("model.zip", "w") as archive:
        for name in ("data", "policy.pth", "_stable_baselines3_version"):
            archive.writestr(name, "{}")
    with pytest.raises(ValueError, match="is a Stable-Baselines3 archive"):
        drlnd.load_policy("model.zip")
