"""The Crawler simulator against what the real build printed. `pytest -s` shows the figures."""

import json

import numpy as np
import pytest

from unitysim.crawler import Crawler


@pytest.fixture(scope="module")
def read(shared):
    return lambda name: json.loads((shared / "crawler" / name).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def noisy_policy(shared, read, public_policy):
    """A public policy, with the exploration noise that its author scored it under."""

    def load(name, random):
        entry = next(it for it in read("policies/manifest.json") if it["file"] == f"{name}.npz")
        path, activations = shared / "crawler/policies" / entry["file"], entry["activations"]
        arrays, last = dict(np.load(path)), len(activations) - 1
        hidden_layers = public_policy(path, activations[:-1])

        def policy(observations):
            hidden = hidden_layers(observations)
            means = hidden @ arrays[f"w{last}"].T + arrays[f"b{last}"]
            draws = random.standard_normal(means.shape)
            spread = arrays.get("std", 0.2 if name.endswith("td3") else 0.15)
            if "w_std" in arrays:
                raw = hidden @ arrays["w_std"].T + arrays["b_std"]
                if name.endswith("sac"):
                    return np.tanh(means + draws * np.exp(raw.clip(-20, 2)))
                spread = np.logaddexp(0, raw)
            actions = np.tanh(means) + spread * draws
            return actions if "not clipped" in entry["noise"] else actions.clip(-1, 1)

        return policy

    return load


def play(policy, agents, steps):
    """Observations, rewards and dones, each (steps, agents, ...)."""
    crawler = Crawler(agents)
    outcomes = [crawler.reset()]
    for _ in range(steps):
        outcomes.append(crawler.step(policy(outcomes[-1].observations)))
    return [np.array(column) for column in zip(*outcomes[1:], strict=True)][:3]


def test_the_first_observation_and_that_of_a_later_reset(read):
    recorded, crawler = read("recorded/first_reset.json"), Crawler()
    first = np.abs(crawler.reset().observations - recorded["observation"]).max()
    later = np.abs(crawler.reset().observations - recorded["later_reset"]["observation"]).max()
    print(f"\nLargest error of the first observation: {first:.1e}; of a later one: {later:.1e}")
    assert max(first, later) < 3e-5


def test_the_first_falls_under_known_actions(read):
    episodes = read("recorded/seeded_random_episodes.json")["episodes"]
    crawler, random, falls = Crawler(), np.random.RandomState(0), []
    for episode in episodes:
        crawler.reset()
        actions = random.uniform(-1, 1, (episode["steps"] or 200, 12, 20))
        falls.append(next(n for n, it in enumerate(actions, 1) if crawler.step(it).done.any()))
    real = [episode["first_fall"] for episode in episodes]
    print(f"\nFirst falls: {falls}; in Unity {real}")
    assert [falls[index] for index in (1, 2, 4, 5)] == [real[index] for index in (1, 2, 4, 5)]


def test_what_a_running_crawler_observes(read, noisy_policy):
    real = read("recorded/observation_statistics.json")["policies"][0]
    assert real["policy"] == "lajd.npz"
    observations, _, _ = play(noisy_policy("lajd", np.random.default_rng(1000)), 48, 2000)
    observations, spread = observations.reshape(-1, 129).astype(float), np.sqrt(real["variance"])
    used = (spread > 0.02) & (np.arange(129) >= 3)
    mean_error = np.sqrt(np.mean(((observations.mean(0) - real["mean"])[used] / spread[used]) ** 2))
    spread_error = np.sqrt(np.mean(np.log(observations.std(0)[used] / spread[used]) ** 2))
    print(f"\nMean error {mean_error:.3f}, spread error {spread_error:.3f}")
    assert used.sum() == 109
    assert mean_error <= 0.07
    assert spread_error <= 0.05


def test_public_policies_score_as_they_did_in_unity(read, noisy_policy):
    shares = []
    for entry in read("policies/manifest.json"):
        name, through_resets = entry["file"].removesuffix(".npz"), "resets" in entry["scoring"]
        policy = noisy_policy(name, np.random.default_rng(1000))
        _, rewards, dones = play(policy, 48, entry["reported_steps"])
        counted = through_resets | (dones.cumsum(0) - dones == 0)
        score = (rewards * counted).sum(0).mean()
        shares.append(score / entry["reported_score"])
        print(f"\n{name}: {score:.0f}, a share of {shares[-1]:.3f}", end="")
        assert not through_resets or shares[-1] == pytest.approx(1, abs=0.08)
    print(f"\nMean share {np.mean(shares):.3f}")
    assert 0.90 <= np.mean(shares) <= 1.05
