"""Exporting, reporting, listing runs, and searching for settings."""

import io
import shutil
from contextlib import redirect_stdout

from measuring import timed

import drlnd


def in_python() -> None:
    for suffix in (".pt2", ".onnx"):
        drlnd.export("shipped:tennis", f"warm{suffix}")  # loads torch's exporter
        for name in ("reacher20", "banana-pixels"):
            with timed(f"Export as {suffix}", "Python", name):
                drlnd.export(f"shipped:{name}", f"{name}{suffix}")

    for episodes in (20, 200):
        run = drlnd.train_preset("banana", episodes=episodes, progress=False)
        with timed("Report", "Python", f"{episodes} episodes"), redirect_stdout(io.StringIO()):
            drlnd.report(run, f"report-{episodes}")

    for runs in (100, 1000):
        for number in range(runs):
            results = shutil.ignore_patterns("*.pt", "*.pth")
            shutil.copytree(run.folder, f"runs-{runs}/banana-{number}", ignore=results)
        with timed("List runs", "Python", f"{runs:,} runs of 200 episodes"):
            repr(drlnd.runs(folder=f"runs-{runs}"))


def tuning() -> None:
    for trials in (3, 30):
        with timed("Tune", "Python", f"{trials} trials of 2 episodes"):
            options = {"episodes": 2, "out": f"tuning-{trials}", "progress": False}
            drlnd.tune("banana", ["tau"], trials=trials, **options)
