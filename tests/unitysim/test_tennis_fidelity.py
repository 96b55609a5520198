"""The Tennis simulator against what the real build printed. `pytest -s` shows the figures."""

import json

import numpy as np
import pytest

from unityagents import UnityEnvironment
from unitysim.tennis import BALL, LEFT, RIGHT, VY, Tennis, X, Y


@pytest.fixture(scope="module")
def read(shared):
    return lambda name: json.loads((shared / "tennis" / name).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def pair(shared, read, public_policy):
    """Turns the files of a right and a left racket into one policy for any number of courts."""
    activations = {
        file: entry["activations"]
        for entry in read("policies/manifest.json")
        for file in entry["files"]
    }

    def racket(file):
        path = shared / "tennis" / "policies" / file
        return public_policy(path, activations[file])

    def load(files):
        right, left = map(racket, files)

        def policy(observations):
            actions = np.empty((len(observations), 2), np.float32)
            actions[0::2], actions[1::2] = right(observations[0::2]), left(observations[1::2])
            return actions

        return policy

    return load


def play(tennis, observations, policy, episodes):
    """The scores and the lengths of every court's next episodes, each (courts, episodes)."""
    scores, lengths = np.zeros((2, tennis.copies, episodes))
    returns = np.zeros((tennis.copies, 2))
    played, began = np.zeros((2, tennis.copies), int)
    step = 0
    while played.min() < episodes:
        observations, rewards, done, *_ = tennis.step(policy(observations))
        step += 1
        returns += rewards.reshape(-1, 2)
        for court in np.flatnonzero(done[::2] & (played < episodes)):
            scores[court, played[court]] = returns[court].max()
            lengths[court, played[court]] = step - began[court]
            returns[court], began[court] = 0, step
            played[court] += 1
    return scores, lengths


def test_recorded_states(read):
    errors = []
    for case in read("recorded/states.json"):
        env = UnityEnvironment(file_name="sim:Tennis", seed=case["seed"])
        for _ in range(case["resets"]):
            info = env.reset()["TennisBrain"]
        for actions in case["steps"]:
            info = env.step(np.array(actions))["TennisBrain"]
            assert info.rewards == case["rewards"]
            assert info.local_done == case["done"]
        env.close()
        errors.append(np.abs(info.vector_observations - case["observations"]).max())
    print(f"\nLargest error in {len(errors)} recorded states: {max(errors):.1e}")
    assert max(errors) < 1e-5


def test_seeded_evaluation_straight_from_the_seed(read, pair):
    recording = read("recorded/seeded_evaluation.json")
    policy = pair(recording["policy"])
    env = UnityEnvironment(file_name="sim:Tennis", seed=0)
    env.reset()
    matched = 0
    for episode in recording["episodes"]:
        info, returns = env.reset()["TennisBrain"], np.zeros(2)
        while not any(info.local_done):
            info = env.step(policy(info.vector_observations))["TennisBrain"]
            returns += info.rewards
        if abs(returns.max() - episode["real_score"]) > 1e-4:
            break
        matched += 1
    env.close()
    print(f"\nConsecutive real scores reproduced from seed 0: {matched}")
    # The thirteenth is the first rally long enough for rounding to decide it.
    assert matched >= 12


def test_seeded_episodes_from_their_starts(read, pair):
    recording = read("recorded/seeded_evaluation.json")
    episodes = [episode for episode in recording["episodes"] if episode["start"]]
    tennis = Tennis(len(episodes))
    tennis.reset()
    for court, episode in enumerate(episodes):
        start, bodies = episode["start"], tennis.bodies[court]
        bodies[BALL, [X, Y, VY]] = start["ball_x"], start["ball_y"], start["ball_vy"]
        bodies[[RIGHT, LEFT], X] = start["right_racket_x"], start["left_racket_x"]
        for racket, mirror in ((RIGHT, -1), (LEFT, 1)):
            seen = mirror * bodies[racket, X], mirror * bodies[BALL, X], bodies[BALL, Y]
            tennis.frames[2 * court + racket, [16, 20, 21]] = seen

    scores, _ = play(tennis, tennis.frames.copy(), pair(recording["policy"]), episodes=1)

    matched = np.abs(scores[:, 0] - [episode["real_score"] for episode in episodes]) < 1e-4
    robust = matched[[episode["robust"] for episode in episodes]]
    print(
        f"\nReal scores reproduced from their starts: {robust.sum()} of {len(robust)} robust,"
        f" {matched.sum()} of {len(matched)} in all"
    )
    assert len(robust) == 78
    assert robust.sum() >= 76


@pytest.fixture(scope="module")
def evaluations(read, pair):
    """For each policy that was evaluated at length in Unity, its real mean and our scores."""
    results = {}
    for entry in read("policies/manifest.json"):
        if entry["reported_kind"] in [f"evaluation over {count} episodes" for count in (99, 100)]:
            tennis = Tennis(20, seed=1000)
            scores, _ = play(tennis, tennis.reset().observations, pair(entry["files"]), episodes=10)
            results[entry["repo"]] = entry["reported_score"], scores
    return results


def test_policies_score_what_their_authors_measured(evaluations):
    errors = []
    for repository, (real, scores) in evaluations.items():
        print(f"\n{repository}: real {real:.2f}, simulated {scores.mean():.2f}", end="")
        errors.append(abs(scores.mean() - real))
    print(f"\nMean absolute error: {np.mean(errors):.3f}")
    assert len(errors) == 6
    assert np.mean(errors) < 0.15


def test_a_time_out_spoils_the_next_episode_as_often_as_in_unity(read, evaluations):
    recording = read("recorded/evaluation_scores.json")[0]
    _, simulated = evaluations[recording["source"]]

    def lost_at_once(scores):
        """The share of such episodes: after a time-out, and otherwise."""
        timed_out, lost = scores[..., :-1] > 2.55, scores[..., 1:] < 0.11
        return lost[timed_out].mean(), lost[~timed_out].mean()

    real, ours = lost_at_once(np.max(recording["scores"], axis=1)), lost_at_once(simulated)
    print(f"\nLost at once after a time-out: real {real[0]:.0%}, simulated {ours[0]:.0%}")
    print(f"Lost at once otherwise: real {real[1]:.0%}, simulated {ours[1]:.0%}")
    assert ours[0] == pytest.approx(real[0], abs=0.15)  # two standard errors of the difference
    assert ours[1] == pytest.approx(real[1], abs=0.05)


def test_random_play(read):
    real = np.concatenate([run["scores"] for run in read("recorded/random_policy.json")["runs"]])
    generator, tennis = np.random.default_rng(1000), Tennis(100, seed=1000)
    scores, lengths = play(
        tennis,
        tennis.reset().observations,
        lambda observations: generator.standard_normal((len(observations), 2), np.float32),
        episodes=50,
    )
    print(
        f"\nRandom play: real {real.mean():.3f}, simulated {scores.mean():.3f};"
        f" median length {np.median(lengths):.0f}, mean length {lengths.mean():.1f}"
    )
    assert scores.mean() == pytest.approx(real.mean(), abs=2 * real.std() / len(real) ** 0.5)
    assert np.median(lengths) == 14
    assert lengths.mean() == pytest.approx(18, abs=1)
