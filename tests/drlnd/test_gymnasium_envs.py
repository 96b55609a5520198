import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from numpy.testing import assert_allclose, assert_equal

import unitysim
from drlnd.tasks.gymnasium_envs import register

pytestmark = pytest.mark.filterwarnings("error")
every_task = pytest.mark.parametrize("task", ["Reacher", "Tennis", "Banana"])


def single(task):
    register()
    return gymnasium.make(f"drlnd/{task}-v0")


def vector(task, agents, **settings):
    register()
    return gymnasium.make_vec(f"drlnd/{task}-v0", agents, **settings)


def still(env):
    return np.zeros(env.action_space.shape, env.action_space.dtype)


@every_task
def test_gymnasiums_checker_has_no_complaint(task):
    check_env(single(task).unwrapped)


@pytest.mark.parametrize(
    ("task", "length", "ending"),
    [
        ("Reacher", 1001, (False, True)),
        ("Banana", 300, (False, True)),
        ("Tennis", 21, (True, False)),
    ],
)
def test_an_episode_is_the_simulators_with_its_true_last_observation(task, length, ending):
    env, simulator = single(task), unitysim.make(f"{task}1", seed=0)
    assert_equal(env.reset(seed=0)[0], simulator.reset().observations.ravel())
    env.action_space.seed(0)
    for step in range(1, length + 1):
        action = still(env) if task == "Tennis" else env.action_space.sample()
        observation, reward, terminated, truncated, info = env.step(action)
        outcome = simulator.step(np.float32(action).reshape(simulator.agents, -1))
        rows = simulator.final_observations if step == length else outcome.observations
        assert_equal(observation, rows.ravel())
        assert_equal(info["agent_rewards"], outcome.rewards)
        assert reward == outcome.rewards.sum()
        assert (terminated, truncated) == (ending if step == length else (False, False))
    assert not np.array_equal(observation, outcome.observations.ravel())
    assert_equal(env.reset()[0], simulator.reset().observations.ravel())


@pytest.mark.parametrize("task", ["Reacher", "Banana"])
def test_a_vector_of_one_matches_gymnasiums_own_same_step_autoreset(task):
    settings = {"autoreset_mode": AutoresetMode.SAME_STEP}
    ours, theirs = (
        vector(task, 1),
        vector(task, 1, vectorization_mode="sync", vector_kwargs=settings),
    )
    assert ours.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_equal(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    endings = 0
    for _ in range(1005):
        actions = ours.action_space.sample()
        (*arrays, info), (*expected, expected_info) = ours.step(actions), theirs.step(actions)
        assert_equal(arrays, expected)
        if "final_obs" in expected_info:
            endings += 1
            assert_equal(info["final_obs"][0], expected_info["final_obs"][0])
            assert info["_final_obs"].all()
            assert info["_final_info"].all()
        else:
            assert not info
    assert endings > 0


def test_courts_end_on_their_own_and_only_their_rows_have_a_final_observation():
    env = vector("Tennis", 6)
    assert env.reset(seed=0)[0] in env.observation_space
    env.action_space.seed(0)
    partial_endings = 0
    for _ in range(200):
        observations, _, terminated, _, info = env.step(env.action_space.sample())
        assert_equal(terminated[::2], terminated[1::2])
        if terminated.any():
            partial_endings += not terminated.all()
            assert_equal(info["_final_obs"], terminated)
            assert [row is not None for row in info["final_obs"]] == terminated.tolist()
            # A new episode has only its newest frame; a finished one has all three.
            assert not observations[terminated, :16].any()
            assert np.stack(info["final_obs"][terminated])[:, :8].any(axis=1).all()
    assert partial_endings > 0


def test_a_lone_court_never_meets_unitys_global_limit():
    env = vector("Tennis", 2)
    env.reset(seed=0)
    assert not any(env.step(still(env))[3].any() for _ in range(5001))


def test_gymnasiums_statistics_wrapper_scores_the_arms():
    env = RecordEpisodeStatistics(vector("Reacher", 3))
    env.reset(seed=0, options={"goal_size": 100})
    for _ in range(1001):
        info = env.step(still(env))[-1]
    assert_allclose(info["episode"]["r"], [40.04] * 3, rtol=1e-4)
    assert info["episode"]["l"].tolist() == [1001] * 3


@pytest.mark.parametrize("make", [lambda: single("Reacher"), lambda: vector("Reacher", 2)])
def test_options_stay_through_new_seeds_and_bad_ones_change_nothing(make):
    env, twin = make(), make()
    for each in env, twin:
        each.reset(seed=1, options={"goal_speed": 0})
        assert not each.reset(seed=2)[0][..., 32].any()
    with pytest.raises(ValueError, match="goal_size"):
        env.reset(seed=3, options={"goal_speed": 5, "goal_size": np.nan})
    with pytest.raises(ValueError, match="no reset option 'goal'"):
        env.reset(options={"goal": 1})
    assert_equal(env.reset(), twin.reset())


def test_tennis_takes_no_options():
    with pytest.raises(ValueError, match="'goal_size'; it takes none"):
        single("Tennis").reset(options={"goal_size": 1})


def test_unseeded_environments_differ():
    assert not np.array_equal(single("Reacher").reset()[0], single("Reacher").reset()[0])


@pytest.mark.parametrize(
    ("task", "actions", "complaint"),
    [
        ("Reacher", np.zeros((4, 2)), r"shape \(2, 4\), not \(4, 2\)"),
        ("Tennis", [[0, 0], [np.nan, 0]], "NaN"),
        ("Banana", [0, 4], "integers 0 to 3"),
        ("Banana", [0, 0.5], "integers 0 to 3"),
    ],
)
def test_bad_actions_are_refused(task, actions, complaint):
    env = vector(task, 2)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=complaint):
        env.step(actions)


def test_a_step_needs_a_reset():
    with pytest.raises(gymnasium.error.ResetNeeded):
        vector("Reacher", 2).step(np.zeros((2, 4)))


@pytest.mark.parametrize(("task", "agents"), [("Tennis", 3), ("Reacher", 0)])
def test_an_impossible_number_of_agents_is_refused(task, agents):
    with pytest.raises(ValueError, match="num_envs"):
        vector(task, agents)


def test_registering_loads_neither_torch_nor_numba():
    code = (
        "import sys; from drlnd.tasks.gymnasium_envs import register; register();"
        "print(sorted({'torch', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
