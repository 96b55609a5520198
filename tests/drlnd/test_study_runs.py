"""Studies in real worker processes. Each of those imports torch, so the tests share few."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from logging.handlers import BufferingHandler

import psutil
import pytest

import drlnd
from drlnd.command_line import main
from drlnd.studies import running
from drlnd.studies.executors import Processes
from unityagents.guard import is_alive, kill_family

AGENT = """
import os, time
from contextlib import suppress
from pathlib import Path
import psutil
import ddpg_agent

HERE = Path(__file__).parent

class Agent(ddpg_agent.Agent):
    def step(self, *transition):
        if self.steps == 0:
            print("Noise on standard output")
            with (HERE / "begun").open("a") as file:
                print(self.random_seed, self.config.tau, os.getpid(), file=file)
        if self.steps == 250:  # in the second episode
            if self.config.tau == 0.5 and (HERE / "fault").exists():
                raise OSError(f"No luck with {HERE / 'fault'}")
            if self.random_seed == 2:
                with suppress(FileNotFoundError):
                    (HERE / "kill").unlink()
                    psutil.Process().kill()
            if self.random_seed == 99:
                (HERE / "hanging").touch()
                time.sleep(300)
        super().step(*transition)
"""
QUICK = {"episodes": 2, "hidden_sizes": "8,8", "batch_size": 16, "update_every": 50}
FIXED = QUICK | {"agent": "troubled_agent:Agent"}
VARY = {"tau": [0.05, 0.5], "lr_critic": [{0: 1e-2, 100: 1e-3}, 1e30]}


def run_study(out, **where):
    options = {"seeds": [1, 2], "one_at_a_time": True, "out": out}
    return drlnd.study("pendulum-ddpg", VARY, **options, **where, **FIXED)


def begun(home):
    """The seed, tau and process of each run that began since the last call."""
    lines = (home / "begun").read_text().splitlines()
    (home / "begun").unlink()
    return [tuple(line.split()) for line in lines]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def child(*words, home, **options):
    variables = os.environ | {"PYTHONPATH": str(home)}
    with subprocess.Popen([sys.executable, *words], env=variables, **options) as process:
        family = psutil.Process(process.pid)
        try:
            yield process
        finally:
            kill_family(family)


@contextmanager
def cluster(home, folder, workers):
    """A Dask scheduler's address, its process and those of its workers."""
    contact = folder / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def dask(*words):
            words = "-m", "dask", *words, *loopback, "--scheduler-file", contact
            return stack.enter_context(child(*words, home=home, cwd=folder))

        scheduler = dask("scheduler", "--port", "0")
        started = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        yield json.loads(contact.read_text())["address"], scheduler, started


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    (folder / "troubled_agent.py").write_text(AGENT)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def local(home, tmp_path_factory):
    """Two local workers, of which one is killed in the middle of a run."""
    (home / "kill").touch()
    (home / "fault").touch()
    study = run_study(tmp_path_factory.mktemp("local"), workers=2)
    return study, begun(home)


def test_a_killed_worker_loses_nothing_and_the_scores_are_those_of_train(local, tmp_path):
    study, runs = local
    processes = {int(process) for *_, process in runs}
    assert len(runs) == 4 * 2 + 1 and len(processes) <= 3
    assert not any(map(psutil.pid_exists, processes))
    alone = drlnd.train_preset("pendulum-ddpg", seed=2, out=tmp_path, progress=False, **QUICK)
    base, _, scheduled, _ = study.plan.variants
    assert study.runs(base)[1].scores == alone.scores != study.runs(scheduled)[1].scores


def test_failures_keep_their_cause_and_scores_and_the_rest_go_on(local):
    study, _ = local
    assert [(row.label, row.unsolved, row.failed) for row in study.rows] == [
        ("pendulum-ddpg", 2, 0),
        ("tau=0.5", 0, 2),
        ("lr_critic=0:0.01,100:0.001", 2, 0),
        ("lr_critic=1e+30", 0, 2),
    ]
    faulty, diverged = (study.runs(study.plan.variants[index])[0] for index in (1, 3))
    assert (faulty.cause, len(faulty.scores)) == ("OSError: No luck with .../fault", 1)
    assert diverged.status == "diverged" and diverged.cause.endswith("nan in episode 1")
    assert drlnd.load_study(study.folder).outcomes == study.outcomes


