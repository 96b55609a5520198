"""The Banana simulator against what the real build printed. `pytest -s` shows the figures."""

import json

import numpy as np
import pytest

from unityagents import UnityEnvironment
from unitysim.banana import Banana, layout
from unitysim.random_stream import draw


@pytest.fixture(scope="module")
def read(shared):
    return lambda name: json.loads((shared / "banana" / name).read_text(encoding="utf-8"))


def recorded_reset(case):
    banana = Banana(seed=case["seed"])
    stream = banana.streams[0]
    for _ in range(case["draws_before"]):
        draw(stream)
    return banana.reset().observations[0], layout(banana.snapshot())


def play(episodes, policy, epsilon, seed):
    """The scores of one episode on each of that many fields."""
    banana, generator = Banana(episodes, seed), np.random.default_rng(seed)
    outcome, scores = banana.reset(), np.zeros(episodes)
    while not outcome.global_done:
        actions = policy(outcome.observations).argmax(axis=1)
        exploring = generator.random(episodes) < epsilon
        actions[exploring] = generator.integers(4, size=exploring.sum())
        outcome = banana.step(actions[:, None])
        scores += outcome.rewards
    return scores


def test_recorded_resets(read):
    errors = []
    for case in read("recorded/reset_observations.json")["cases"]:
        observation, field = recorded_reset(case)
        rays = np.abs(observation - case["observation"])[:35].reshape(7, 5)
        errors.extend(rays[case["exact_rays"]].max(axis=1))
        assert observation[35:].tolist() == case["observation"][35:]
        assert field[:3] == pytest.approx(case["agent"], abs=1e-4)
        bananas = np.column_stack([field.banana_x, field.banana_z, field.banana_yaw])
        np.testing.assert_allclose(bananas, case["bananas"], rtol=0, atol=1e-4)
    print(f"\nLargest error on {len(errors)} recorded rays: {max(errors):.1e}")
    assert len(errors) == 32
    assert max(errors) < 1e-5


def test_the_first_observation_of_the_course_notebook(read):
    env = UnityEnvironment(file_name="sim:Banana")
    observation = env.reset()["BananaBrain"].vector_observations[0]
    env.close()
    real = read("recorded/reset_observations.json")["cases"][0]["observation"]
    np.testing.assert_allclose(observation, real, rtol=0, atol=1e-5)


def test_policies_score_what_their_authors_measured(shared, read, public_policy):
    manifest = read("policies/manifest.json")
    # The other groups' scores average over weights that were still changing.
    core = [entry for entry in manifest if entry["group"] in ("evaluation", "plateau")]
    real, simulated = np.array([entry["reported_score"] for entry in core]), []
    for seed, entry in enumerate(core, start=1000):
        path = shared / "banana" / "policies" / entry["file"]
        scores = play(200, public_policy(path, entry["activations"]), entry["epsilon"], seed)
        if "drops the 4 lowest and 4 highest of 40" in entry["note"]:
            scores = np.sort(scores)[20:-20]
        simulated.append(scores.mean())
        print(
            f"\n{path.stem}: real {entry['reported_score']:.2f}, simulated {scores.mean():.2f}",
            end="",
        )
    print(
        f"\nMean: real {real.mean():.2f}, simulated {np.mean(simulated):.2f};"
        f" mean absolute error {np.abs(real - simulated).mean():.2f},"
        f" correlation {np.corrcoef(real, simulated)[0, 1]:.2f}"
    )
    assert len(core) == 12
    assert np.mean(simulated) == pytest.approx(real.mean(), abs=0.6)
    assert np.corrcoef(real, simulated)[0, 1] > 0.9


def test_random_play(read):
    real = np.array(read("recorded/near_random_scores.json")["scores"])
    scores = play(300, lambda observations: observations, epsilon=1, seed=1000)
    print(
        f"\nRandom play: real {real.mean():.2f} (deviation {real.std():.2f}),"
        f" simulated {scores.mean():.2f} (deviation {scores.std():.2f})"
    )
    assert scores.mean() == pytest.approx(real.mean(), abs=0.3)
    assert scores.std() == pytest.approx(real.std(), abs=0.25)
