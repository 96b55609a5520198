"""Clocks, peak memory and the table. Measured processes import this, so it is light."""

import atexit
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROWS = "rows.jsonl"  # in the working directory, where a case leaves its rows
HEADING = "| Feature | Interface | Size | Time | CPU | Peak memory | Note |\n" + "|---" * 7 + "|"


class Row(NamedTuple):
    feature: str
    interface: str
    size: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int | None = None
    note: str = ""

    def __str__(self) -> str:
        times = duration(self.seconds), duration(self.cpu_seconds)
        memory = f"{self.peak_bytes / 1e6:,.0f} MB" if self.peak_bytes else ""
        return f"| {' | '.join([*self[:3], *times, memory, self.note])} |"


class Clock:
    """Adds up the time spent inside `running`."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start, cpu_start = time.perf_counter(), time.process_time()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start
            self.cpu_seconds += time.process_time() - cpu_start


def duration(seconds: float) -> str:
    factor, unit = (
        (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    )
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def report(row: Row) -> None:
    with Path(ROWS).open("a") as file:
        print(json.dumps(row), file=file)


def take_rows(folder: Path) -> list[Row]:
    path = folder / ROWS
    path.touch()
    rows = [Row(*json.loads(line)) for line in path.read_text().splitlines()]
    path.unlink()
    return rows


def report_at_exit(*label: str) -> None:
    """Only its parent sees a process start and end, so the parent fills in the seconds."""
    atexit.register(
        lambda: report(Row(*label, 0, time.process_time(), peak_bytes(), "whole process"))
    )


@contextmanager
def timed(*label: str) -> Iterator[list[str]]:
    """Reports a row of that feature, interface and size, with any notes added to the list."""
    clock, notes = Clock(), []
    with clock.running():
        yield notes
    report(Row(*label, clock.seconds, clock.cpu_seconds, peak_bytes(), ", ".join(notes)))


def per_call(function: Callable[[], object], *label: str, memory: bool = False) -> None:
    """Reports the mean time of one call, over a quarter of a second. The first is left out."""
    function()
    clock, calls, batch = Clock(), 0, 1
    while clock.seconds < 0.25:
        with clock.running():
            for _ in range(batch):
                function()
        calls, batch = calls + batch, batch + batch // 2 + 1
    times = clock.seconds / calls, clock.cpu_seconds / calls
    report(Row(*label, *times, peak_bytes() if memory else None))
