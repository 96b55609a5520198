"""A running build: starting it, reading what it printed, and making sure that it ends."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from unityagents import guard
from unityagents.exception import UnityEnvironmentException, log_tail

XVFB = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 640x480x24"]
SCENE_LOG = "unity-environment.log"  # a player writes it into the working directory


class PlayerProcess:
    def __init__(
        self, executable: Path, port: int, docker_training: bool, no_graphics: bool
    ) -> None:
        self._executable = executable
        self.has_window = not (docker_training or no_graphics)
        command = [str(executable), "--port", str(port)]
        if not os.access(executable, os.X_OK):
            raise UnityEnvironmentException(
                f"{executable.name} is not marked as a program; if it is a Unity build, run: "
                f"chmod +x {shlex.quote(str(executable))}"
            )
        if docker_training:
            if not shutil.which(XVFB[0]):
                raise UnityEnvironmentException(
                    "docker_training needs xvfb-run; install xvfb, or use no_graphics instead."
                )
            command = XVFB + command
        elif no_graphics:
            command[1:1] = ["-nographics", "-batchmode"]

        self._scene_log = Path(SCENE_LOG).absolute()
        self._scene_log_before = log_tail(self._scene_log)
        # A file, because a pipe that nobody reads fills up and stops the player.
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        try:
            self.popen = start_apart(command, self._output)
        except OSError as error:
            self._output.close()
            raise UnityEnvironmentException(
                f"This system cannot start {executable} ({error.strerror}).{self.hint()}"
            ) from None
        ids = [str(os.getpid()), str(self.popen.pid)]
        self._guard = start_apart([sys.executable, "-P", guard.__file__, *ids], self._output)

    def log(self) -> str:
        """The end of what the player has written, as a paragraph for an error message."""
        scene_log = log_tail(self._scene_log)
        printed = log_tail(os.dup(self._output.fileno()))
        return printed + (scene_log if scene_log != self._scene_log_before else "")

    def hint(self) -> str:
        """The usual reason why a build does not start on this system."""
        if platform.system() == "Darwin":
            bundle = next((p for p in self._executable.parents if p.suffix == ".app"), None)
            return (
                " macOS blocks downloaded programs that are not signed; to allow this one, run: "
                f"xattr -dr com.apple.quarantine {shlex.quote(str(bundle or self._executable))}"
            )
        if platform.system() == "Linux" and self.has_window and not os.environ.get("DISPLAY"):
            return " There is no display here; pass no_graphics=True, or use a NoVis build."
        return ""

    def stop(self, patience: float) -> None:
        """Give the player that many seconds to end by itself, then kill it."""
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(patience)
        for popen in (self.popen, self._guard):
            if popen.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    guard.kill_family(psutil.Process(popen.pid))
                popen.wait()
        self._output.close()


def start_apart(command: list[str], output: IO[bytes]) -> subprocess.Popen[bytes]:
    """Start a program outside our process group, where Ctrl-C and the stop button miss it."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        env=environment_without_local_proxy(),
        start_new_session=True,
        creationflags=flags,
    )


def environment_without_local_proxy() -> dict[str, str]:
    """The player's gRPC would send even localhost through `http_proxy`."""
    environment = dict(os.environ)
    for name in ("no_proxy", "no_grpc_proxy"):
        exempt = os.environ.get(name) or os.environ.get("no_proxy")
        # Windows keeps its names in upper case, and must not be given both spellings.
        key = name.upper() if os.name == "nt" else name
        environment[key] = f"{exempt},localhost" if exempt else "localhost"
    return environment
