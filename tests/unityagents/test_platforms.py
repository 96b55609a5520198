"""What goes wrong on Windows, on macOS, in VS Code and with Unity's own builds."""

import errno
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import drlnd
from drlnd.command_line import main
from unityagents import UnityEnvironment, UnityEnvironmentException, UnityTimeOutException
from unityagents.launcher import write_launcher


def test_a_scanners_brief_hold_on_each_file_costs_nothing(monkeypatch):
    replace, held = os.replace, set()

    def after_a_refusal(source, destination):
        held.symmetric_difference_update([destination])
        if destination in held:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", after_a_refusal)
    run = drlnd.train_preset("banana", episodes=2, progress=False)
    assert len(drlnd.load_run(run.folder).scores) == 2


def test_each_player_logs_in_a_folder_of_its_own_which_goes_with_it(stand_in, port):
    with (
        UnityEnvironment(stand_in("logging"), base_port=port) as first,
        UnityEnvironment(stand_in("logging"), base_port=port) as second,
    ):
        folders = {Path(env.logfile_path).parent for env in (first, second)}
        assert len(folders - {Path.cwd()}) == 2 and all(map(Path.is_dir, folders))
    assert not any(map(Path.exists, folders))


def test_a_build_that_hangs_at_start_up_shows_unitys_own_log(stand_in, port):
    with pytest.raises(UnityTimeOutException, match="DllNotFoundException: grpc"):
        UnityEnvironment(stand_in("silent"), base_port=port, timeout_wait=3)


def test_an_intel_build_on_apple_silicon_asks_for_rosetta(stand_in, port, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(86, "Bad CPU type in executable")

    monkeypatch.setattr(subprocess, "Popen", refuse)
    with pytest.raises(UnityEnvironmentException, match=r"--install-rosetta$"):
        UnityEnvironment(stand_in(), base_port=port)


@pytest.mark.skipif(os.name != "posix", reason="Windows interrupts a kernel by an event")
def test_the_player_outlives_a_stop_button_that_signals_every_descendant(stand_in, port):
    others = set(psutil.Process().children(recursive=True))
    with UnityEnvironment(stand_in(), base_port=port) as env:
        env.reset()
        ours = set(psutil.Process().children(recursive=True)) - others
        for process in ours:
            process.send_signal(signal.SIGINT)
        assert len(ours) >= 2 and not psutil.wait_procs(ours, timeout=0.5)[0]
        assert env.step()["Arms"].vector_observations[0, 1] == 1
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


@pytest.mark.parametrize("command", ["train reacher20", "evaluate shipped:reacher20"])
def test_the_advice_in_a_message_can_be_followed_on_the_command_line(command, stand_in, capsys):
    options = ["--env", str(stand_in("silent")), "--no-graphics", "--timeout-wait", "2"]
    assert main([*command.split(), *options]) == 1
    message = capsys.readouterr().err
    assert "for 2 s" in message and "--timeout-wait" in message and "-nographics" in message


def test_a_build_with_only_a_camera_is_learnt_from_its_pictures(tmp_path):
    quick = {"steps": 40, "batch_size": 8, "buffer_size": 100, "progress": False}
    wire, simulated = (
        drlnd.train_preset("banana-pixels", env=str(env), **quick)
        for env in (write_launcher("VisualBanana", tmp_path), "sim:VisualBanana")
    )
    assert wire.task == "VisualBanana"
    assert wire.agent.take_metrics() == simulated.agent.take_metrics() != {}
