"""Whole training runs against the clock: drlnd, Stable-Baselines3 and SBX.

    python3.14 -m venv PEERS
    PEERS/bin/pip install -r benchmarks/peers/requirements.txt
    python benchmarks/speed.py PEERS/bin/python
    python benchmarks/speed.py PEERS/bin/python --races tennis --seeds 1000 --json speed.json

Each run is a process of its own, with warm caches, and they take turns seed by seed. The peers
get our simulator, view, scoring rule and settings; `peers/` shows how. Only ours saves its run.
Each result goes to standard error as it comes, and a Markdown table to standard output.
"""

import argparse
import json
import logging
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import drlnd
import unitysim
from drlnd.tasks.task import WINDOW, Task

Result = dict[str, Any]


class Race(NamedTuple):
    seeds: int = 3
    window: int = WINDOW  # it ends when this many episodes average the target
    steps: int | None = None  # or else after these
    preset: str | None = None  # if that is not the race's name
    changes: frozendict = frozendict()


def as_a_student_types(seed: int) -> Race:
    """The course's usual solution, with settings drawn from those that its reports have."""
    random = np.random.default_rng(seed)
    preset, steps, periods = (
        ("reacher20-course", 3003, (1, 2, 4)),
        ("banana-course", 15_000, (2, 4, 8)),
    )[seed % 2]
    usual = {
        "hidden_sizes": ("64,64", "128,64", "128,128", "256,128", "400,300"),
        "batch_size": (32, 64, 128, 256, 512),
        "update_every": periods,
    }
    changes = frozendict({name: random.choice(values).item() for name, values in usual.items()})
    return Race(1, steps=steps, preset=preset, changes=changes)


RACES = {
    "reacher20": Race(seeds=5),
    "reacher20-raw": Race(window=1),
    "reacher1": Race(),
    "reacher20-ppo": Race(),
    "tennis": Race(),
    "banana": Race(),
    "reacher20-course": Race(1, steps=5005),
    "banana-course": Race(1, steps=30_000),
    **{f"random-{number}": as_a_student_types(1000 + number) for number in range(1, 6)},
}
OURS, PEERS = "drlnd", {"Stable-Baselines3": "sb3", "SBX": "sbx"}
FIRST_SEED = 1000
EVALUATION_SEEDS = 10_000  # added to the run's seed, so that no run is scored on its own goals
EVALUATION_EPISODES = {"Reacher": 2, "Tennis": 1, "Banana": 10}  # on each court
WARM_UP_STEPS = 1100  # past the first update and the first time limit
HERE = Path(__file__).resolve().parent
CACHES = HERE / "peers" / "__pycache__"


def launch(command: list[str], **variables: str) -> tuple[Result, float, float]:
    """The JSON that a program prints, its seconds from start to exit, and its peak megabytes."""
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}  # a cache, too
    peak, ended = 0, threading.Event()

    def watch_memory() -> None:
        nonlocal peak
        with suppress(psutil.Error):
            ended.wait(0.5)  # on Windows, a venv's Python first starts the real one
            family = [process, *process.children()]
            while not ended.wait(0.02):
                peak = max(peak, sum(member.memory_info().rss for member in family))

    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(command, env=environment, **pipes) as process:
        threading.Thread(target=watch_memory, daemon=True).start()
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
        ended.set()
    if process.returncode:
        sys.exit(errors.decode(errors="replace"))
    return json.loads(output.splitlines()[-1]), seconds, peak / 1e6


def figures(run: Result, total: float, megabytes: float, target: float) -> Result:
    """What is not the training loop counts as start-up, and the rest of the loop as acting."""
    start_up = total - run["training"]
    episodes = zip(run["scores"], run["seconds"], strict=True)
    reached = (start_up + seconds for score, seconds in episodes if score >= target)
    return run | {
        "total": total,
        "start-up": start_up,
        "acting": run["training"] - run["simulation"] - run["learning"],
        "first at target": next(reached, None),
        "episodes": len(run["scores"]),
        "megabytes": megabytes,
    }


