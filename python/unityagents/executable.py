"""From whatever the user calls a build to the file that this system can run."""

import os
import platform
import re
from pathlib import Path

from unityagents.exception import UnityEnvironmentException

SUFFIXES = frozendict({"Windows": (".exe",), "Darwin": (".app",), "Linux": (".x86_64", ".x86")})
ANY_SUFFIX = re.compile(r"(?<=.)(\.exe|\.app|\.x86_64|\.x86)+$", re.IGNORECASE)
SIMULATORS = frozendict(
    reacher="Reacher20",
    banana="Banana",
    tennis="Tennis",
    crawler="Crawler",
    visualbanana="VisualBanana",
    soccer="Soccer",
)
TASK = re.compile("|".join(SIMULATORS))


def task_named_in(file_name: str) -> str | None:
    """The course's task that a build's own name, or else its folder's, says that it is."""
    parts = re.split(r"[/\\]+", file_name.lower().partition(".app/contents/")[0].rstrip("/\\"))
    tasks = [found[0] for part in parts[:-3:-1] if (found := TASK.search(part))]
    if tasks == ["banana", "visualbanana"]:  # whose program is called just Banana
        return "visualbanana"
    return tasks[0] if tasks else None


def getting_going(file_name: str) -> str:
    task = task_named_in(file_name)
    name, all_others = SIMULATORS[task or "reacher"], ", ".join(list(SIMULATORS.values())[1:])
    others = {"reacher": " (or Reacher1)", None: f" (or Reacher1, {all_others})"}.get(task, "")
    return (
        f"either download Unity's build with `drlnd fetch {name.lower()}` and pass the path that "
        f'it prints, or use a built-in simulator: file_name="sim:{name}"{others}, or '
        f"UNITYAGENTS_SIMULATOR={name} to leave the code as it is."
    )


def find_executable(file_name: str | os.PathLike[str]) -> Path:
    """The absolute path of a build, named with any system's suffix, with none, or by its folder."""
    spelling = os.fspath(file_name).strip().replace("\\", "/")
    given = Path(os.path.expanduser(spelling)).absolute()  # noqa: PTH111 (Path's raises for ~typo)
    stem = ANY_SUFFIX.sub("", given.name)
    suffixes = SUFFIXES.get(platform.system(), SUFFIXES["Linux"])
    tried = [given.parent / f"{stem}{suffix}" for suffix in suffixes]
    foreign = stem != given.name and given.suffix.lower() not in suffixes
    if not foreign:
        # A name with no build suffix may be a script or a folder, but a build beside it wins.
        tried.insert(0 if stem != given.name else len(tried), given)
    for path in tried:
        if program := program_in(path, stem):
            return program

    if given.is_dir() and not foreign:
        tried += [given / f"*{suffix}" for suffix in suffixes]
        for suffix in suffixes:
            builds = sorted(set(given.glob(f"*{suffix}")) - set(given.glob("UnityCrashHandler*")))
            if len(builds) > 1:
                names = ", ".join(build.name for build in builds)
                raise UnityEnvironmentException(
                    f"{given} holds several builds; choose from {names}."
                )
            if builds and (program := program_in(builds[0], builds[0].stem)):
                return program

    cause = f"There is no Unity build at {file_name}"
    if foreign and given.exists():
        cause = f"{file_name} is a build for another operating system"
    listing = ", ".join(map(str, dict.fromkeys(tried)))
    raise UnityEnvironmentException(f"{cause} (tried {listing}); {getting_going(spelling)}")


def program_in(path: Path, name: str) -> Path | None:
    """The file itself or, in a macOS bundle, the program that it holds."""
    inside = path / "Contents" / "MacOS"
    candidates = [path, inside / name, *sorted(inside.glob("[!.]*"))]
    return next((candidate for candidate in candidates if candidate.is_file()), None)
