"""Life with a player in another process: every way in which it starts, fails and ends."""

import _thread
import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from unityagents import (
    UnityActionException,
    UnityEnvironment,
    UnityEnvironmentException,
    UnityTimeOutException,
)
from unityagents.guard import is_alive
from unityagents.launcher import write_script
from unityagents.messages import UnityMessage

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX system")


def children():
    return {child for child in psutil.Process().children(recursive=True) if is_alive(child)}


def eventually(condition, seconds=5):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def seen(infos):
    """[seed, steps since the reset, size], as the stand-in's first agent observes them."""
    return infos["Arms"].vector_observations[0].tolist()


def replies(env):
    lines = Path(f"replies-{env.port}.txt").read_text().split()
    return [UnityMessage.FromString(bytes.fromhex(line)) for line in lines]


@pytest.fixture(autouse=True)
def no_process_is_left_behind():
    before = children()
    yield
    assert eventually(lambda: children() <= before)  # Windows ends a process a little later


@pytest.fixture
def env(stand_in, port):
    with UnityEnvironment(stand_in(), base_port=port, seed=7) as env:
        env.reset()
        yield env


@pytest.fixture
def editor(stand_in, port):
    """Presses Play, that is, starts a player by hand, once something listens on the port."""
    launcher, players = stand_in(), []

    def press_play():
        own = psutil.Process()
        eventually(lambda: any(c.laddr.port == port for c in own.net_connections("tcp")))
        players.append(subprocess.Popen([launcher, "--port", str(port)]))

    thread = threading.Thread(target=press_play)
    thread.start()
    with UnityEnvironment(base_port=port - 2, worker_id=2) as env:
        thread.join()
        yield env, players[0]
    players[0].wait(5)


def test_close_and_open_again_on_the_same_port(env, port):
    env.close()
    env.close()
    assert env.proc1.returncode == 0
    assert replies(env)[-1].header.status == 400
    with pytest.raises(UnityEnvironmentException, match="closed"):
        env.step()
    with UnityEnvironment(env.file_name, base_port=port, seed=8) as again:
        assert (again.port, seen(again.reset())) == (port, [8, 0, 5])


@pytest.mark.parametrize("worker_id", [0, 1], ids=["same port", "next port"])
def test_two_at_once_keep_their_own_observations(env, stand_in, port, worker_id):
    with UnityEnvironment(stand_in(), worker_id, port, seed=8) as other:
        assert other.port != env.port
        other.reset()
        assert [seen(each.step()) for each in (env, other, env)] == [
            [7, 1, 5],
            [8, 1, 5],
            [7, 2, 5],
        ]


def test_running_a_cell_again_stops_the_dropped_player(stand_in, port):
    env = UnityEnvironment(stand_in(), base_port=port)
    first = env.proc1
    with (env := UnityEnvironment(stand_in(), base_port=port)):
        assert first.poll() is not None
        assert seen(env.reset()) == [0, 0, 5]


def test_an_environment_dropped_in_a_background_thread_is_closed_too(stand_in, port):
    before, held = children(), [UnityEnvironment(stand_in(), base_port=port)]
    threading.Thread(target=held.clear, daemon=True).start()
    assert eventually(lambda: children() <= before)


def test_a_port_held_by_another_program_is_left_to_it(stand_in, port):
    with socket.create_server(("127.0.0.1", port)):
        with UnityEnvironment(stand_in(), base_port=port) as env:
            assert env.port != port
            assert seen(env.reset()) == [0, 0, 5]
        with pytest.raises(UnityEnvironmentException, match=f"Port {port} is not free"):
            UnityEnvironment(base_port=port)


def test_it_listens_on_loopback_only(env):
    connections = psutil.Process().net_connections("tcp")
    hosts = {c.laddr.ip for c in connections if c.status == "LISTEN" and c.laddr.port == env.port}
    assert hosts
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_a_second_player_is_turned_away(env, stand_in):
    stranger = subprocess.run(
        [stand_in(), "--port", str(env.port)], capture_output=True, timeout=30
    )
    assert b"already serves another player" in stranger.stderr
    assert seen(env.step()) == [7, 1, 5]


def test_a_player_that_dies_in_a_step_raises_at_once(env):
    start = time.monotonic()
    with pytest.raises(UnityEnvironmentException, match=r"(?s)exit code 3.*out of video memory"):
        env.step(text_action="die")
    assert time.monotonic() - start < 2
    with pytest.raises(UnityEnvironmentException, match="closed"):
        env.reset()


@posix_only
def test_a_player_that_is_killed_between_steps_raises_at_once(env):
    env.proc1.kill()
    start = time.monotonic()
    with pytest.raises(UnityEnvironmentException, match="exit code -9"):
        env.step()
    assert time.monotonic() - start < 2


