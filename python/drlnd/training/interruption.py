"""Ctrl+C and the notebook's stop button, put off until a step is complete."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType
from typing import Any, Self

DOUBLE_CLICK_SECONDS = 1.0


class Interruption:
    """Inside, an interrupt only sets `requested`. A later one raises, for a step that hangs."""

    def __init__(self) -> None:
        self.requested = False
        self._usual: Any = None
        self._first, self._shielded = 0.0, False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            self._usual = signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._usual is not None:
            signal.signal(signal.SIGINT, self._usual)

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Inside, none raises: a save that has begun must finish."""
        before, self._shielded = self._shielded, True
        try:
            yield
        finally:
            self._shielded = before

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if not self.requested:
            self.requested, self._first = True, monotonic()
        elif not self._shielded and monotonic() - self._first > DOUBLE_CLICK_SECONDS:
            raise KeyboardInterrupt
