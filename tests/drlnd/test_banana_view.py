import numpy as np
import pytest
import torch

from dqn_agent import Agent, Config
from drlnd.tasks.views.banana import MIRROR, VIEW
from unitysim.banana import SIN, TURN_LEFT, TURN_RIGHT, VX, YAW, Banana, X


def test_features_by_hand():
    state = np.zeros((1, 37), np.float32)
    rays = state[0, :35].reshape(7, 5)
    rays[:, 3] = 1  # nothing, which comes with a distance of 0 and must not look near
    rays[0] = 1, 0, 0, 0, 0  # yellow, touching
    rays[1] = 0, 1, 0, 0, 1 / 6  # a wall
    rays[2] = 0, 0, 1, 0, 2 / 9  # blue
    rays[6] = 1, 0, 0, 0, 1  # yellow, at the limit of sight
    state[0, 35:] = -5, 10
    expected = np.zeros((7, 4))
    expected[0], expected[6] = (3, 0, 0, 0.5), (0.02021, 0, 0, 0.18394)
    expected[1, 1], expected[2, 2] = 0.27591, 0.16917  # 0.75 / e and 1.25 / e^2
    assert VIEW.features(torch.tensor(state))[0].tolist() == pytest.approx(
        [*expected.flat, -0.5, 1], abs=1e-5
    )


def test_a_mirrored_transition_is_what_a_mirrored_field_gives():
    fields, mirrored = Banana(16, seed=0), Banana(16, seed=1)
    random, met = np.random.default_rng(0), set()
    states = fields.reset().observations
    for _ in range(299):
        # Copied afresh, because an eaten banana reappears at a random place.
        mirrored.bodies[:] = fields.bodies
        mirrored.bodies[..., [X, VX, YAW, SIN]] *= -1
        actions = random.choice(4, (16, 1), p=[0.6, 0.1, 0.15, 0.15]).astype(np.float32)
        outcome = fields.step(actions)
        next_states = outcome.observations.copy()
        MIRROR.reflect(states, actions, next_states)
        twin = mirrored.step(actions)
        np.testing.assert_allclose(twin.observations, next_states, atol=1e-5)
        assert (twin.rewards == outcome.rewards).all()
        states = outcome.observations
        met.update(outcome.rewards.tolist())
    assert met >= {-1, 0, 1}


@pytest.mark.parametrize("prioritised", [False, True])
def test_replay_shows_every_transition_both_ways_and_keeps_the_original(prioritised):
    config = Config(
        view="banana",
        n_step=1,
        batch_size=8,
        prioritised=prioritised,
        priority_alpha=0,
        learning_starts=999,
    )
    agent, states = Agent(37, 4, config=config), np.zeros((9, 37))
    states[:, 0], states[:, 35] = 1, 10  # yellow on the right, and skidding towards it
    states[:, 36] = 10 * np.arange(9)  # tells the transitions apart
    for time in range(8):
        agent.step(states[time], TURN_RIGHT, 0, states[time + 1], False)
    table, seen = agent.memory.table.copy(), set()

    def learn(batch):
        assert (batch.actions == TURN_LEFT).sum() == 4
        now, later = VIEW.features(batch.states), VIEW.features(batch.next_states)
        rows = now[:, [0, 8, -2, -1]], batch.actions, later[:, [0, 8, -2]]
        seen.update(map(tuple, np.hstack(rows).round().tolist()))
        return batch.rewards

    agent.learn, agent.memory.add, agent.pace.updates_due = learn, id, lambda *_: 20
    agent.step(states[8], TURN_RIGHT, 0, states[8], False)
    right = {(3, 0, 1, time, TURN_RIGHT, 3, 0, 1) for time in range(8)}
    left = {(0, 3, -1, time, TURN_LEFT, 0, 3, -1) for time in range(8)}
    assert seen == right | left
    assert (agent.memory.table == table).all()
