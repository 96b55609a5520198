"""Ctrl+C and the notebook's stop button, put off until a step is complete."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class Interruption:
    """Inside, a first interrupt only sets `requested`. A second one raises as usual."""

    def __init__(self) -> None:
        self.requested = False
        self._usual: Any = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            self._usual = signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._usual is not None:
            signal.signal(signal.SIGINT, self._usual)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True
