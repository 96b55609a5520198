"""Reacher against what the real builds printed. `pytest -s` shows the figures."""

import json

import numpy as np
import pytest

from unityagents import UnityEnvironment
from unitysim.reacher import EPISODE_STEPS, Reacher


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / f"reacher/recorded/{name}.json").read_bytes())


@pytest.fixture
def manifest(shared, public_policy):
    folder = shared / "reacher/policies"
    entries = json.loads((folder / "manifest.json").read_bytes())
    for entry in entries:
        entry["policy"] = public_policy(folder / entry["file"], entry["activations"])
    return {entry["file"]: entry for entry in entries}


def play(simulator, policy, steps=EPISODE_STEPS):
    """Each arm's score from a new reset."""
    outcome, scores = simulator.reset(), np.zeros(simulator.agents)
    for _ in range(steps):
        outcome = simulator.step(policy(outcome.observations))
        scores += outcome.rewards
    return scores


def test_open_loop_replay_follows_the_recorded_trajectory(recorded):
    trajectory = recorded("trajectory_1arm")
    env = UnityEnvironment(file_name="sim:Reacher1", seed=0)
    infos = [env.reset() for _ in range(10)][-1:]  # the recording follows the tenth reset
    infos += [env.step(np.array(action)) for action in trajectory["actions"]]
    env.close()
    observations = np.array([info["ReacherBrain"].vector_observations[0] for info in infos])
    error = np.abs(observations - trajectory["observations"]).max()
    print(f"\ntrajectory: largest error {error:.5f} over {len(infos) - 1} steps")
    assert observations.shape == (65, 33)
    assert error < 0.005


def test_first_reset_is_as_recorded(recorded):
    real = np.float32(recorded("first_reset")["observation"])
    error = np.abs(Reacher(1, seed=0).reset().observations[0] - real).max()
    print(f"\nfirst reset: largest error {error:.1e}")
    assert error < 1e-6


def test_goals_move_as_recorded_for_4000_ticks(recorded):
    real = np.float32(recorded("snapshot_20arms_step1000")["observations"])
    simulator = Reacher(20, seed=0)
    for _ in range(3):  # the recording has draws 40 to 59
        simulator.reset()
    for _ in range(1000):
        outcome = simulator.step(np.zeros((20, 4)))
    ours, theirs = (
        rows[:, 28].astype(float) + 1j * rows[:, 26] for rows in (outcome.observations, real)
    )
    error = np.abs(np.angle(ours / theirs, deg=True)).max()
    print(f"\ngoal motion: largest error {error:.5f} degrees")
    assert error < 0.001
    assert not outcome.done.any()
    np.testing.assert_allclose(outcome.observations[:, 26:], real[:, 26:], atol=1e-5)


def test_seeded_evaluation_scores_as_on_the_real_build(recorded, manifest):
    evaluation = recorded("seeded_evaluations")["evaluations"][0]
    simulator = Reacher(20, seed=0)
    simulator.reset()  # the evaluation was the second episode
    score = play(simulator, manifest[evaluation["policy"]]["policy"]).mean()
    print(f"\nseeded evaluation: {score:.4f}, real {evaluation['real']}")
    assert score == pytest.approx(37.75, abs=0.03)


def test_public_policies_average_their_reference_score(manifest):
    scores = [
        play(Reacher(20, seed=1000), entry["policy"], entry["reported_steps"]).mean()
        for entry in manifest.values()
    ]
    reference = np.mean([entry["prototype_score"] for entry in manifest.values()])
    print(f"\n{len(scores)} public policies: mean {np.mean(scores):.2f}, reference {reference:.2f}")
    assert np.mean(scores) == pytest.approx(reference, abs=0.8)


def test_random_actions_score_as_on_the_real_build(recorded):
    printed = recorded("random_policy_scores")["scores"]
    real = np.array([entry["score"] for entry in printed if entry["arms"] == 20])
    generator = np.random.default_rng(1000)
    ours = play(Reacher(1024, seed=1000), lambda _: generator.standard_normal((1024, 4)))
    real_error, our_error = (scores.std(ddof=1) / np.sqrt(len(scores)) for scores in (real, ours))
    print(
        f"\nrandom actions: {ours.mean():.3f} +- {our_error:.3f},"
        f" real {real.mean():.3f} +- {real_error:.3f} ({len(real)} episodes)"
    )
    assert abs(ours.mean() - real.mean()) < 3 * np.hypot(real_error, our_error)