def test_a_player_that_never_connects_times_out_when_told_to(stand_in, port):
    start = time.monotonic()
    with pytest.raises(UnityTimeOutException, match=r"for 0\.3 s; .* raise timeout_wait"):
        UnityEnvironment(stand_in("silent"), base_port=port, timeout_wait=0.3)
    assert 0.3 <= time.monotonic() - start < 3
    with UnityEnvironment(stand_in(), base_port=port) as retry:
        assert retry.port == port


@pytest.mark.parametrize(
    ("no_graphics", "arguments"), [(False, "--port"), (True, "-nographics -batchmode --port")]
)
def test_a_player_that_exits_at_start_up_shows_its_logs(stand_in, port, no_graphics, arguments):
    start = time.monotonic()
    with pytest.raises(UnityEnvironmentException, match="exit code 1") as error:
        UnityEnvironment(stand_in("crash"), base_port=port, no_graphics=no_graphics)
    assert time.monotonic() - start < 2
    given = arguments.replace("--port", r"-logFile .*Player\.log --port")
    for words in (f"arguments: {given} {port}", "libGL is missing", "NullReferenceException"):
        assert re.search(words, str(error.value))


@posix_only
@pytest.mark.parametrize(
    ("system", "hint"),
    [
        ("Linux", "no display here;.* no_graphics=True.*--no-graphics"),
        ("Darwin", r"quarantine .*crash\.app"),
    ],
)
def test_a_failed_start_comes_with_the_systems_usual_cure(
    stand_in, port, monkeypatch, system, hint
):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(UnityEnvironmentException, match=hint):
        UnityEnvironment(stand_in("crash"), base_port=port)


@posix_only
def test_a_file_that_cannot_run_is_explained(tmp_path, port):
    build = tmp_path / "Reacher"
    build.write_bytes(b"MZ")
    with pytest.raises(UnityEnvironmentException, match=r"chmod \+x .*Reacher"):
        UnityEnvironment(build, base_port=port)
    build.chmod(0o755)
    with pytest.raises(UnityEnvironmentException, match="Exec format error"):
        UnityEnvironment(build, base_port=port)


def interrupt_a_step(env, order):
    threading.Thread(
        target=lambda: eventually(Path("asleep").exists) and _thread.interrupt_main()
    ).start()
    with pytest.raises(KeyboardInterrupt):
        env.step(text_action=order)
    Path("asleep").unlink()


def test_results_are_not_late_after_an_interrupt(env):
    interrupt_a_step(env, "sleep 0.5")
    infos = env.step(np.ones((3, 2)))
    assert seen(infos) == [7, 2, 5]
    assert infos["Arms"].previous_vector_actions.tolist() == [[1, 1]] * 3

    interrupt_a_step(env, "sleep 0.5")
    assert seen(env.reset()) == [7, 0, 5]

    interrupt_a_step(env, "sleep 0.5 and end")
    with pytest.raises(UnityActionException, match="call reset"):
        env.step()


@posix_only
def test_interrupts_at_random_moments_never_shift_a_result(env):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for mark, delay in enumerate(np.random.default_rng(0).uniform(1e-5, 3e-3, 150)):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(100):
                    env.step()
            assert env.step(np.full(6, mark))["Arms"].previous_vector_actions[0, 0] == mark
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_frozen_player_times_out_and_can_be_waited_for_again(env):
    env.communicator._timeout = 0.2  # start-up needed longer
    with pytest.raises(UnityTimeOutException):
        env.step(text_action="sleep 0.8")
    env.communicator._timeout = 60
    assert seen(env.step()) == [7, 2, 5]


@pytest.mark.parametrize(
    ("order", "cause"), [("stop playing", r"closing \(status 400\)"), ("babble", "not API-4")]
)
def test_a_player_that_leaves_or_babbles_raises_a_unity_exception(env, order, cause):
    with pytest.raises(UnityEnvironmentException, match=cause):
        env.step(text_action=order)
    assert env.proc1.poll() is not None


def test_another_protocol_is_refused_with_both_versions(stand_in, port):
    with pytest.raises(UnityEnvironmentException, match=r"API-13.*API-4"):
        UnityEnvironment(stand_in("successor"), base_port=port)


def test_a_bad_curriculum_stops_the_player(stand_in, port):
    before = children()
    with pytest.raises(UnityEnvironmentException, match=r"missing\.json") as error:
        UnityEnvironment(stand_in(), base_port=port, curriculum="missing.json")
    assert eventually(lambda: children() <= before), error  # whose traceback holds the environment


