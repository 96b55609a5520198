import json

import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test, parallel_seed_test

import drlnd
import team_agent
from drlnd.command_line import main
from drlnd.learning.pool import Pool
from drlnd.tasks.match import Match
from drlnd.tasks.pettingzoo_env import SoccerEnv
from unityagents import UnityEnvironment
from unityagents.launcher import write_launcher
from unitysim.soccer import Soccer


def test_a_team_plays_each_colour_in_turn_and_its_choices_reach_its_own_players():
    match, bare = Match(UnityEnvironment("sim:Soccer2", seed=3)), Soccer(2, seed=3)
    match.opponent = lambda states: np.full(2, 6 * 1 + 5)
    states, outcome, colours = match.reset()[0], bare.reset(), np.array([0, 1])
    random, endings = np.random.default_rng(0), 0
    for _ in range(700):
        ours = 2 * np.arange(2) + colours
        np.testing.assert_array_equal(states, np.hstack(outcome.observations[[ours, 4 + ours]]))
        goalies, strikers = random.integers(4, size=2), random.choice([0, 0, 2, 4], 2)
        actions = np.repeat([1, 5], 4)
        actions[ours], actions[4 + ours] = goalies, strikers
        outcome = bare.step(actions[:, None])
        states, rewards, terminated, truncated, _ = match.step(6 * goalies + strikers)
        assert rewards.tolist() == outcome.rewards[[ours, 4 + ours]].sum(0).tolist()
        assert terminated.tolist() == (rewards != 0).tolist()
        assert truncated.tolist() == outcome.max_reached[ours].tolist()
        colours, endings = colours ^ outcome.done[ours], endings + outcome.done[ours]
    assert endings.all()


def test_each_player_acts_on_its_own_observation_alone():
    team = team_agent.Agent(672, 24).actor_local
    states = torch.linspace(0, 1, 672).repeat(2, 1)
    states[1, 336:] = 0  # only the striker sees something else
    chances = (100 * team(states)).softmax(1).reshape(2, 4, 6)
    goalie, striker = chances.sum(2), chances.sum(1)
    torch.testing.assert_close(chances, goalie[:, :, None] * striker[:, None, :])
    torch.testing.assert_close(goalie[0], goalie[1])
    assert not torch.allclose(striker[0], striker[1], atol=0.01)


def test_the_pool_keeps_the_last_selves_as_they_were():
    actor, random = torch.nn.Linear(1, 1), np.random.default_rng(0)
    pool = Pool(actor, size=3)
    for value in range(1, 6):
        torch.nn.init.constant_(actor.bias, value)
        pool.add(actor)
    assert {(pool.draw(random), pool.network().bias.item())[1] for _ in range(30)} == {3, 4, 5}


@pytest.mark.parametrize("preset", ["soccer", "soccer-selfplay"])
def test_a_run_resumes_exactly(preset, tmp_path):
    quick = {"env": "sim:Soccer3", "hidden_sizes": (8,), "rollout_steps": 100, "progress": False}
    quick |= {"pool_every": 150} if "selfplay" in preset else {}
    whole = drlnd.train_preset(preset, steps=900, out=tmp_path / "whole", **quick)
    part = drlnd.train_preset(preset, steps=430, out=tmp_path / "part", **quick)
    resumed = drlnd.resume(part.folder, steps=900, progress=False)
    assert resumed.steps == whole.steps and set(whole.scores) <= {0, 1}
    weights = (list(it.agent.actor_local.parameters()) for it in (resumed, whole))
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert sorted(it.name for it in whole.folder.glob("checkpoint*")) == [
        "checkpoint_actor.pth",
        "checkpoint_critic.pth",
    ]
    assert ("not random play" in str(whole)) == ("selfplay" in preset)


def test_an_evaluation_counts_wins_losses_and_draws(capsys):
    team = "shipped:soccer-selfplay"
    assert main(["evaluate", team, "--env", "sim:Soccer10", "--episodes", "40", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["wins"] + result["losses"] + result["draws"] == 40
    assert result["mean"] == result["wins"] / 40 > 0.8
    beginner = team_agent.Agent(672, 24)
    outplayed = drlnd.evaluate("sim:Soccer10", beginner, 20, against=team)
    assert outplayed.losses > 2 * outplayed.wins and f"against {team}" in repr(outplayed)


def test_only_a_team_can_be_an_opponent_and_only_in_soccer():
    with pytest.raises(ValueError, match="This policy is for Tennis"):
        drlnd.evaluate(None, "shipped:soccer-selfplay", against="shipped:tennis")
    with pytest.raises(ValueError, match="Only Soccer has an opponent"):
        drlnd.evaluate(None, "shipped:tennis", against="shipped:tennis")


def test_a_team_scores_the_same_over_the_wire(tmp_path):
    envs = "sim:Soccer", write_launcher("Soccer", tmp_path)
    first, second = (drlnd.evaluate(env, "shipped:soccer-selfplay", 4) for env in envs)
    assert (first.scores, first.losses) == (second.scores, second.losses)


def test_pettingzoos_own_tests_pass():
    parallel_api_test(SoccerEnv(), num_cycles=700)
    parallel_seed_test(SoccerEnv)


def test_pettingzoo_gets_each_players_own_row():
    env, bare = SoccerEnv(), Soccer(seed=4)
    env.reset(seed=4), bare.reset()
    actions = {"red_goalie": 2, "blue_goalie": 0, "red_striker": 5, "blue_striker": 3}
    observations, rewards, *_ = env.step(actions)
    np.testing.assert_array_equal(list(observations.values()), bare.step([[2], [0], [5], [3]])[0])
    assert rewards["blue_goalie"] == -rewards["red_striker"] > 0
    with pytest.raises(ValueError, match="red_goalie takes 0 to 3, not 5"):
        env.step(actions | {"red_goalie": 5})
