"""Paths that users type, and writing to them without losing what was there."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

PAUSES = 0.01, 0.04, 0.15, 0.4  # seconds


def user_path(path: str | os.PathLike[str]) -> Path:
    """With its ~ expanded, which Windows's shells and a notebook do not do."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for ~draft.pth)


def check_writable(folder: Path) -> None:
    """Refuses a folder that cannot be made or written in, before the work that would go there."""
    nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
    if nearest.is_file():
        raise ValueError(f"{nearest} is a file, so nothing can be saved in it.")
    # Only trying tells: os.access ignores Windows's permissions, and so tempfile retries for ever.
    probe = nearest / f".{os.getpid()}.partial"
    try:
        probe.touch()
    except OSError as error:
        raise type(error)(
            f"Nothing can be saved in {folder.absolute()}: {error.strerror}."
        ) from None
    patiently(probe.unlink, True)


def output_path(given: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    """Refuses a path that a result cannot be saved to, before any time goes into making it."""
    path = user_path(given)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"The name must end in one of {', '.join(suffixes)}; {path} does not.")
    if path.is_dir():
        raise ValueError(f"Nothing can be saved as {path}, which is a folder.")
    check_writable(path.parent)
    return path


def patiently[Result](change: Callable[..., Result], *arguments: Any) -> Result:
    """Rename or delete a file. On Windows a virus scanner holds each new one for a moment."""
    for seconds in PAUSES:
        with suppress(PermissionError):
            return change(*arguments)
        time.sleep(seconds)
    return change(*arguments)


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """All or nothing: whatever happens, `path` holds its old content or the new."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        patiently(partial.replace, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
