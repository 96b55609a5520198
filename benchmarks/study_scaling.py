"""How much sooner several workers finish a study than one. Needs a quiet machine.

    python benchmarks/study_scaling.py
    python benchmarks/study_scaling.py --workers 8 --seeds 1000-1015

Each time is that of the whole command, from starting Python to the finished figure.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import drlnd


def timed(given: argparse.Namespace, workers: int, out: Path) -> float:
    command = [sys.executable, "-m", "drlnd", "study", given.preset, "--out", str(out)]
    command += ["--vary", "gamma", "0.9", "0.95", "--seeds", given.seeds]
    command += ["--episodes", given.episodes, "--workers", str(workers)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    training = sum(run.seconds for run in drlnd.load_study(out).outcomes.values()) / workers
    print(f"{workers} at a time: {seconds:.1f} s, of which a worker trained for {training:.1f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="reacher20")
    parser.add_argument("--episodes", default="100")
    parser.add_argument("--seeds", default="1000-1001")
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        one, several = Path(scratch, "one"), Path(scratch, "several")
        # First, so that compiling the simulator, if that is still to do, counts against it.
        together = timed(given, given.workers, several)
        print(f"{timed(given, 1, one) / together:.2f} times as fast")
        if (one / "scores.csv").read_bytes() != (several / "scores.csv").read_bytes():
            raise SystemExit("The scores differ.")
        print("The scores are identical.")


if __name__ == "__main__":
    main()
