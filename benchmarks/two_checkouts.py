"""A whole `drlnd train` in this checkout and in another, taking turns.

git worktree add ../before COMMIT
python benchmarks/two_checkouts.py ../before reacher20
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent


def seconds(checkout: Path, *words: object) -> float:
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, [checkout, checkout / "python"]))
    }
    command = [sys.executable, "-m", "drlnd", "train", *map(str, words)]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("other", type=Path)
    parser.add_argument("preset")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1000, 1005))
    given = parser.parse_args()
    times: dict[Path, list[float]] = {HERE: [], given.other.resolve(): []}
    for checkout in times:  # fills Numba's cache
        seconds(checkout, given.preset, "--steps", 1100)
    for seed in given.seeds:
        for checkout, taken in times.items():
            taken.append(seconds(checkout, given.preset, "--seed", seed))
        print(f"seed {seed}: " + ", ".join(f"{taken[-1]:.2f} s" for taken in times.values()))
    here, other = map(statistics.median, times.values())
    print(f"Medians: {here:.2f} s here and {other:.2f} s there, {here / other:.2f} times as long.")


if __name__ == "__main__":
    main()
