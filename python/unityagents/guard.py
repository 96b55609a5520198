"""Stops a player when the Python that started it is killed, and so cannot do it itself.

Runs as a small program of its own: `python guard.py PYTHON_PID PLAYER_PID`.
"""

import sys
import time
from contextlib import suppress

import psutil


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_family(process: psutil.Process) -> None:
    """Children too, because the process may be only a script around the real player."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def guard(python_id: int, player_id: int) -> None:
    player = psutil.Process(player_id)
    with suppress(psutil.NoSuchProcess):
        python = psutil.Process(python_id)
        while is_alive(python) and is_alive(player):
            time.sleep(0.25)
    kill_family(player)


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        guard(int(sys.argv[1]), int(sys.argv[2]))
