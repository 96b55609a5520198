"""The run folder: made once, written by one process at a time, and never left half-written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from drlnd.files import check_writable, user_path

CONFIG, STATE, LOCK = "config.json", "state.pt", ".lock"
SCORES, SUMMARY = "scores.csv", "summary.json"
CODE = "code"
RUNS = Path("runs")


def _holds_anything(folder: Path) -> bool:
    litter = (LOCK, ".DS_Store", "desktop.ini")
    return any(path.name not in litter and path.suffix != ".partial" for path in folder.iterdir())


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """The operating system drops the lock when its process ends, however it ends."""
    check_writable(folder)  # on Windows, a read-only folder would pass for a locked one
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another process is training in {folder}.") from None
    try:
        yield folder
    finally:
        lock.release()


@contextmanager
def new_folder(out: str | Path | None, name: str) -> Iterator[Path]:
    """`out`, which must be empty, or else runs/<name>-<next number>; locked."""
    place = RUNS if out is None else user_path(out)
    check_writable(place)
    folder = _numbered(name) if out is None else place
    folder.mkdir(parents=True, exist_ok=True)
    taken = ValueError(f"{folder} is not empty; choose another folder, or resume the run in it.")
    if _holds_anything(folder):
        raise taken
    with locked(folder):
        if _holds_anything(folder):  # another process was quicker
            raise taken
        yield folder


def _numbered(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    number = max(numbered_runs(name), default=0)
    while True:
        number += 1
        folder = RUNS / f"{_slug(name)}-{number}"
        with suppress(FileExistsError):  # another process took the number
            folder.mkdir()
            return folder


def numbered_runs(name: str) -> dict[int, Path]:
    """The folders runs/<name>-<number>, by number."""
    numbers = {path: path.name[len(_slug(name)) + 1 :] for path in RUNS.glob(f"{_slug(name)}-*")}
    return {int(number): path for path, number in numbers.items() if number.isdecimal()}


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).lower()
