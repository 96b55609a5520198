"""A running build: starting it, reading what it printed, and making sure that it ends."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from unityagents import guard
from unityagents.exception import UnityEnvironmentException, log_tail

XVFB = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 640x480x24"]
# What is printed, Unity's own log, and the one that a scene writes into its working directory.
OUTPUT, PLAYER_LOG, SCENE_LOG = LOGS = "output.log", "Player.log", "unity-environment.log"
BAD_CPU_TYPE = 86  # macOS's errno
ROSETTA = " It is for Intel processors, so it needs Rosetta: softwareupdate --install-rosetta"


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

        # A folder of its own, or several players would fight over one log.
        self._folder = folder = Path(tempfile.mkdtemp(prefix="unity-"))
        command[-2:-2] = ["-logFile", str(folder / PLAYER_LOG)]
        try:
            self.popen = start_apart(command, folder)
        except OSError as error:
            shutil.rmtree(folder)
            hint = ROSETTA if error.errno == BAD_CPU_TYPE else self.hint()
            raise UnityEnvironmentException(
                f"This system cannot start {executable} ({error.strerror}).{hint}"
            ) from None
        ids = [str(os.getpid()), str(self.popen.pid), str(folder)]
        self._guard = start_apart([sys.executable, "-P", guard.__file__, *ids], folder)

    def log(self) -> str:
        """The end of what the player has written, as paragraphs for an error message."""
        return "".join(log_tail(self._folder / name) for name in LOGS)

    def hint(self) -> str:
        """The usual reason why a build does not start on this system."""
        if platform.system() == "Darwin":
            bundle = next((p for p in self._executable.parents if p.suffix == ".app"), None)
            return (
                " macOS blocks downloaded programs that are not signed; to allow this one, run: "
                f"xattr -dr com.apple.quarantine {shlex.quote(str(bundle or self._executable))}"
            )
        if platform.system() == "Linux" and self.has_window and not os.environ.get("DISPLAY"):
            return (
                " There is no display here; use a NoVis build, or pass no_graphics=True (to the "
                "drlnd command, --no-graphics)."
            )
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
        shutil.rmtree(self._folder, ignore_errors=True)  # Windows may still hold a log


def start_apart(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    """Start a program outside our process group, where Ctrl-C and the stop button miss it."""
    flags = 0
    with ExitStack() as stack:
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        else:  # VS Code signals every descendant of the kernel; a child inherits this mask
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        # A file, because a pipe that nobody reads fills up and stops the player.
        output = stack.enter_context((folder / OUTPUT).open("ab"))
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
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
