"""Where a study's runs happen: processes on this machine, or a Dask cluster."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import loky
lazy from distributed import Client

from drlnd.studies.worker import warm_up
from unityagents.guard import guard

TRIES = 3  # a run whose worker dies this often is taken to be the cause
MAX_WORKERS = 1024
CONNECT_SECONDS = 10
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Processes(Executor):
    """Reused processes, each in a pool of its own: a pool breaks as a whole when one dies.

    They are loky's, which do not run the user's script again as multiprocessing's do.
    """

    def __init__(self, count: int, warm_up: Callable[[], None]) -> None:
        self._warm_up = warm_up
        # A killed worker cannot clear its temporary files, so they go where we can.
        self._scratch = TemporaryDirectory(prefix="drlnd-", ignore_cleanup_errors=True)
        self._threads = ThreadPoolExecutor(count)
        self._lock, self._closed = threading.Lock(), False
        self._pools = [self._start() for _ in range(count)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for slot in range(count):
            self._idle.put(slot)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future:
        return self._threads.submit(self._call, function, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Whatever is under way is killed."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        self._threads.shutdown()
        self._scratch.cleanup()

    def _start(self) -> loky.ProcessPoolExecutor:
        variables = ONE_THREAD | {"TMPDIR": self._scratch.name}
        pool = loky.ProcessPoolExecutor(
            1, initializer=_prepare, initargs=(os.getpid(),), env=variables
        )
        pool.submit(self._warm_up)  # now, so that all wait for torch at the same time
        return pool

    def _call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        slot = self._idle.get()
        try:
            for _ in range(TRIES):
                try:
                    return self._pools[slot].submit(function, *arguments, **keywords).result()
                except BrokenExecutor:
                    with self._lock:
                        if self._closed:
                            raise
                        self._pools[slot] = self._start()
            raise ChildProcessError(f"A worker died {TRIES} times, perhaps for lack of memory.")
        finally:
            self._idle.put(slot)


def _prepare(parent: int) -> None:
    gc.set_threshold(200_000)  # or importing torch sets off one collection after another
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study ends its workers itself
    threading.Thread(target=guard, args=(parent, os.getpid()), daemon=True).start()  # unless killed
    sys.stdout = sys.stderr  # standard output is for the result alone


@contextmanager
def open_executor(
    workers: int | None, scheduler: str | None, runs: int
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """An executor, and a function that tells how many runs it can have under way."""
    if scheduler is not None:
        if workers is not None:
            raise ValueError("Give workers or a scheduler, not both: a cluster brings its own.")
        # Closing the client cancels what has not begun.
        with _quiet_client(), _connect(scheduler) as client:
            if not client.nthreads():
                print(f"Waiting for a worker to join {scheduler}.", file=sys.stderr)
            yield client.get_executor(pure=False), lambda: max(1, len(client.nthreads()))
        return
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= MAX_WORKERS):
        raise ValueError(f"workers must be from 1 to {MAX_WORKERS:,}, not {workers!r}.")
    count = min(workers or loky.cpu_count(), runs)
    with Processes(count, warm_up) as processes:
        yield processes, lambda: count


@contextmanager
def _quiet_client() -> Iterator[None]:
    """Dask logs tracebacks when its scheduler is lost, which the study says in one line."""
    logger = logging.getLogger("distributed.client")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _connect(scheduler: str) -> Any:
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise ValueError("A scheduler needs Dask: pip install distributed.") from None
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {scheduler!r}: {error}.") from None
