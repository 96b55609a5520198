import subprocess
import sys
from pathlib import Path

import pytest

from unityagents import UnityEnvironment, UnityEnvironmentException
from unityagents.executable import find_executable, task_named_in
from unityagents.launcher import write_script

PROGRAMS = {
    "Linux": "Reacher.x86_64",
    "Windows": "Reacher.exe",
    "Darwin": "Reacher.app/Contents/MacOS/Reacher",
}


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.fixture(params=PROGRAMS)
def system(request, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: request.param)
    return request.param


def test_every_spelling_finds_this_systems_build(system, tmp_path, monkeypatch):
    folder = tmp_path / "my.apps" / "p[2]"
    for other in [*PROGRAMS.values(), "Reacher.x86", "UnityCrashHandler64.exe"]:
        touch(folder / other)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    spellings = [
        *(f"my.apps/p[2]/Reacher{end}" for end in ("", ".exe", ".app", ".app.app", ".x86_64")),
        " my.apps\\p[2]\\Reacher.exe\n",
        "~/my.apps/p[2]/Reacher",
        "my.apps/p[2]/",
        folder,
        folder / PROGRAMS[system],
    ]
    assert {find_executable(name) for name in spellings} == {folder / PROGRAMS[system]}


def test_a_renamed_bundle_and_a_32_bit_build_are_found(tmp_path, monkeypatch):
    bundled = touch(tmp_path / "Reacher20.app/Contents/MacOS/Reacher")
    touch(bundled.with_name(".DS_Store"))
    old = touch(tmp_path / "Reacher20.x86")
    for system, program in {"Darwin": bundled, "Linux": old}.items():
        monkeypatch.setattr("platform.system", lambda system=system: system)
        assert find_executable("Reacher20") == program


def test_a_missing_build_lists_the_paths_and_both_ways_to_get_going(system, tmp_path):
    with pytest.raises(UnityEnvironmentException) as error:
        UnityEnvironment("Reacher_Linux/Reacher.x86_64")
    tried = tmp_path / "Reacher_Linux" / Path(PROGRAMS[system]).parts[0]
    for words in (str(tried), "drlnd fetch", "sim:Reacher20", "UNITYAGENTS_SIMULATOR"):
        assert words in str(error.value)


def test_another_systems_build_is_called_that(system, tmp_path):
    foreign = touch(tmp_path / PROGRAMS["Linux" if system == "Windows" else "Windows"])
    with pytest.raises(UnityEnvironmentException, match="for another operating system"):
        find_executable(foreign)


def test_a_folder_with_two_builds_is_not_guessed_at(system, tmp_path):
    touch(tmp_path / PROGRAMS[system])
    touch(tmp_path / PROGRAMS[system].replace("Reacher", "Tennis"))
    with pytest.raises(UnityEnvironmentException, match=r"several builds.*Reacher.*Tennis"):
        find_executable(tmp_path)


def test_a_launcher_is_found_on_every_system(system, tmp_path):
    launcher = write_script(["my python", "100%"], tmp_path, "Reacher20")
    quoted = '"my python" "100%%" %*' if system == "Windows" else "'my python' 100% \"$@\""
    assert quoted in find_executable(launcher).read_text()


def test_the_courses_pip_install_line_installs_nothing(root):
    pytest.importorskip("pip")
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", "./python"]
    result = subprocess.run(command, cwd=root, capture_output=True, timeout=60)
    assert b"is not installable" in result.stderr


@pytest.mark.parametrize(
    ("file_name", "task"),
    [
        ("VisualBanana_Linux/Banana.x86_64", "visualbanana"),
        (r"C:\p1\VisualBanana_Windows_x86_64\Banana.exe", "visualbanana"),
        ("VisualBanana.app/Contents/MacOS/Banana", "visualbanana"),
        ("VisualBanana/Banana_Linux/Banana.x86_64", "banana"),
        ("banana/VisualBanana.app/", "visualbanana"),
        ("Banana.app", "banana"),
    ],
)
def test_the_two_bananas_are_told_apart_by_their_folder(file_name, task):
    assert task_named_in(file_name) == task