class Track:
    """One preset, as each contestant runs it."""

    def __init__(self, name: str, peers_python: str) -> None:
        self.race = race = RACES[name]
        self.preset, self.python, self.window = race.preset or name, peers_python, race.window
        self.recipe = recipe = drlnd.find_preset(self.preset).with_changes(**race.changes)
        self.config = recipe.agent_type()(**drlnd.sizes(recipe.env), config=recipe.config()).config
        self.simulator = str(recipe.env).removeprefix("sim:")
        simulator = unitysim.make(self.simulator)
        self.task: Task = drlnd.TASKS[type(simulator).__name__]
        self.courts = 1 if self.task.pooled else simulator.copies

    def warm_up(self) -> None:
        steps = WARM_UP_STEPS + getattr(self.config, "learning_starts", 0)
        with tempfile.TemporaryDirectory() as folder:
            self.train(folder, "--steps", steps)
        for name in PEERS:
            self.peer(name, 0, math.inf, steps=steps, evaluation_episodes=0)

    def train(self, folder: str, *options: Any) -> tuple[Result, float, float]:
        words = ["train", self.preset, "--out", folder, "--json", *options]
        words += [f"--{name}={value}" for name, value in self.race.changes.items()]
        return launch([sys.executable, "-m", "drlnd", *map(str, words)])

    def ours(self, seed: int) -> Result:
        goal = ["--episodes", self.first_at_target(seed)] if self.window == 1 else []
        steps = ["--steps", self.race.steps] if self.race.steps else []
        with tempfile.TemporaryDirectory() as folder:
            summary, total, megabytes = self.train(folder, "--seed", seed, *goal, *steps)
            run = drlnd.load_run(folder)
            episodes = self.courts * EVALUATION_EPISODES[self.task.name]
            played = drlnd.evaluate(self.recipe.env, folder, episodes, seed=EVALUATION_SEEDS + seed)
        solved = run.scores[-1] >= run.target if goal else run.solved_episode is not None
        result = {
            "finished": solved or bool(steps),
            "scores": run.scores,
            "seconds": run.seconds,
            "steps": summary["steps"],
            "updates": summary["updates"],
            "training": summary["seconds"],
            "simulation": summary["seconds_in"]["environment"],
            "learning": summary["seconds_in"]["learning"],
            "evaluation": played.mean,
            "simulator's share": summary["steps"] * self.seconds_per_step() / total,
        }
        return figures(result, total, megabytes, self.task.target)

    def first_at_target(self, seed: int) -> int:
        """`drlnd train` cannot stop there by itself. An untimed run of the same seed tells when."""
        with tempfile.TemporaryDirectory() as folder:
            run = drlnd.train_preset(self.preset, seed=seed, out=folder, progress=False, episodes=1)
            while run.scores[-1] < run.target and len(run.scores) < self.task.max_episodes:
                run = drlnd.resume(folder, episodes=len(run.scores) + 1, progress=False)
        return len(run.scores)

    def seconds_per_step(self, steps: int = 3000) -> float:
        """Of `Simulator.step` alone, under random actions."""
        simulator, random = unitysim.make(self.simulator), np.random.default_rng(0)
        brain, shape = simulator.brain, (steps, simulator.agents)
        if brain.discrete:
            actions = random.integers(brain.action_size, size=(*shape, 1)).astype(np.float32)
        else:
            actions = random.uniform(-1, 1, (*shape, brain.action_size)).astype(np.float32)
        simulator.reset()
        simulator.step(actions[0])
        start = time.perf_counter()
        for action in actions:
            simulator.step(action)
        return (time.perf_counter() - start) / steps

    def peer(self, name: str, seed: int, limit: float, **changes: Any) -> Result:
        job = {
            "library": PEERS[name],
            "algorithm": self.recipe.agent.partition("_")[0],
            "settings": self.config.model_dump(mode="json"),
            "simulator": self.simulator,
            "seed": seed,
            "window": self.window,
            "steps": self.race.steps or 10**9,
            "deadline": time.time() + limit,
            "evaluation_episodes": EVALUATION_EPISODES[self.task.name],
            "evaluation_seed": EVALUATION_SEEDS + seed,
        }
        run, seconds, megabytes = launch(
            [self.python, "-m", "peers", json.dumps(job | changes)],
            PYTHONPATH=os.pathsep.join([str(HERE), str(HERE.parent / "python")]),
            NUMBA_CACHE_DIR=str(CACHES / "numba"),
            JAX_COMPILATION_CACHE_DIR=str(CACHES / "jax"),
        )
        run["finished"] |= run["steps"] >= (self.race.steps or math.inf)
        return figures(run, seconds - run.pop("untimed"), megabytes, self.task.target)


