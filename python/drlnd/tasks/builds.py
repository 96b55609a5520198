"""Downloads the course's Unity builds."""

import io
import os
import platform
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import pooch

from drlnd.files import check_writable, patiently, user_path
from unityagents import UnityEnvironmentException
from unityagents.executable import find_executable

ADDRESS = "https://s3-us-west-1.amazonaws.com/udacity-drlnd"
# Task: where its archives lie, and how our folder for it begins. Both Reachers' archives have the
# same name, so the folders keep them apart.
BUILDS = frozendict(
    reacher20=("P2/Reacher/Reacher", "Reacher"),
    reacher1=("P2/Reacher/one_agent/Reacher", "Reacher_One"),
    banana=("P1/Banana/Banana", "Banana"),
    tennis=("P3/Tennis/Tennis", "Tennis"),
    crawler=("P2/Crawler/Crawler", "Crawler"),
    visualbanana=("P1/Banana/VisualBanana", "VisualBanana"),
    soccer=("P3/Soccer/Soccer", "Soccer"),
)
MAX_BYTES = 2**30  # of an archive, and of what it unpacks to
MAX_FILES = 10_000


def fetch(task: str, folder: str | os.PathLike[str] = ".") -> Path:
    """Put this system's build of a task into `folder`, unless it is there. Returns its program.

    The build arrives whole or not at all, and replaces nothing. Raises ValueError or OSError.
    """
    if task not in BUILDS:
        raise ValueError(f"There is no build called {task!r}; choose from {', '.join(BUILDS)}.")
    source, name = BUILDS[task]
    ending = system_ending()
    if task == "visualbanana":  # a camera needs graphics
        ending = ending.removesuffix("_NoVis")
    url = f"{ADDRESS}/{source}{ending}.zip"
    destination = user_path(folder).absolute() / f"{name}{ending}"
    with suppress(UnityEnvironmentException):
        return find_executable(destination)

    check_writable(destination.parent)
    check_writable(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    # Beside the destination, so that the last step is a rename on one disk.
    with tempfile.TemporaryDirectory(prefix=".fetch-", dir=destination.parent) as scratch:
        archive, unpacked = Path(scratch, "build.zip"), Path(scratch, "unpacked")
        download(url, archive)
        try:
            unpack(archive, unpacked)
            build, program = find_build(unpacked)
        except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{url} is not a usable Unity build: {error}.") from None
        program.chmod(0o755)
        move_in(build, destination, last=program)
    return destination / program.relative_to(build)


def system_ending() -> str:
    """How the name of this system's build ends."""
    system, processor = platform.system(), platform.machine().lower()
    if system == "Darwin":
        return ".app"  # Intel code, which Apple's own processors run through Rosetta
    if system == "Windows":
        return "_Windows_x86" if processor == "x86" else "_Windows_x86_64"
    if system == "Linux" and processor == "x86_64":
        return "_Linux" if os.environ.get("DISPLAY") else "_Linux_NoVis"
    raise ValueError(f"The course has no build for {system} on {processor}; use a simulator.")


class LimitedFile(io.BufferedWriter):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > MAX_BYTES:
            raise OSError(f"it is larger than {MAX_BYTES:,} bytes")
        return super().write(data)


def download(url: str, path: Path) -> None:
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)
    try:
        with LimitedFile(io.FileIO(path, "w")) as file:
            downloader(url, file, None)
    except OSError as error:
        raise OSError(f"The download of {url} failed: {error}.") from None


def unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as contents:
        members = contents.infolist()
        if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_FILES:,} files or {MAX_BYTES:,} bytes")
        for member in members:
            path = PureWindowsPath(member.filename)  # knows both kinds of slash, and drives
            if path.anchor or ".." in path.parts:
                raise ValueError(f"its path {member.filename!r} leads out of the folder")
        for member in members:
            extracted = Path(contents.extract(member, folder))
            if (member.external_attr >> 16) & 0o111:  # zipfile drops the execute bit
                extracted.chmod(0o755)


def find_build(unpacked: Path) -> tuple[Path, Path]:
    """The folder that holds a build, and the program in it."""
    for build in sorted(unpacked.glob("[!_.]*/")):  # not macOS's __MACOSX
        with suppress(UnityEnvironmentException):
            if (program := find_executable(build)).is_relative_to(build):
                return build, program
    raise ValueError("it holds no program for this system")


def move_in(build: Path, destination: Path, last: Path) -> None:
    """Move a build into place. In a folder that exists already, the program arrives last."""
    if not destination.exists():
        patiently(build.rename, destination)
        return
    entries = sorted(build.iterdir(), key=last.is_relative_to)
    for entry in entries:
        if (destination / entry.name).exists():
            raise FileExistsError(f"{destination / entry.name} is in the way; move or delete it.")
    with ExitStack() as undo:
        for entry in entries:
            undo.callback(patiently(entry.rename, destination / entry.name).rename, entry)
        undo.pop_all()
