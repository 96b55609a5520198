"""A script that looks like a Unity build to a client, but starts a simulator's player."""

import os
import platform
import shlex
import sys
from pathlib import Path

import unitysim


def write_launcher(simulator: str, folder: str | os.PathLike[str]) -> Path:
    """Write a launcher for a simulator, such as "Reacher20", and return its `file_name`."""
    name = simulator.strip()
    unitysim.make(name)  # refuses an unknown name now, not when the launcher runs
    # -P: a copy of the original package in the working directory must not shadow this one.
    return write_script([sys.executable, "-P", "-m", "unityagents.player", name], folder, name)


def write_script(command: list[str], folder: str | os.PathLike[str], name: str) -> Path:
    """A script that passes its arguments on to `command`, placed where clients look for builds."""
    stem = Path(folder).expanduser().absolute() / name
    text = f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'
    if platform.system() == "Windows":
        file_name = script = Path(f"{stem}.cmd")
        words = " ".join('"' + word.replace("%", "%%") + '"' for word in command)
        text = f"@chcp 65001 >nul\r\n@{words} %*\r\n"  # 65001 is UTF-8
    elif platform.system() == "Darwin":
        file_name = Path(f"{stem}.app")
        script = file_name / "Contents" / "MacOS" / name
    else:
        file_name = script = Path(f"{stem}.x86_64")
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_bytes(text.encode())
    script.chmod(0o755)
    return file_name
