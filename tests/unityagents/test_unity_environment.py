"""The Python API, over the simulators."""

import subprocess
import sys

import numpy as np
import pytest

from unityagents import (
    UnityActionException,
    UnityEnvironment,
    UnityEnvironmentException,
    UnityTimeOutException,
)

ACTIONS = np.arange(80, dtype=np.float32).reshape(20, 4) / 128
START_UP = """
'Academy' started successfully!
Unity Academy name: Academy
        Number of Brains: 1
        Number of External Brains : 1
        Lesson number : 0
        Reset Parameters :
\t\tgoal_size -> 5.0
\t\tgoal_speed -> 1.0
Unity brain name: ReacherBrain
        Number of Visual Observations (per agent): 0
        Vector Observation space type: continuous
        Vector Observation space size (per agent): 33
        Number of stacked Vector Observation: 1
        Vector Action space type: continuous
        Vector Action space size (per agent): 4
        Vector Action descriptions: , , ,\x20
"""


def started(name, **options):
    env = UnityEnvironment(f"sim:{name}", **options)
    env.reset()
    return env


def received(env, action):
    (info,) = env.step(action).values()
    return info.previous_vector_actions.tolist()


def test_start_up_prints_the_originals_text(capsys):
    env = UnityEnvironment("sim:Reacher20", seed=np.int64(3))
    assert capsys.readouterr() == ("", START_UP)
    assert (env.file_name, env.seed, env.global_done) == ("sim:Reacher20", 3, None)
    assert (env.description, env.simulator.agents) == ("the built-in Reacher20 simulator", 20)
    with pytest.raises(AttributeError):
        env.brains = {}


def test_importing_is_light_and_leaves_the_root_logger_alone():
    script = (
        "import logging, sys, unityagents\n"
        "print({'torch', 'grpc', 'google.protobuf', 'numba'} & set(sys.modules))\n"
        "print(logging.root.handlers, logging.root.level)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["set()", "[] 30"]


@pytest.mark.parametrize("file_name", ["/data/Banana_Linux_NoVis/Banana.x86_64", None])
def test_the_variable_sends_any_file_to_a_simulator_and_says_so(file_name, monkeypatch, capsys):
    monkeypatch.setenv("UNITYAGENTS_SIMULATOR", "Banana")
    env = UnityEnvironment(file_name, no_graphics=True)
    assert (env.file_name, env.brain_names) == ("sim:Banana", ["BananaBrain"])
    assert "UNITYAGENTS_SIMULATOR is set: using the built-in Banana" in capsys.readouterr().err


def test_bad_arguments_are_named():
    with pytest.raises(UnityEnvironmentException, match="no simulator called 'Reacher'"):
        UnityEnvironment("sim:Reacher")
    for name, value in {"seed": 2**31, "base_port": 70_000, "timeout_wait": 0}.items():
        with pytest.raises(ValueError, match=name):
            UnityEnvironment("Reacher.app", **{name: value})


def test_results_have_the_originals_types_and_are_never_reused():
    env = started("Reacher20")
    first = env.step(ACTIONS)["ReacherBrain"]
    kept = first.vector_observations.copy()
    env.step(ACTIONS)
    np.testing.assert_array_equal(first.vector_observations, kept)
    assert (kept.dtype, kept.shape, first.memories.shape) == (np.float64, (20, 33), (0, 0))
    for values, kind in [(first.rewards, float), (first.local_done, bool), (first.agents, int)]:
        assert (type(values), len(values), {type(value) for value in values}) == (list, 20, {kind})


def test_arrays_equal_the_brain_info():
    env, twin = started("Tennis"), UnityEnvironment("sim:Tennis")
    twin.reset_arrays()
    for actions in np.random.default_rng(0).uniform(-1, 1, (60, 2, 2)).astype(np.float32):
        info, outcome = env.step(actions)["TennisBrain"], twin.step_arrays(actions)
        assert outcome.observations.tolist() == info.vector_observations.tolist()
        assert (outcome.rewards.tolist(), outcome.done.tolist()) == (info.rewards, info.local_done)


def test_any_array_like_with_the_right_total_is_accepted():
    env = started("Reacher20")
    for action in [
        ACTIONS.astype(float),
        np.asfortranarray(ACTIONS),
        ACTIONS.ravel(),
        ACTIONS.reshape(1, 80),
        ACTIONS.reshape(20, 1, 4),
        ACTIONS.tolist(),
        list(ACTIONS.reshape(20, 1, 4)),
        tuple(map(tuple, ACTIONS)),
        {"ReacherBrain": ACTIONS},
    ]:
        assert received(env, action) == ACTIONS.tolist()
    assert received(env, None) == [[0] * 4] * 20
    assert received(env, np.full(80, -3e38)) == np.full((20, 4), -3e38, np.float32).tolist()
    assert received(started("Reacher1"), [[1], [0], [0], [-1]]) == [[1, 0, 0, -1]]


def test_tensors_are_accepted():
    import torch

    env, tensor = started("Reacher20"), torch.tensor(ACTIONS, requires_grad=True)
    for action in (tensor, tensor.bfloat16(), list(tensor), list(tensor.flatten())):
        assert received(env, action) == ACTIONS.tolist()
    assert received(started("Banana"), torch.tensor([0.1, 0.2, 0.9, 0.3]).argmax()) == [[2]]


def test_any_kind_of_whole_number_is_a_choice():
    env = started("Banana")
    for choice in (1, True, 1.0, np.int32(1), np.uint8(1), np.float32(1), np.array(1), [[1]]):
        assert received(env, choice) == [[1]]


def with_value(value):
    actions = ACTIONS.copy()
    actions[7, 2] = value
    return actions


@pytest.mark.parametrize("method", ["step", "step_arrays"])
@pytest.mark.parametrize(
    ("name", "action", "cause"),
    [
        ("Reacher20", ACTIONS.T, "transposed"),
        ("Reacher20", ACTIONS.T[None].tolist(), "transposed"),
        ("Reacher20", ACTIONS[0], "takes 80 action values .* got 4"),
        ("Reacher20", [], "got 0"),
        ("Reacher20", [[0] * 3, [0] * 5] * 10, "rows of equal length"),
        ("Reacher20", "left", "must be numbers"),
        *[
            ("Reacher20", with_value(value), "agent 7 is NaN or infinite")
            for value in (np.nan, -np.nan, np.inf, -np.inf)
        ],
        *[("Banana", choice, f"0 to 3, not {choice}") for choice in (4, -1, 2.7, np.nan)],
        ("Banana", [0, 0, 1, 0], "takes 1 action value"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(method, name, action, cause):
    env = started(name)
    before = env.snapshot()
    with pytest.raises(UnityActionException, match=cause):
        getattr(env, method)(action)
    np.testing.assert_equal(env.snapshot(), before)


def test_memories_and_texts_come_back_or_are_refused():
    env = started("Tennis")
    info = env.step(memory=[1, 2, 3, 4], text_action="go")["TennisBrain"]
    assert (info.memories.tolist(), info.previous_text_actions) == ([[1, 2], [3, 4]], ["go", "go"])
    assert env.step(text_action=[])["TennisBrain"].previous_text_actions == ["", ""]
    with pytest.raises(UnityActionException, match="3 memory values"):
        env.step(memory=[1, 2, 3])
    with pytest.raises(UnityActionException, match="each of the 2 agents"):
        env.step(text_action=["a", "b", "c"])


def test_calls_out_of_order_are_refused():
    with (
        UnityEnvironment("sim:Reacher1") as env,
        pytest.raises(UnityActionException, match="reset"),
    ):
        env.step()
    for call in (env.reset, env.step):
        with pytest.raises(UnityEnvironmentException, match="closed"):
            call()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"goal_sise": 1}, "no reset parameter 'goal_sise'; .* goal_size, goal_speed"),
        ({"goal_size": "2"}, "goal_size must be a finite number"),
        ({"goal_speed": float("nan")}, "goal_speed must be a finite number"),
        ({"goal_size": -1}, "goal_size"),
    ],
)
def test_a_bad_reset_parameter_is_refused_by_name(config, cause):
    env = started("Reacher1")
    with pytest.raises(UnityEnvironmentException, match=cause):
        env.reset(config=config)
    assert env.reset_parameters == {"goal_size": 5, "goal_speed": 1}


