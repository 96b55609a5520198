"""A Soccer team against random play and three public teams, which drlnd does not ship.

    python benchmarks/soccer_rivals.py [TEAM] [--episodes 1000] [--seed 1000]

`DRLND_REFERENCE` names the folder of reference data. Each side plays half of the matches as red.
"""

import argparse
import json
import logging
import os
from pathlib import Path

import numpy as np

import drlnd
from drlnd.tasks.match import CHOICES
from unitysim.soccer import rays

REFERENCE = Path(os.environ.get("DRLND_REFERENCE", Path(__file__).parents[2] / "shared"))
POLICIES = REFERENCE / "soccer/policies"


class PublicTeam:
    """It draws its choices, as its author had it do."""

    def __init__(self, entry: dict, seed: int) -> None:
        self.players = [
            dict(np.load(POLICIES / entry[f"{it}_file"])) for it in ("goalie", "striker")
        ]
        self.activations, self.random = entry["activations"], np.random.default_rng(seed)

    def act(self, states: np.ndarray) -> np.ndarray:
        # It learnt as red alone, so as blue it is shown players as red sees them.
        seen = states.reshape(len(states), -1, rays.ENTRIES).copy()
        seen[..., rays.PLAYER_FOR_RED] += seen[..., rays.PLAYER_FOR_BLUE]
        seen[..., rays.PLAYER_FOR_BLUE] = 0
        own = seen.reshape(len(states), 2, -1).swapaxes(0, 1)
        goalies, strikers = map(self.choose, self.players, own, strict=True)
        return CHOICES[1] * goalies + strikers

    def choose(self, weights: dict[str, np.ndarray], values: np.ndarray) -> np.ndarray:
        for layer, activation in enumerate(self.activations):
            values = values @ weights[f"w{layer}"].T + weights[f"b{layer}"]
            values = np.maximum(values, 0) if activation == "relu" else values
        return (values + self.random.gumbel(size=values.shape)).argmax(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("team", nargs="?", default="shipped:soccer-selfplay")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    entries = json.loads((POLICIES / "manifest.json").read_bytes())
    rivals = {"random play": None} | {it["repo"]: PublicTeam(it, given.seed) for it in entries}
    for name, rival in rivals.items():
        result = drlnd.evaluate(
            "sim:Soccer50", given.team, given.episodes, against=rival, seed=given.seed
        )
        print(f"{name}: won {result.wins}, lost {result.losses}, drew {result.draws}", flush=True)
