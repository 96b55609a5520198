"""Times every feature through each interface that users call, small and ten times larger.

    python benchmarks/features              # everything
    python benchmarks/features step plot    # the cases whose names begin with these words

Each case runs in a fresh process or notebook kernel, and prints rows of a Markdown table. Peak
memory is that process's so far. Start-up counts only in rows that say "whole process"; these come
after the others, which fill Numba's cache, so in a new checkout do not select them first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measuring import HEADING, Row, take_rows


class Case(NamedTuple):
    name: str
    code: str
    whole: tuple[str, str, str] | None = None  # feature, interface and size of the process's row
    needs: str | None = None  # the case that makes its files
    cold: bool = False  # Numba's cache starts empty
    notebook: bool = False
    shows: tuple[str, ...] = ()  # words that the user must get to see


def call(name: str, function: str, **options: object) -> Case:
    return Case(name, f"import {function.partition('.')[0]}; {function}", **options)


def command(name: str, words: str, size: str = "", around: str = "", **options: object) -> Case:
    """What the `drlnd` script does. `around` is a context to do it in."""
    code = f"status = main({words.split()})"
    code = f"import training\nwith {around}: {code}" if around else code
    code = f"from drlnd.command_line import main\n{code}\nraise SystemExit(status)"
    return Case(name, code, (f"`drlnd {words}`", "command line", size), **options)


def importing(module: str) -> Case:
    return Case(f"import-{module}", f"import {module}", (f"`import {module}`", "Python", ""))


def first_step(simulator: str, cold: bool) -> Case:
    cache = "cold" if cold else "warm"
    code = f"import unityagents as u; e = u.UnityEnvironment('sim:{simulator}')"
    row = f"First step of {simulator}", "course loop", f"{cache} Numba cache"
    return Case(f"{cache}-{simulator.lower()}", f"{code}; e.reset(); e.step()", row, cold=cold)


PROGRESS = ("steps/s", " left")
CASES = [
    call("step", "stepping.in_process()"),
    call("step-soccer", "stepping.soccer()"),
    call("step-wire", "stepping.over_the_wire()"),
    call("replay", "training.replay()"),
    call("run", "training.run(episodes=5, arms=20, buffer=100_000)"),
    call("run-arms", "training.run(episodes=5, arms=200, buffer=100_000)"),
    call("run-episodes", "training.run(episodes=50, arms=20, buffer=100_000, resume=True)"),
    call("run-buffer", "training.run(episodes=50, arms=20, buffer=1_000_000, resume=True)"),
    call("run-by-hand", "training.by_hand()"),
    call("play", "playing.in_python()"),
    call("plot", "plotting.in_python()"),
    call("hand-in", "handing_in.in_python()"),
    call("tune", "handing_in.tuning()"),
    *map(importing, ("unityagents", "drlnd", "ddpg_agent")),
    command("cli-help", "--help"),
    command(
        "cli-train",
        "train reacher20 --out solved",
        "until solved",
        around="training.terminal(), training.progress_cost('terminal')",
        shows=PROGRESS,
    ),
    command("cli-resume", "resume solved --episodes 101", "one more episode", needs="cli-train"),
    command("cli-evaluate", "evaluate shipped:reacher20 --episodes 10", "20 arms"),
    command("cli-foreign", "evaluate foreign-256.pth --episodes 1", "not ours", needs="play"),
    command("cli-watch", "watch shipped:reacher20", "GIF"),
    command("cli-plot", "plot study-3000", "3,000 runs", needs="plot"),
    command("cli-export", "export shipped:reacher20", "ONNX"),
    command("cli-report", "report solved", "100 episodes", needs="cli-train"),
    command("cli-runs", "runs --folder runs-1000", "1,000 runs", needs="hand-in"),
    first_step("Reacher20", cold=False),
    *(
        first_step(it, cold=True)
        for it in ("Tennis", "Banana", "Crawler", "VisualBanana", "Soccer")
    ),
    command("warm-train", "train reacher20 --episodes 1", "warm Numba cache"),
    command("cold-train", "train reacher20 --episodes 1", "cold Numba cache", cold=True),
    call("notebook", "notebook_cells.run()", notebook=True, shows=PROGRESS),
]


def select(words: list[str]) -> list[Case]:
    names = [case.name for case in CASES]
    for word in words:
        if not any(name.startswith(word) for name in names):
            sys.exit(f"No case begins with {word!r}; choose from {', '.join(names)}.")
    chosen = [case for case in CASES if case.name.startswith(tuple(words) or "")]
    needed = {case.needs for case in chosen}
    return [case for case in CASES if case in chosen or case.name in needed]


def in_process(code: str, folder: Path, variables: dict[str, str]) -> tuple[bool, str]:
    """Whether the code succeeded, and what it showed."""
    words = [sys.executable, "-c", code]
    done = subprocess.run(words, cwd=folder, env=variables, capture_output=True)
    return done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")


def in_notebook(code: str, folder: Path, variables: dict[str, str]) -> tuple[bool, str]:
    from jupyter_client.manager import run_kernel

    shown: list[str] = []

    def receive(message: dict) -> None:
        content = message["content"]
        shown.extend([content.get("data", {}).get("text/plain", ""), *content.get("traceback", ())])

    with run_kernel(cwd=str(folder), env=variables, stderr=subprocess.DEVNULL) as kernel:
        reply = kernel.execute_interactive(code, output_hook=receive)
    return reply["content"]["status"] == "ok", "\n".join(shown)


def measure(case: Case, folder: Path) -> list[Row]:
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)}
    if case.cold:
        variables["NUMBA_CACHE_DIR"] = str(folder / case.name)
    code = case.code
    if case.whole:
        code = f"import measuring; measuring.report_at_exit{case.whole}\n{code}"
    start = time.perf_counter()
    succeeded, shown = (in_notebook if case.notebook else in_process)(code, folder, variables)
    seconds, rows = time.perf_counter() - start, take_rows(folder)
    if not succeeded:
        raise RuntimeError(f"{case.name} failed:\n{shown[-3000:]}")
    if missing := [word for word in case.shows if word not in shown]:
        raise RuntimeError(f"{case.name} never showed {missing}.")
    if case.whole:
        rows[-1] = rows[-1]._replace(seconds=seconds)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help=", ".join(case.name for case in CASES))
    cases, start, failures = select(parser.parse_args().cases), time.perf_counter(), []
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            try:
                print(*measure(case, Path(folder)), sep="\n", flush=True)
            except RuntimeError as error:
                failures.append(str(error))
    print(f"\nAll of this took {time.perf_counter() - start:.0f} s.")
    sys.exit("\n\n".join(failures) or None)


if __name__ == "__main__":
    main()
