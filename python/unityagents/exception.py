"""What can go wrong, under the original package's names."""

import os

LOG_TAIL_BYTES = 2000


class UnityException(Exception):
    """The base of this package's errors."""


class UnityEnvironmentException(UnityException):
    """The environment cannot be opened, was set up wrongly, or has gone."""


class UnityActionException(UnityException):
    """The environment cannot take this step."""


class UnityTimeOutException(UnityException):
    """The player is silent. The end of the log, if one is given, joins the message."""

    def __init__(self, message: str, log_file_path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(message + (log_tail(log_file_path) if log_file_path else ""))


def log_tail(path: str | os.PathLike[str] | int) -> str:
    """The end of a log as a paragraph for an error message; empty if there is nothing to read."""
    try:
        with open(path, "rb") as log:  # noqa: PTH123
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            tail = log.read().decode(errors="replace").strip()
    except OSError:
        return ""
    return f"\nThe player's log ends:\n{tail}" if tail else ""