def test_dask_gives_the_same_numbers_though_a_worker_is_killed(local, home, tmp_path):
    distributed = pytest.importorskip("distributed")
    (home / "kill").touch()
    (home / "fault").touch()
    with cluster(home, tmp_path, workers=2) as (address, _, workers):
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        study = run_study(tmp_path / "study", scheduler=address)
        assert sorted(worker.poll() is None for worker in workers) == [False, True]
        search = {"trials": 2, "episodes": 1, "seeds": [0], "fresh_seeds": [5], "progress": False}
        tuning = drlnd.tune(
            "pendulum-ddpg", ["tau"], scheduler=address, out=tmp_path / "t", **search
        )
        assert [len(trial.scores) for trial in tuning.trials] == [1, 1]
        assert [len(run.scores) for run in tuning.rerun.outcomes.values()] == [1]
    assert len(begun(home)) > 4 * 2
    for name in ("scores.csv", "table.csv", "study.json"):
        assert (study.folder / name).read_bytes() == (local[0].folder / name).read_bytes()


def test_a_lost_scheduler_is_one_line_with_nothing_from_dask(home, tmp_path, monkeypatch, capsys):
    pytest.importorskip("distributed")
    logged, as_completed = BufferingHandler(100), running.as_completed
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [logged])
    monkeypatch.setattr("drlnd.studies.executors.CONNECT_SECONDS", 2)
    with cluster(home, tmp_path, workers=0) as (address, scheduler, _):

        def lose_the_scheduler(*arguments):
            kill_family(psutil.Process(scheduler.pid))
            return as_completed(*arguments)

        monkeypatch.setattr(running, "as_completed", lose_the_scheduler)
        assert (
            main(["study", "reacher20", "--scheduler", address, "--out", str(tmp_path / "a")]) == 1
        )
    assert capsys.readouterr().err.splitlines()[-1].startswith("drlnd: The scheduler was lost")
    assert not logged.buffer


def test_a_second_start_runs_only_what_is_new_or_may_be_mended(local, home, tmp_path, capfd):
    shutil.copytree(local[0].folder, tmp_path / "study")
    (home / "fault").unlink()
    fixed = [word for name, value in FIXED.items() for word in (f"--{name}", str(value))]
    line = (
        "study pendulum-ddpg --one-at-a-time --vary tau 5e-1 0.25 --seeds 1-2 --workers 1 --json "
        "--vary lr-critic 0:0.01,100:1e-3 1e30"
    )
    assert main([*line.split(), *fixed, "--out", str(tmp_path / "study")]) == 1
    assert [run[:2] for run in begun(home)] == [(s, tau) for s in "12" for tau in ("0.5", "0.25")]
    output = capfd.readouterr()
    assert [row["failed"] for row in json.loads(output.out)["table"]] == [0, 0, 0, 0, 2]
    assert "6 of 10 runs are already in" in output.err and "[10/10] tau=0.25, seed 2" in output.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl+C to a process group")
def test_ctrl_c_in_a_script_with_no_main_guard_keeps_what_finished(home, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, drlnd\n"
        # Only the workers need torch, until another agent is named and asked for its settings.
        "drlnd.study('pendulum-ddpg', seeds=[1], steps=5, workers=1, out='stock')\n"
        "had_torch = 'torch' in sys.modules\n"
        f"study = drlnd.study('pendulum-ddpg', seeds=[1, 99, 3], workers=1, **{FIXED})\n"
        "print(study.interrupted, had_torch)"
    )
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "start_new_session": True}
    with child("script.py", home=home, **options) as script:
        wait_for((home / "hanging").exists)
        family = psutil.Process(script.pid).children(recursive=True)
        os.killpg(script.pid, signal.SIGINT)
        assert script.communicate(timeout=60)[0].split()[-2:] == [b"True", b"False"]
        wait_for(lambda: not any(map(is_alive, family)))
    assert [seed for seed, *_ in begun(home)] == ["1", "99"]
    folder = tmp_path / "runs" / "pendulum-ddpg-study"
    (row,) = drlnd.load_study(folder).rows
    assert (row.unsolved, row.failed, row.waiting) == (1, 0, 2)
    assert len((folder / "scores.csv").read_text().splitlines()) == 1 + 2


def test_a_job_that_always_kills_its_worker_is_given_up_and_the_next_one_runs():
    with Processes(1, warm_up=int) as processes:
        deadly, harmless = processes.submit(os._exit, 1), processes.submit(abs, -3)
        assert "died 3 times" in str(deadly.exception())
        assert harmless.result() == 3
