"""Stops a player when the Python that started it is killed, and so cannot do it itself.

Runs as a small program of its own: `python guard.py PYTHON_PID PLAYER_PID PLAYER_FOLDER`.
"""

import os
import shutil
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
    """Returns once Python has gone, and the player with it."""
    players = []
    with suppress(psutil.NoSuchProcess):
        players.append(psutil.Process(player_id))
    with suppress(psutil.NoSuchProcess):
        python = psutil.Process(python_id)
        while is_alive(python):
            time.sleep(0.25)
    for player in players:
        kill_family(player)


if __name__ == "__main__":  # a Python that ends in good order kills this, and clears up by itself
    os.chdir(os.pardir)  # Windows cannot delete a working directory
    guard(int(sys.argv[1]), int(sys.argv[2]))
    shutil.rmtree(sys.argv[3], ignore_errors=True)
