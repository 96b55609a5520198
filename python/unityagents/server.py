"""The gRPC server that a player calls. Observations come in a request; actions go in its reply."""

import contextlib
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import Any

import grpc
import psutil

from unityagents.messages import MAX_MESSAGE_BYTES, METHOD, SERVICE

OPTIONS = [
    ("grpc.so_reuseport", 0),  # or two servers would share one port, and each other's players
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


class Call:
    """One request from the player, who waits until it is answered."""

    def __init__(self, request: bytes) -> None:
        self.request = request
        self.reply: bytes | None = None
        self.answered: SimpleQueue[None] = SimpleQueue()


class Workers(Executor):
    """Daemon threads for gRPC's handlers. Python would wait for a standard pool's at exit."""

    COUNT = 2  # one waits with the player's call; the other turns strangers away

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        for _ in range(self.COUNT):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future:
        future: Future = Future()
        self._jobs.put(lambda: future.set_result(function(*arguments, **keywords)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self.COUNT):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()


class Server:
    """Listens on one loopback port. Raises OSError if that port is taken; 0 picks a free one.

    Only gRPC's threads write `latest`, and Python interrupts only its main thread. So whenever
    an interrupt comes, `latest` and each call's `reply` still tell where the conversation stands.
    """

    def __init__(self, port: int) -> None:
        self.latest = Call(b"")  # stands for the time before the first call
        self.latest.reply = b""
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._stopping = False
        self.port, hosts = free_loopback_hosts(port)
        self._workers = Workers()
        methods = {METHOD: grpc.unary_unary_rpc_method_handler(self._exchange)}
        handler = grpc.method_handlers_generic_handler(SERVICE, methods)
        self._server = grpc.server(self._workers, [handler], options=OPTIONS)
        try:
            for host in hosts:
                self._server.add_insecure_port(f"{host}:{self.port}")
        except RuntimeError as error:  # someone took the port in the last moment
            self._server.start()  # gRPC releases the other address only by stopping
            self.stop()
            raise OSError(str(error)) from None
        self._server.start()

    def wait(self, call: Call, seconds: float) -> bool:
        """Send the call's reply, if that has not happened yet. Did a newer call arrive in time?"""
        call.answered.put(None)
        try:
            while self.latest is call:
                self._bell.get(timeout=seconds)
        except Empty:
            return False
        return True

    def is_connected(self) -> bool:
        return any(
            connection.status == psutil.CONN_ESTABLISHED and connection.laddr.port == self.port
            for connection in psutil.Process().net_connections("tcp")
        )

    def stop(self) -> None:
        self._stopping = True
        self._server.stop(grace=None)
        self.latest.answered.put(None)
        self._workers.shutdown()

    def _exchange(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        if self.latest.reply is None:
            context.abort(grpc.StatusCode.UNAVAILABLE, "This port already serves another player.")
        self.latest = call = Call(request)
        self._bell.put(None)
        if not self._stopping:
            call.answered.get()
        return call.reply or b""


def free_loopback_hosts(port: int) -> tuple[int, list[str]]:
    """The port, and every address that a player's "localhost" may turn out to mean.

    Trying the port first keeps gRPC from printing an error of its own when it is taken.
    """
    hosts = ["127.0.0.1"]
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        hosts.append("[::1]")
    if "[::1]" in hosts:
        socket.create_server(("::1", port), family=socket.AF_INET6).close()
    return port, hosts
