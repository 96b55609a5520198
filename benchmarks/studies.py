"""The parameter studies in notebooks/studies, which this writes. About four core-hours in all.

    python benchmarks/studies.py [NAME ...] [--workers N] [--out DIR]

Runs that a folder already holds are skipped, so give another --out to run them again.
"""

import argparse
from pathlib import Path

import drlnd

SEEDS = (1000, 1001, 1002)
BANANA = {"max_episodes": 700}  # each run stops when it is solved

# Each study's preset, what it varies (one setting at a time), and what it fixes.
STUDIES = {
    "vanilla": ("banana-course", {"epsilon_start": [0.5], "epsilon_end": [0.5]}, BANANA),
    # The author's "tau" is how often the agent learns, and so how often its target moves.
    "double": (
        "banana-double",
        {"update_every": [4, 16, 32]},
        {"episodes": 490, "hidden_sizes": (80, 80)},
    ),
    "dueling": ("banana-dueling", {"stream_size": [None, 32]}, BANANA),
    "prioritised": (
        "banana-prioritised",
        {"priority_beta": [{0: start, 180_000: 1} for start in (0.1, 0.5, 0.8)]},
        BANANA,
    ),
    "noisy": ("banana-noisy", {"noisy_sigma": [0.0017, 0.017, 0.17]}, BANANA),
    "ddpg": (
        "reacher20-course",
        {
            "lr_actor": [1e-5, 1e-3],
            "lr_critic": [1e-5, 1e-3],
            "tau": [1e-4, 1e-2],
            "gamma": [0.9, 0.999],
        },
        {"episodes": 40},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(STUDIES))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/studies"))
    given = parser.parse_args()
    for name in given.names or STUDIES:
        preset, varied, fixed = STUDIES[name]
        where = {"out": given.out / name, "workers": given.workers}
        how = {"one_at_a_time": len(varied) > 1, "seeds": SEEDS}
        study = drlnd.study(preset, varied, **how, **where, **fixed)
        study.save(Path(__file__).parents[1] / f"notebooks/studies/{name}.json")
        print(f"{name}\n{study}\n", flush=True)


if __name__ == "__main__":
    main()