@pytest.mark.parametrize("ending", ["exits", "is killed"])
def test_no_player_outlives_python(stand_in, port, ending):
    # This player ignores the request to quit, and will not notice that the server has gone.
    script = (
        "import sys; from unityagents import UnityEnvironment\n"
        "env = UnityEnvironment(sys.argv[1], base_port=int(sys.argv[2]))\n"
        "env.reset(); print('ready', flush=True)\n"
        "if input() == 'is killed': env.step(text_action='sleep 60')"
    )
    command = [sys.executable, "-c", script, stand_in("stubborn"), str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
        assert python.stdout.readline().strip() == b"ready"
        family = psutil.Process(python.pid).children(recursive=True)
        assert len(family) >= 2  # the player and its guard
        python.stdin.write(f"{ending}\n".encode())
        python.stdin.flush()
        if ending == "exits":
            assert python.wait(10) == 0
        else:
            assert eventually(Path("asleep").exists)
            python.kill()
        assert eventually(lambda: not any(map(is_alive, family)))


@posix_only
def test_ctrl_c_does_not_reach_the_player(env):
    assert os.getpgid(env.proc1.pid) != os.getpgid(0)


def test_a_proxy_is_not_used_for_localhost(stand_in, port, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # refuses every connection
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "intranet.example")
        with UnityEnvironment(stand_in(), base_port=port) as env:
            assert seen(env.reset()) == [0, 0, 5]


@posix_only
def test_docker_training_runs_under_xvfb(stand_in, port, tmp_path, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    launcher = stand_in("stubborn")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnityEnvironmentException, match="needs xvfb-run"):
        UnityEnvironment(launcher, base_port=port, docker_training=True)
    wrapper = 'echo "$1|$2" > "$STAND_IN_NOTES/xvfb.txt"; shift 2; "$@"; exit'
    write_script(["/bin/sh", "-c", wrapper, "sh"], tmp_path, "xvfb").rename(tmp_path / "xvfb-run")
    with UnityEnvironment(os.path.realpath(launcher), 0, port, docker_training=True) as env:
        assert seen(env.reset()) == [0, 0, 5]
        (player,) = psutil.Process(env.proc1.pid).children()
    assert Path("xvfb.txt").read_text() == "--auto-servernum|--server-args=-screen 0 640x480x24\n"
    assert eventually(lambda: not is_alive(player))


def test_the_editor_connects_by_itself_and_is_told_to_stop(capsys, editor):
    env, player = editor
    assert "Press Play" in capsys.readouterr().err
    assert (env.file_name, env.proc1, env.description) == (None, None, "the Unity Editor")
    env.reset()
    assert seen(env.step(text_action="sleep 0.3")) == [0, 1, 5]
    env.close()
    assert player.wait(5) == 0


def test_an_editor_that_dies_raises_at_once(editor):
    env, _ = editor
    env.reset()
    start = time.monotonic()
    with pytest.raises(UnityEnvironmentException, match="Editor has disconnected"):
        env.step(text_action="die")
    assert time.monotonic() - start < 2


def test_the_first_resets_config_takes_effect(stand_in, port, capsys):
    with UnityEnvironment(stand_in(), base_port=port) as env:
        assert "not responding" in capsys.readouterr().err
        assert seen(env.reset(False, {"size": np.float32(2)})) == [0, 0, 2]
        assert seen(env.reset(np.True_)) == [0, 0, 2]
        assert [r.unity_input.rl_input.is_training for r in replies(env)[1:]] == [
            False,
            False,
            True,
        ]
        assert env.description == f"the Unity build at {env.file_name}"
        assert (env.snapshot(), env.simulator) == (None, None)
        with pytest.raises(UnityEnvironmentException, match="Only a simulator"):
            env.restore({})


def test_several_brains_with_cameras_memories_and_text(stand_in, port):
    with UnityEnvironment(stand_in("soccer"), base_port=port) as env:
        assert env.brain_names == ["Arms", "Goalie", "Referee"]
        assert env.external_brain_names == ["Arms", "Goalie"]
        env.reset()
        for refused in (env.step, env.step_arrays):
            with pytest.raises(UnityActionException, match="2 external brains"):
                refused([1, 2])
        with pytest.raises(UnityActionException, match="no external brain 'Referee'"):
            env.step({"Referee": []})
        actions = {"Goalie": (3, 1)}
        infos = env.step(actions, {"Goalie": [1, 2, 3, 4]}, {"Goalie": ["left", "right"]})

    assert actions == {"Goalie": (3, 1)}
    goalie = infos["Goalie"]
    assert goalie.previous_vector_actions.tolist() == [[3], [1]]
    assert goalie.previous_text_actions == ["left", "right"]
    assert goalie.text_observations == ["I am Goalie 0", "I am Goalie 1"]
    assert goalie.memories.tolist() == [[1, 2], [4, 0]]  # the second agent forgets one value
    color, gray = goalie.visual_observations
    np.testing.assert_allclose(color, np.broadcast_to([1.0, 0, 0], (2, 4, 6, 3)), atol=0.02)
    np.testing.assert_allclose(gray, np.full((2, 4, 6, 1), 1 / 3), atol=0.02)
    assert infos["Arms"].previous_vector_actions.tolist() == [[0, 0]] * 3
    assert infos["Referee"].vector_observations.shape == (0,)
