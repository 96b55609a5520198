"""The camera against frames of the real build. `pytest -s` shows the figures."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

from unitysim import banana
from unitysim.visual_banana import VisualBanana


@pytest.fixture(scope="module")
def error(shared):
    def of(picture, name):
        real = np.asarray(Image.open(shared / f"visual-banana/recorded/{name}.png").convert("RGB"))
        mean = np.abs(picture.astype(int) - real).mean()
        print(f"\n{name}: mean error {mean:.2f} of 255", end="")
        return mean

    return of


def test_the_first_two_resets(error):
    simulator = VisualBanana()
    assert error(simulator.reset().observations[0], "first_reset_a") <= 1.3
    assert error(simulator.reset().observations[0], "second_reset") <= 0.4


def test_the_lit_floor(error):
    simulator = VisualBanana()
    simulator.reset()
    bodies = simulator.bodies[0]
    bodies[:, banana.Y], simulator.floor_is_lit[0] = -10, True  # the bananas are out of sight
    bodies[banana.AGENT, :3] = -32.548, 1, -22.114
    banana.face(bodies, banana.AGENT, 197.0)
    assert error(simulator.seen(None)[0], "playing_150") <= 0.8


def test_a_public_policy_finds_bananas(shared):
    arrays = np.load(shared / "visual-banana/policies/xiaoyu331210.npz")
    layers = [[torch.tensor(arrays[f"{it}{n}"]).float() for it in "wb"] for n in range(5)]
    fields, random = 100, np.random.default_rng(1000)
    simulator = VisualBanana(fields, seed=1000)

    def planes(outcome):  # its author reshaped each frame, where a transpose was meant
        return torch.tensor(outcome.observations).reshape(-1, 3, 84, 84) / 255

    outcome, none, scores = simulator.reset(), torch.zeros(fields, 1, 84, 84), np.zeros(fields)
    inputs = torch.cat([planes(outcome), none, planes(outcome), none, planes(outcome)], 1)
    while not outcome.global_done:
        x = inputs.contiguous(memory_format=torch.channels_last)
        for layer in layers[:2]:
            x = functional.max_pool2d(functional.conv2d(x, *layer, padding=1), 2).relu()
        for layer in layers[2:4]:
            x = functional.linear(x.flatten(1), *layer).relu()
        actions = functional.linear(x, *layers[4]).argmax(1).numpy()
        actions = np.where(random.random(fields) < 0.01, random.integers(4, size=fields), actions)
        outcome = simulator.step(actions[:, None])
        taken = none + torch.tensor(actions)[:, None, None, None]
        inputs, scores = (
            torch.cat([inputs[:, 4:], taken, planes(outcome)], 1),
            scores + outcome.rewards,
        )
    print(f"\nxiaoyu331210 scores {scores.mean():.2f}")
    assert scores.mean() >= 8.5
