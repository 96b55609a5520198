import numpy as np
import pytest
import torch

import unitysim
from drlnd.policies.translator import Translator
from drlnd.tasks.task import TASKS


class OnArrays(Translator):
    def features(self, states):
        return super().features(torch.tensor(states)).numpy()

    def actions(self, states, outputs):
        return super().actions(torch.tensor(states), torch.tensor(outputs)).numpy()

    def outputs(self, states, actions):
        return super().outputs(torch.tensor(states), torch.tensor(actions)).numpy()


TRANSLATOR = OnArrays(33, 4, view="reacher")
POSITIONS, SPINS, ROTATIONS = (0, 10, 13, 23, 26), (7, 20), (3, 16)
OUTPUTS = np.random.default_rng(1).uniform(-0.7, 0.7, (8, 4)).astype(np.float32)


@pytest.fixture(scope="module")
def states():
    simulator, random = unitysim.make("Reacher8", seed=3), np.random.default_rng(0)
    simulator.reset()
    return [simulator.step(random.uniform(-1, 1, (8, 4))) for _ in range(20)][-1].observations


def test_a_hanging_arm_worked_by_hand():
    state = unitysim.make("Reacher1", seed=0).reset().observations  # bearing 46, speed -0.168
    features = TRANSLATOR.features(state)[0]
    assert features[:6] == pytest.approx([0, -4 / 3, 0, 0, -1, 0], abs=1e-5)
    # The hand hangs at y = -13: 12 below the goal and 8 short of it.
    assert features[18:23] == pytest.approx([0, -3, -2, 208**0.5 / 4 - 1, 0.168165], abs=1e-5)


def test_turning_the_world_changes_only_the_bearing_and_turns_the_torques(states):
    sine, cosine = np.sin(1.0), np.cos(1.0)
    turn = np.float32([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    turned = states.copy()
    for start in POSITIONS + SPINS:
        turned[:, start : start + 3] = states[:, start : start + 3] @ turn.T
    for start in ROTATIONS:
        (x, y, z, w), s, c = states[:, start : start + 4].T, np.sin(0.5), np.cos(0.5)
        product = [c * x + s * z, c * y + s * w, c * z - s * x, c * w - s * y]
        turned[:, start : start + 4] = np.transpose(product)
    features = TRANSLATOR.features(states)[:, :-2]
    assert TRANSLATOR.features(turned)[:, :-2] == pytest.approx(features, abs=1e-5)
    torques = TRANSLATOR.actions(states, OUTPUTS).reshape(-1, 2) @ turn[::2, ::2].T
    assert TRANSLATOR.actions(turned, OUTPUTS).reshape(-1, 2) == pytest.approx(torques, abs=1e-5)


def test_a_mirrored_world_looks_the_same_and_gets_mirrored_torques(states):
    mirrored = states.copy()
    mirrored[:, [*POSITIONS, 32]] *= -1
    for start in SPINS + ROTATIONS:
        mirrored[:, start + 1 : start + 3] *= -1
    assert TRANSLATOR.features(mirrored) == pytest.approx(TRANSLATOR.features(states), abs=1e-6)
    torques = TRANSLATOR.actions(states, OUTPUTS) * [1, -1, 1, -1]
    assert TRANSLATOR.actions(mirrored, OUTPUTS) == pytest.approx(torques, abs=1e-6)


def test_raw_actions_turn_back_into_the_outputs_that_made_them(states):
    actions = TRANSLATOR.actions(states, OUTPUTS)
    assert TRANSLATOR.outputs(states, actions) == pytest.approx(OUTPUTS, abs=1e-6)


def test_every_observation_has_a_label_of_its_own():
    for task in (it for it in TASKS.values() if not it.camera):
        assert len(set(task.labels)) == len(task.labels) == task.sizes[0]
