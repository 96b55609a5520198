"""Every command answers bad input with one line that names the cause, before any long work."""

import builtins
import errno
import io
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from drlnd.command_line import main
from drlnd.studies import executors
from drlnd.tasks import builds
from drlnd.training.episodes import Episodes
from unityagents import player
from unityagents.server import free_loopback_hosts

RUN = Path(__file__).parent / "fixtures" / "run-version-1"
REFUSALS = {
    # A missing file or name
    "train": "Give a preset",
    "train reacher": "no preset called reacher; did you mean",
    "train reacher20 --lr-actr 1": "lr_actr",
    "train reacher20 --settings x": "no setting called settings",
    "train reacher20 --progress no": "no setting called progress",
    "train reacher20 --reset-parameters size=2": "no reset parameter 'size'",
    "train reacher20 --env Missing.exe": "no Unity build at Missing.exe",
    "train reacher20 --start-from missing.pth": "no file at missing.pth",
    "train --config missing.json": "missing.json",
    "resume missing": "missing is not a run folder",
    "resume run --env ~missing": "no Unity build at ~missing",
    "evaluate missing.pth": "no file at missing.pth",
    "evaluate ~missing.pth": "missing.pth",
    "evaluate shipped:missing": "No trained agent is called missing",
    "watch missing.pth": "no file at missing.pth",
    "export missing.pth": "no file at missing.pth",
    "export run --out policy.txt": "must end in one of .onnx, .pt2",
    "export run --out read-only/policy.onnx": "Nothing can be saved in",
    "train reacher20 --view missing:VIEW": "missing:VIEW cannot be imported",
    "train missing:PRESET": "missing:PRESET cannot be imported",
    "plot run missing": "no run called 'missing'",
    "presets missing": "Unrecognized arguments: missing",
    "fetch walker": "no build called 'walker'",
    "study": "Give a preset",
    "study reacher20 --start-from missing.pth": "no file at missing.pth",
    # A wrong kind of file, or of task
    "train reacher20 --out notes.txt": "notes.txt is a file",
    "train reacher20 --out run": "run is not empty",
    "train reacher20 --env notes.txt": "notes.txt",
    "train reacher20 --env sim:Tennis": "view='reacher' is for 33 observations",
    "train reacher20 --agent os:system": "does not extend drlnd.BaseAgent",
    "train reacher20 --agent .x:A": "agent cannot be '.x:A'",
    "train reacher20 --self 1": "no setting called self",
    "train --config notes.txt": "notes.txt is not valid JSON",
    "train --config run/state.pt": "state.pt is not valid JSON",
    "resume notes.txt": "notes.txt is not a run folder",
    "resume damaged": "state.pt is not a checkpoint",
    "resume odd": "state.pt is not a run's state",
    "evaluate notes.txt": "notes.txt is not a checkpoint",
    "evaluate run/checkpoint_critic.pth": "it is a critic",
    "evaluate run/state.pt": "is the state for resuming",
    "evaluate run --env sim:Tennis": "This policy is for Reacher",
    "watch notes.txt": "notes.txt is not a checkpoint",
    "watch run --out notes.txt": "must end in one of .gif",
    "watch run --out notes.txt/arm.gif": "notes.txt is a file",
    "plot notes.txt": "no run called 'notes.txt'",
    "plot damaged": "scores.csv is not as drlnd wrote it",
    "plot odd": "summary.json is not as drlnd wrote it: target cannot be",
    "plot run --out notes.txt": "must end in one of .png",
    "plot run --out notes.txt/curve.png": "notes.txt is a file",
    "fetch banana --folder notes.txt": "notes.txt is a file",
    "study reacher20 --out notes.txt": "notes.txt is a file",
    "study reacher20 --out run": "run is not empty",
    "study reacher20 --vary view reacher tennis": "view='tennis' is for 24 observations",
    "study reacher20 --preset tennis": "no setting called preset",
    # A read-only folder
    "train reacher20 --out read-only/new": "Nothing can be saved in",
    "resume read-only --episodes 3": "Nothing can be saved in",
    "watch run --out read-only/arm.gif": "Nothing can be saved in",
    "plot run --out read-only/curve.png": "Nothing can be saved in",
    "fetch banana --folder read-only": "Nothing can be saved in",
    "study reacher20 --out read-only/new": "Nothing can be saved in",
    # Nonsense numbers
    "train reacher20 --lr-actor -1e-3": "lr_actor cannot be",
    "train reacher20 --lr-actor": "lr_actor",
    "train reacher20 --gamma nan": "gamma cannot be",
    "train reacher20 --episodes 0": "episodes cannot be",
    "train reacher20 --buffer-size 1e11": "buffer_size",
    "resume run --episodes -1": "episodes cannot be -1",
    "resume run --score inf": "score cannot be inf",
    "evaluate run --episodes -3": "episodes cannot be -3",
    "evaluate run --episodes many": "--episodes",
    "evaluate run --env sim:Reacher0": "1 to 100,000 copies",
    "watch run --seed -1": "seed cannot be -1",
    "watch run --reset-parameters goal_size=nan": "reset_parameters cannot be",
    "study reacher20 --seeds 5-2": "Seeds are written as",
    "study reacher20 --seeds 0-99999999999999999999": "limited to 10,000 runs",
    "study reacher20 --workers 0": "workers must be from 1",
    "study reacher20 --vary tau 0.1 7": "tau cannot be",
    "study reacher20 --vary buffer_size 1e4 1e11": "buffer_size",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory with a text file and some runs, of which one is sound."""
    home = tmp_path / "Zoë's école"
    for name in ("run", "damaged", "odd", "read-only"):
        shutil.copytree(RUN, home / name)
    for name in ("notes.txt", "damaged/state.pt", "damaged/scores.csv"):
        (home / name).write_bytes(b"My notes\non Reacher\n")
    shutil.copy(RUN / "best_actor.pth", home / "odd" / "state.pt")
    (home / "odd" / "summary.json").write_bytes(b'{"target": "high"}')
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    make_read_only(home / "read-only", monkeypatch)
    # A worker process would spend seconds on importing torch.
    monkeypatch.setattr(executors, "Processes", lambda count, warm_up: ThreadPoolExecutor(1))
    return home


def make_read_only(folder, monkeypatch):
    """chmod would not do: root ignores it, and so do folders on Windows."""

    def deny(module, name, writes):
        usual = getattr(module, name)

        def refusing(path, *arguments, **options):
            inside = isinstance(path, str | Path) and folder in Path(path).absolute().parents
            if inside and writes(*arguments, **options):
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return usual(path, *arguments, **options)

        monkeypatch.setattr(module, name, refusing)

    for module in (io, builtins):
        deny(module, "open", lambda mode="r", *_, **__: "r" not in mode)
    deny(os, "open", lambda flags, *_, **__: flags & os.O_CREAT)
    deny(os, "mkdir", lambda *_, **__: True)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.name != ".lock")
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("line", REFUSALS)
def test_a_command_refuses_at_once_and_changes_nothing(line, home, monkeypatch, capsys):
    for owner, name in ((Episodes, "step"), (builds, "download")):
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail("The long work began."))
    monkeypatch.setattr(builds, "system_ending", lambda: "_Linux")  # not every system has a build
    before = contents(home)
    assert main(line.split()) == 1
    output = capsys.readouterr()
    (answer,) = output.err.splitlines()
    assert REFUSALS[line] in answer and output.out == ""
    assert contents(home) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required: simulator"),
        ("Walker --port {port}", "no simulator called 'Walker'"),
        ("Reacher0 --port {port}", "1 to 100,000 copies"),
        ("Tennis --port many", "--port: invalid int"),
        ("Tennis --port 70000", "--port must be from 1 to 65535"),
        ("Tennis --port {port}", "No UnityEnvironment answers on port"),
    ],
)
def test_the_player_refuses_in_one_line(line, cause, capsys):
    port, hosts = free_loopback_hosts(0)
    another_service = grpc.server(ThreadPoolExecutor(1))
    for host in hosts:
        another_service.add_insecure_port(f"{host}:{port}")
    another_service.start()
    with pytest.raises(SystemExit) as ending:
        player.main(line.format(port=port).split())
    another_service.stop(grace=1).wait()
    (answer,) = ending.value.code.splitlines()  # Python prints it, and exits with status 1
    assert cause in answer and capsys.readouterr() == ("", "")


def test_paths_with_spaces_and_accents_work_through_a_pipe_that_cannot_spell_them(
    home, monkeypatch
):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp437", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    folder, figure = "mes essais/São 学", "mes courbes/学.svg"
    assert main(["train", "reacher1", "--steps", "5", "--out", folder]) == 0
    assert main(["resume", folder, "--steps", "10"]) == 0
    assert main(["evaluate", folder, "--episodes", "1"]) == 0
    assert main(["plot", "run", "--out", figure]) == 0
    assert rb"S\xe3o \u5b66" in pipe.buffer.getvalue()
    assert (home / figure).read_bytes().startswith(b"<?xml")
