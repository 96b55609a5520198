"""A real Unity player, launched here or running in the Editor, at the other end of gRPC."""

import os
import threading
import weakref
from contextlib import ExitStack
from typing import Any, NoReturn

import numpy as np
from google.protobuf.message import DecodeError

from unityagents import codec
from unityagents.brain import BrainInfo
from unityagents.communicator import Communicator
from unityagents.exception import UnityEnvironmentException, UnityTimeOutException
from unityagents.executable import find_executable
from unityagents.log import logger
from unityagents.messages import OK, VERSION, UnityMessage
from unityagents.process import PlayerProcess
from unityagents.server import Call, Server
from unitysim import Outcome

GLANCE_SECONDS = 0.1  # while waiting, look this often whether the player still lives
GOODBYE_SECONDS = 1.0


class RpcCommunicator(Communicator):
    """Between two commands, exactly one call from the player waits for its reply."""

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None,
        port: int,
        seed: int,
        docker_training: bool,
        no_graphics: bool,
        timeout_wait: float,
    ) -> None:
        if not 0 <= port <= 65535:
            raise ValueError(f"base_port + worker_id must be a port from 0 to 65535, not {port}.")
        if not timeout_wait > 0:
            raise ValueError(f"timeout_wait must be a positive number, not {timeout_wait!r}.")
        executable = None if file_name is None else find_executable(file_name)
        self.file_name = str(executable) if executable else None
        self.description = f"the Unity build at {executable}" if executable else "the Unity Editor"
        self.agents = {}
        self.player: PlayerProcess | None = None
        self._timeout = timeout_wait
        self._was_connected = False
        # Listen before launching: a player's first call is its only try.
        self._server = listen(port, movable=executable is not None)
        self.port = self._server.port
        self._call = self._server.latest  # the call whose content we hold
        self._cleanup = ExitStack()
        self._cleanup.callback(self._server.stop)
        # Clean up at exit too, and when a notebook cell that is run again drops its environment.
        weakref.finalize(self, release, self._cleanup, os.getpid())
        try:
            if executable:
                self.player = PlayerProcess(executable, self.port, docker_training, no_graphics)
            else:
                logger.warning("Press Play in the Unity Editor; waiting on port %d.", self.port)
            self._cleanup.callback(dismiss, self._server, self.player)
            self._shake_hands(seed)
        except BaseException:
            self.close()
            raise

    def reset(self, train_mode: bool, parameters: dict[str, float]) -> None:
        self._call.reply = codec.encode_reset(train_mode, parameters)
        self.catch_up()

    def step(
        self,
        actions: dict[str, np.ndarray],
        memories: dict[str, np.ndarray],
        texts: dict[str, list[str]],
    ) -> None:
        self._call.reply = codec.encode_step(actions, memories, texts)
        self.catch_up()

    def catch_up(self) -> None:
        """If the call that we hold has its reply, read the next one.

        Safe to interrupt anywhere: only the last line moves on, and all before it may be repeated.
        """
        if self._call.reply is None:
            return
        call = self._next_call()
        report = self._read(call, "rl_output")
        lists = report.agentInfos
        self._reports = {
            name: list(lists[name].value)
            for name in self.academy.brains
            if name in lists or name in self.academy.external_brain_names
        }
        self.agents = {name: len(agents) for name, agents in self._reports.items()}
        self.global_done = report.global_done
        self._call = call

    def outcome(self, brain_name: str) -> Outcome:
        brain = self.academy.brains[brain_name]
        return codec.decode_outcome(self._reports[brain_name], brain, bool(self.global_done))

    def brain_info(self, brain_name: str) -> BrainInfo:
        return codec.decode_brain_info(self._reports[brain_name], self.academy.brains[brain_name])

    def close(self) -> None:
        super().close()
        self._cleanup.close()

    def _shake_hands(self, seed: int) -> None:
        self._call = self._next_call()
        handshake = self._read(self._call, "rl_initialization_output")
        if handshake.version != VERSION:
            self._fail(
                f"The player speaks protocol {handshake.version or 'of unknown version'}, but "
                f"unityagents speaks only {VERSION}, that of the course's builds (ML-Agents 0.4)."
            )
        self.academy = codec.decode_academy(handshake)
        # The Editor has no process of ours to watch, so watch its connection, where we can see it.
        self._was_connected = self.player is None and self._server.is_connected()
        self._call.reply = codec.encode_seed(seed)
        self._call = self._next_call()  # empty; its reply will be the first reset
        if self.player is None or self.player.has_window:
            logger.warning(
                'Unity moves only during reset() and step(); in between it is "not responding".'
            )

    def _next_call(self) -> Call:
        # Counting glances, not reading a clock, so that a laptop's sleep is not held against it.
        glances = 0
        while not self._server.wait(self._call, GLANCE_SECONDS):
            glances += 1
            if self.player and (code := self.player.popen.poll()) is not None:
                self._fail(f"The player ended with exit code {code}.{self._hint()}")
            if self._was_connected and not self._server.is_connected():
                self._fail("The Unity Editor has disconnected.")
            if glances * GLANCE_SECONDS >= self._timeout:
                raise UnityTimeOutException(
                    f"Nothing came from {self.description} on port {self.port} for "
                    f"{self._timeout:g} s; if it is only slow, raise timeout_wait "
                    "(for the drlnd command, --timeout-wait)."
                    f"{self._hint()}{self._log()}"
                )
        return self._server.latest

    def _read(self, call: Call, part: str) -> Any:
        try:
            message = UnityMessage.FromString(call.request)
        except DecodeError:
            self._fail(f"The player sent a message that is not {VERSION}.")
        if message.header.status != OK:
            self._fail(f"The player is closing (status {message.header.status}).")
        if not message.unity_output.HasField(part):
            self._fail(f"The player sent a message out of turn, with no {part}.")
        return getattr(message.unity_output, part)

    def _hint(self) -> str:
        """Advice for a player that has never called."""
        return self.player.hint() if self.player and not self._call.request else ""

    def _log(self) -> str:
        return self.player.log() if self.player else ""

    def _fail(self, cause: str) -> NoReturn:
        error = UnityEnvironmentException(cause + self._log())
        self.close()
        raise error from None


def listen(port: int, movable: bool) -> Server:
    """A build is told its port, so any will do. The Editor always dials the same one."""
    for candidate in (port, 0, 0) if movable else (port,):
        try:
            return Server(candidate)
        except OSError as error:
            cause = error
    raise UnityEnvironmentException(
        f"Port {port} is not free; close the UnityEnvironment or program that holds it ({cause})."
    )


def dismiss(server: Server, player: PlayerProcess | None) -> None:
    """Tell the player to quit if it is listening, and kill it if it does not."""
    call = server.latest
    listening = call.reply is None
    if listening:
        call.reply = codec.encode_close()
        # No call follows. The pause lets the reply leave before the server stops.
        server.wait(call, 0 if player else GLANCE_SECONDS)
    if player:
        player.stop(GOODBYE_SECONDS if listening else 0)


def release(cleanup: ExitStack, owner_id: int) -> None:
    if os.getpid() != owner_id:
        return  # a forked copy of Python must leave its parent's player alone
    if threading.current_thread().daemon:
        # The garbage collector may be running in the server's thread, which cannot wait for itself.
        threading.Thread(target=cleanup.close, daemon=False).start()
    else:
        cleanup.close()
