"""How a preset learns over several seeds.

    python benchmarks/learning.py reacher20 --seeds 1000-1019 --evaluate 10
    python benchmarks/learning.py reacher1 --seeds 1000-1004 --episodes 200

Any other `--name value` changes the preset, as in `drlnd train`.
"""

import argparse
import logging
import math
import statistics
import tempfile
from pathlib import Path

import numpy as np

import drlnd
from drlnd.command_line.options import read_changes

EVALUATION_SEEDS = 10_000  # added to the run's seed, so that no run is scored on its own goals


def measure(given: argparse.Namespace, seed: int, changes: dict, out: Path) -> dict[str, float]:
    """One run's figures. What never happened is infinite, so that a median counts it."""
    run = drlnd.train_preset(given.preset, seed=seed, out=out, progress=False, **changes)
    scores = np.array(run.scores)
    reached = np.flatnonzero(scores >= (math.inf if run.target is None else run.target))
    figures = {
        "solved": run.solved_episode or math.inf,
        "first at target": reached[0] + 1 if len(reached) else math.inf,
        "episodes": len(scores),
        "last average": run.average,
        "updates": run.agent.updates,
        "seconds": run.seconds[-1],
    }
    if len(scores) >= 59:
        figures["worst 10 from 50"] = np.convolve(scores[49:], np.ones(10) / 10, "valid").min()
    if given.evaluate:
        env = given.evaluate_on or changes.get("env") or drlnd.find_preset(given.preset).env
        unseen = EVALUATION_SEEDS + seed
        evaluation = drlnd.evaluate(env, out, given.evaluate, seed=unseen)
        figures["evaluation"] = evaluation.mean
        if given.best:
            best = drlnd.evaluate(env, out / "best_actor.pth", given.evaluate, seed=unseen)
            gains = np.subtract(best.scores, evaluation.scores)
            figures["best's gain"] = gains.mean()
            figures["its standard error"] = gains.std(ddof=1) / math.sqrt(len(gains))
    return figures


def show(title: str, figures: dict[str, float]) -> None:
    cells = (
        f"{name} {round(value, 3):g}".replace("inf", "never") for name, value in figures.items()
    )
    print(f"{title}: {', '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("preset")
    parser.add_argument("--seeds", default="1000-1004", help="first-last")
    parser.add_argument("--evaluate", type=int, metavar="N", help="score each run over N episodes")
    parser.add_argument("--evaluate-on", metavar="ENV", help="default: the training environment")
    parser.add_argument("--best", action="store_true", help="also evaluate best_actor.pth")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the run folders here")
    given, words = parser.parse_known_args()
    logging.getLogger("unityagents").setLevel(logging.WARNING)

    first, _, last = given.seeds.partition("-")
    rows = []
    for seed in range(int(first), int(last or first) + 1):
        with tempfile.TemporaryDirectory() as scratch:
            out = (given.keep or Path(scratch)) / f"{given.preset}-{seed}"
            rows.append(measure(given, seed, read_changes(words), out))
        show(f"seed {seed}", rows[-1])
    names = [name for name in rows[0] if all(name in row for row in rows)]
    show("median", {name: statistics.median(row[name] for row in rows) for name in names})
    solved = [row["solved"] for row in rows]
    print(f"solved {np.isfinite(solved).sum()} of {len(rows)}, {solved.count(100)} at episode 100")


if __name__ == "__main__":
    main()
