import gymnasium
import numpy as np
import pytest
import torch

import dqn_agent
import drlnd
import ppo_agent
from drlnd.learning.experience import Step
from drlnd.learning.replay import ReplayBuffer
from drlnd.tasks.arena import open_arena
from drlnd.tasks.pixels import shrunk


class Lamp(gymnasium.Env):
    """Pays for naming the side that was lit a step ago, which only a stack of frames shows."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, shape=(8, 8, 3), length=10):
        self.observation_space, self.length = gymnasium.spaces.Box(0, 255, shape, np.uint8), length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sides = [self.np_random.integers(2)] * 2
        return self.picture(), {}

    def step(self, action):
        reward = float(action == self.sides[-2])
        self.sides.append(self.np_random.integers(2))
        return self.picture(), reward, False, len(self.sides) == self.length + 2, {}

    def picture(self):
        picture = np.full(self.observation_space.shape, len(self.sides), np.uint8)
        picture[:, 4 * self.sides[-1] :][:, :4] = 200
        return picture


def test_shrinking_takes_each_squares_rounded_mean_and_puts_channels_first():
    picture = np.zeros((1, 2, 5, 2), np.uint8)
    picture[0, ..., 0], picture[0, ..., 1] = [[1, 2, 255, 255, 9], [2, 2, 255, 254, 9]], 7
    assert shrunk(picture, 2).tolist() == [[2, 255, 7, 7]]


def test_a_stack_holds_the_last_pictures_and_actions_of_its_own_episode():
    with open_arena(Lamp((8, 8), length=3), frames=2, picture_size=4) as arena:
        pixels, env = arena.shape["pixels"], arena.env
        assert (pixels.picture, arena.shape["state_size"]) == ((1, 4, 4), 2 * 16 + 2 * 2)

        def told(state):  # an unlit pixel counts the steps
            pictures, actions = pixels.split(state.reshape(1, -1))
            return pictures[0].min(1).tolist(), actions[0].tolist()

        assert told(env.reset(seed=0)[0]) == ([2, 2], [[0, 0], [0, 0]])
        assert told(env.step([1])[0]) == ([2, 3], [[0, 0], [0, 1]])
        assert told(env.step([0])[0]) == ([3, 4], [[0, 1], [1, 0]])
        states, *_, info = env.step([0])
        assert told(info["final_obs"][0]) == ([4, 5], [[1, 0], [1, 0]])
        assert told(states) == ([2, 2], [[0, 0], [0, 0]])


@pytest.mark.parametrize("ending_chance", [0.02, 0.4, 1])
def test_a_buffer_of_frames_gives_what_a_plain_one_does(ending_chance):
    pixels, rows, random = drlnd.Pixels((4, 4, 1), 3, 4, 2), 3, np.random.default_rng(0)
    settings = {"num_agents": rows, "n_step": 2, "gamma": 0.9, "random": random}
    plain, packed = (
        ReplayBuffer(20, pixels.state_size, 1, pixels=it, **settings) for it in (None, pixels)
    )

    def fresh():
        return random.integers(256, size=(rows, pixels.state_size)).astype("f")

    states = fresh()
    for _ in range(200):
        next_states = fresh()
        pixels.split(next_states)[0][:, :-1] = pixels.split(states)[0][:, 1:]
        endings = (random.random(rows) < ending_chance) * random.integers(1, 4, rows)
        step = Step(
            states, fresh()[:, :1].copy(), fresh()[:, 0].copy(), next_states, endings.astype("b")
        )
        for buffer in (plain, packed):
            buffer.add(step)
        slots = np.arange(len(plain))
        if len(slots):
            np.testing.assert_equal(tuple(packed.gather(slots)), tuple(plain.gather(slots)))
        states = np.where(endings[:, None], fresh(), next_states)
    assert packed.frames.ring.dtype == np.uint8 and len(packed.frames.ring) < 2 * 20


@pytest.mark.parametrize(
    ("module", "settings"),
    [
        (
            dqn_agent,
            {"gamma": 0.1, "n_step": 1, "batch_size": 32, "update_every": 2, "weight_decay": 0},
        ),
        (ppo_agent, {"gamma": 0.1, "rollout_steps": 50, "minibatch_size": 25}),
    ],
)
def test_a_gymnasium_task_in_pictures_is_learnt_and_its_file_plays_and_exports(
    module, settings, tmp_path
):
    agent = module.Agent(**drlnd.sizes(Lamp(), frames=2), config=module.Config(**settings))
    run = drlnd.train(Lamp(), agent, steps=1200, out=tmp_path / "run", progress=False)
    assert run.recipe["frames"] == 2
    assert drlnd.evaluate(Lamp(), run.folder, 20).mean > 9  # a guess scores 5
    exported = torch.export.load(drlnd.export(run.folder, tmp_path / "policy.pt2")).module()
    states = 255 * torch.rand(7, agent.state_size)
    assert exported(states).tolist() == agent.act(states, add_noise=False).tolist()


def test_a_run_on_pictures_resumes_exactly(tmp_path):
    quick = {"env": "sim:VisualBanana2", "update_every": 25, "batch_size": 8, "buffer_size": 100}
    quick |= {"picture_size": 12, "frames": 2, "progress": False}
    whole = drlnd.train_preset("banana-pixels", steps=400, out=tmp_path / "whole", **quick)
    part = drlnd.train_preset("banana-pixels", steps=290, out=tmp_path / "part", **quick)
    resumed = drlnd.resume(part.folder, steps=400, progress=False)
    assert resumed.task == "VisualBanana" and resumed.scores == whole.scores
    weights = (list(it.agent.qnetwork_local.parameters()) for it in (resumed, whole))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_pictures_are_not_mistaken_for_anything_else():
    with pytest.raises(ValueError, match="frames and picture_size need pictures"):
        drlnd.sizes("sim:Banana", frames=2)
    with pytest.raises(ValueError, match="frames cannot be 0"):
        drlnd.sizes("sim:VisualBanana", frames=0)
    with pytest.raises(ValueError, match="This policy is for Banana"):
        drlnd.evaluate("sim:VisualBanana", "shipped:banana")
    with pytest.raises(ValueError, match="This policy is for VisualBanana"):
        drlnd.evaluate("sim:Banana", "shipped:banana-pixels")
    agent = dqn_agent.Agent(drlnd.sizes("sim:VisualBanana")["state_size"], 4)
    with pytest.raises(ValueError, match="The agent has pixels=None"):
        drlnd.train("sim:VisualBanana", agent)


def test_more_pictures_than_the_machine_can_hold_are_refused_at_once():
    sizes = drlnd.sizes("sim:VisualBanana", frames=16, picture_size=84)
    with pytest.raises(ValueError, match=r"rollout_steps=1,000,000 needs 4,06.* GB"):
        ppo_agent.Agent(**sizes, config=ppo_agent.Config(rollout_steps=10**6))
    with pytest.raises(ValueError, match=r"buffer_size=100,000,000 needs 2,18.* GB"):
        dqn_agent.Agent(**sizes, config=dqn_agent.Config(buffer_size=10**8))
