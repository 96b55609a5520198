"""A run's results in its folder, and making sure that resuming overwrites only those."""

import time
from pathlib import Path
from typing import Any

from drlnd.files import write_bytes
from drlnd.policies.checkpoints import Weights
from drlnd.policies.records import digest
from drlnd.policies.tensor_file import read_tensors, write_tensors
from drlnd.training.folder import SCORES, STATE, SUMMARY
from drlnd.training.run import Run
from drlnd.training.stored_json import read_json, write_json

PREFIXES = "checkpoint", "best"


def write_weights(folder: Path, prefix: str, weights: Weights) -> None:
    for name, state in weights.items():
        write_tensors(folder / f"{prefix}_{name}.pth", state)


def write_results(run: Run, latest: Weights, best: Weights) -> None:
    for prefix, weights in zip(PREFIXES, (latest, best), strict=True):
        write_weights(run.folder, prefix, weights)
    written = sorted({digest(state) for state in (*latest.values(), *best.values())})
    run.saved = time.time()
    write_json(run.folder / SUMMARY, run.summary() | {"weights": written})
    try:
        write_bytes(run.folder / SCORES, run.table().encode())
    except PermissionError:
        raise PermissionError(
            f"{run.folder / SCORES} cannot be replaced, as when Excel has it open; the rest "
            "of the run is saved, so close it and resume the run to write it."
        ) from None


def check_nothing_is_lost(folder: Path, state: dict[str, Any] | None) -> None:
    """Refuse to resume over weights that the run's state could not give back."""
    files = [file for prefix in PREFIXES for file in sorted(folder.glob(f"{prefix}_*.pth"))]
    advice = f"To train on from those weights, start a new run with --start-from {folder}"
    if state is None:
        if files or (folder / SCORES).exists():
            raise ValueError(
                f"{folder} has no {STATE}, so resuming would start again and overwrite its "
                f"results. {advice}."
            )
        return
    # A run that was killed or failed may have written either of these after the other.
    summary = read_json(folder / SUMMARY) if (folder / SUMMARY).is_file() else {}
    steps, _, rivals, *_ = state["loop"]
    if state["version"] == 1 and summary.get("steps") != steps:  # which has no digests to go by
        return
    kept = [*state.get("latest", state["agent"]).values(), *rivals.values()]
    known = {*summary.get("weights", ()), *(digest(it) for it in kept if isinstance(it, dict))}
    for file in files:
        if file.stem.partition("_")[2] in rivals and _digest_of(file) not in known:
            raise ValueError(
                f"{file} is not what this run saved, and resuming would overwrite it. {advice}; "
                "to resume, move that file away."
            )


def _digest_of(file: Path) -> str | None:
    try:
        content = read_tensors(file)
    except ValueError:
        return None
    return digest(content) if isinstance(content, dict) else None