class Time(NamedTuple):
    """Seconds, known to lie between two bounds. A run that was stopped has no upper one."""

    least: float
    most: float

    @classmethod
    def median(cls, runs: list[Result], name: str) -> Time:
        """Where a run has no such time, it would have been more than the run's total."""
        times = [run[name] if name != "total" or run["finished"] else None for run in runs]
        least = [seconds or run["total"] for seconds, run in zip(times, runs, strict=True)]
        most = [seconds or math.inf for seconds in times]
        return cls(statistics.median(least), statistics.median(most))

    def __str__(self) -> str:
        return f"{'over ' * (self.most > self.least)}{self.least:.1f} s"


def cells(runs: list[Result]) -> dict[str, str]:
    def median(name: str) -> float:
        return statistics.median(run[name] for run in runs)

    parts = ("start-up", "simulation", "acting", "learning")
    return {
        "Finished": f"{sum(run['finished'] for run in runs)} of {len(runs)}",
        "Total": str(Time.median(runs, "total")),
        **{part.capitalize(): f"{median(part):.1f} s" for part in parts},
        "First at target": str(Time.median(runs, "first at target")),
        "Updates": f"{median('updates'):,.0f}",
        "Episodes": f"{median('episodes'):,.0f}",
        "Peak memory": f"{median('megabytes'):,.0f} MB",
        "Evaluation": f"{median('evaluation'):.2f}",
        "Does without": ", ".join(f"`{name}`" for name in runs[0].get("unread", ())) or "-",
    }


def lead(runs: dict[str, list[Result]]) -> str:
    """The fastest peer's median time over ours."""
    ours, peers = Time.median(runs[OURS], "total"), [Time.median(runs[n], "total") for n in PEERS]
    least, most = (min(bounds) for bounds in zip(*peers, strict=True))
    if ours.most > ours.least:
        return "none: ours did not finish"
    return f"{'over ' * (most > least)}{least / ours.least:.2f}"


def markdown(rows: list[dict[str, str]]) -> str:
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def ending(race: Race) -> str:
    if race.steps:
        return " ".join(
            [f"after {race.steps:,} steps", *(f"{k}={v}" for k, v in race.changes.items())]
        )
    return "first episode at target" if race.window == 1 else "solved"


def report(results: dict[str, dict[str, list[Result]]]) -> str:
    details, outcomes = [], []
    for race, runs in results.items():
        details += [{"Race": f"`{race}`", "Library": name} | cells(runs[name]) for name in runs]
        share = statistics.median(run["simulator's share"] for run in runs[OURS])
        outcomes.append(
            {
                "Race": f"`{race}`",
                "Ends": ending(RACES[race]),
                "View": drlnd.find_preset(RACES[race].preset or race).settings.get("view")
                or "none",
                "Seeds": ", ".join(str(run["seed"]) for run in runs[OURS]),
                "Times as fast as the fastest peer": lead(runs),
                "Simulator's share of our run": f"{share:.1%}",
            }
        )
    return (
        f"{markdown(outcomes)}\n{markdown(details)}\nEach figure is a median over the seeds. "
        '"Over" marks a lower bound: a run that did not finish counts as far as it got.'
    )


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("peers", help="a Python that has benchmarks/peers/requirements.txt")
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES), metavar="RACE")
    parser.add_argument("--seeds", nargs="+", type=int, help="default: each race's own, from 1000")
    parser.add_argument(
        "--patience",
        type=float,
        default=10,
        help="stop a peer after this many times our time on the same seed (default: 10)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every run's figures here")
    given = parser.parse_args()
    if not Path(given.peers).is_file():
        parser.error(f"There is no Python at {given.peers}.")
    logging.getLogger("unityagents").setLevel(logging.WARNING)

    results: dict[str, dict[str, list[Result]]] = {}
    tracks = {preset: Track(preset, given.peers) for preset in given.races}
    for preset, track in tracks.items():
        race = RACES[preset]
        track.warm_up()
        runs = results[preset] = {name: [] for name in (OURS, *PEERS)}
        for seed in given.seeds or range(FIRST_SEED, FIRST_SEED + race.seeds):
            for name in runs:
                if name == OURS:
                    result = track.ours(seed)
                    limit = given.patience * result["total"]
                else:
                    result = track.peer(name, seed, limit)
                runs[name].append({"seed": seed} | result)
                shown = (f"{title.lower()} {cell}" for title, cell in cells([result]).items())
                tell(f"{preset}, seed {seed}, {name}: {', '.join(shown)}")
                if given.json:
                    given.json.write_text(json.dumps(results), encoding="utf-8")
        tell(f"{preset}: times as fast as the fastest peer: {lead(runs)}")
    print(report(results))


if __name__ == "__main__":
    main()
