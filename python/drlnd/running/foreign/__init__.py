"""Other people's checkpoints."""

from pathlib import Path
from typing import Any

from drlnd.learning.policy import Policy


def import_policy(content: Any, path: Path, forward: str | None = None) -> Policy:
    raise ValueError(f"{path} was not saved by drlnd.")
