"""The Soccer simulator against what the real build printed. `pytest -s` shows the figures."""

import json

import numpy as np
import pytest

from unitysim.soccer import Soccer, records


@pytest.fixture(scope="module")
def read(shared):
    return lambda name: json.loads((shared / "soccer" / name).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def team(shared, read, public_policy):
    def load(author):
        entry = next(it for it in read("policies/manifest.json") if author in it["repo"])
        files = (shared / "soccer/policies" / entry[f"{it}_file"] for it in ("goalie", "striker"))
        return [public_policy(file, entry["activations"]) for file in files]

    return load


def play(red, fields, each, choices=(4, 6)):
    """Against random play. Each field's first matches' results and lengths, and red's inputs."""
    soccer, random = Soccer(fields, seed=1000), np.random.default_rng(1000)
    outcome, played, began, matches, inputs = (
        soccer.reset(),
        np.zeros(fields),
        np.zeros(fields),
        [],
        [],
    )
    while played.min() < each:
        seen = outcome.observations.reshape(2, fields, 2, -1)[:, :, 0]
        actions = np.array([random.integers(count, size=(fields, 2)) for count in choices])
        for role, policy in enumerate(red):
            logits = policy(seen[role])
            actions[role, :, 0] = (logits + random.gumbel(size=logits.shape)).argmax(1)
        outcome = soccer.step(actions.reshape(-1, 1))
        inputs.append(seen.mean(1))
        results = np.round(outcome.rewards.reshape(2, fields, 2)[:, :, 0].sum(0) / 1.1)
        for field in np.flatnonzero(outcome.done[: 2 * fields : 2]):
            if played[field] < each:
                matches.append((results[field], len(inputs) - began[field]))
            played[field], began[field] = played[field] + 1, len(inputs)
    return *np.transpose(matches), np.mean(inputs, axis=0)


def test_the_first_observation(read):
    soccer, recorded = Soccer(), read("recorded/first_observation.json")
    observations = soccer.reset().observations
    places = records(soccer.bodies)[0]["position"][:, ::2]
    real = [
        (12.1174, 0.1325),
        (-13.6386, 0.0274),
        (7.7979, -0.3719),
        (-7.5956, 1.9129),
        (0.1315, 1.3045),
    ]
    np.testing.assert_allclose(places, real, rtol=0, atol=1e-4)
    assert not observations[:, :224].any()
    for row, name in ((2, "red_striker"), (3, "blue_striker")):
        errors = np.abs(observations[row, 224:].reshape(14, 8) - recorded[name]["rays"])
        print(f"\n{name}: largest error of a distance {errors.max():.4f}", end="")
        assert not errors[:, :7].any()
        assert errors.max() <= recorded[name]["tolerance"]


def test_a_public_team_wins_as_it_did_in_unity(team):
    results, lengths, _ = play(team("PHRABAL"), 100, 10)
    wins, middle = np.mean(results > 0), np.median(lengths[results > 0])
    print(f"\nPHRABAL wins {wins:.3f}, with a median goal at step {middle}")
    assert 0.90 <= wins <= 0.96
    assert 47 <= middle <= 67


def test_random_play_times_out_as_often_as_in_unity():
    results, lengths, _ = play([], 200, 10)
    print(f"\nRandom play times out in {np.mean(results == 0):.3f}")
    assert abs(results.mean()) < 0.06  # neither colour has the better side
    assert 0.33 <= np.mean(results == 0) <= 0.41
    assert set(lengths[results == 0]) == {601}


def test_mean_inputs_in_play(read, team):
    real = read("recorded/observation_means.json")
    *_, means = play(team("lajd"), 60, 5, choices=(5, 7))
    errors = np.abs(means - [real["goalie"], real["striker"]]).mean(1)
    print(f"\nMean inputs are off by {errors[0]:.4f} (goalie) and {errors[1]:.4f} (striker)")
    assert errors.max() <= 0.01