def test_reset_parameters_apply_from_the_first_reset_and_stay():
    env = UnityEnvironment("sim:Reacher1")
    assert env.reset_arrays(config={"goal_speed": np.int64(0)}).observations[0, -1] == 0
    assert env.reset_arrays().observations[0, -1] == 0
    assert env.reset_parameters == {"goal_size": 5, "goal_speed": 0}


def test_passing_the_default_parameters_changes_nothing():
    env, twin = UnityEnvironment("sim:Reacher1"), UnityEnvironment("sim:Reacher1")
    np.testing.assert_equal(env.reset_arrays(config=env.reset_parameters), twin.reset_arrays())


def test_a_fresh_environment_continues_exactly_from_a_snapshot():
    env = UnityEnvironment("sim:Reacher20", seed=1)
    env.reset(config={"goal_size": 3})
    env.step(ACTIONS)
    snapshot = env.snapshot()
    expected = [env.step_arrays(-ACTIONS), env.reset_arrays(), env.step_arrays(ACTIONS)]

    fresh = UnityEnvironment(env.file_name, seed=2)
    fresh.restore(snapshot)
    assert (fresh.global_done, fresh.reset_parameters) == (False, env.reset_parameters)
    continued = [fresh.step_arrays(-ACTIONS), fresh.reset_arrays(), fresh.step_arrays(ACTIONS)]
    np.testing.assert_equal(continued, expected)
    with pytest.raises(UnityEnvironmentException, match="not taken of the built-in Reacher1"):
        started("Reacher1").restore(snapshot)


def test_a_timeout_quotes_the_end_of_a_log(tmp_path):
    log = tmp_path / "player.log"
    assert str(UnityTimeOutException("Late.", log)) == "Late."
    log.write_text("first" + "x" * 5000 + "last")
    message = str(UnityTimeOutException("Late.", log))
    assert message.endswith("last")
    assert "first" not in message


@pytest.mark.parametrize("task", ["Crawler", "VisualBanana", "Soccer"])
def test_a_challenges_starter_code_plays_an_episode_with_its_path_left_blank(task, monkeypatch):
    monkeypatch.setenv("UNITYAGENTS_SIMULATOR", task)
    with UnityEnvironment(file_name="...") as env:
        infos, steps = env.reset(train_mode=False), 0
        while not any(infos[env.brain_names[0]].local_done):
            infos, steps = env.step(), steps + 1
        shapes = [
            np.shape(it.visual_observations or it.vector_observations) for it in infos.values()
        ]
    expected = {
        "Crawler": [(12, 129)],
        "VisualBanana": [(1, 1, 84, 84, 3)],
        "Soccer": [(2, 336)] * 2,
    }
    assert shapes == expected[task] and steps > 5
