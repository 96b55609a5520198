"""Reading a file that torch saved, without running anything in it."""

from pathlib import Path
from typing import Any

import torch


def read_tensors(path: Path) -> Any:
    return torch.load(path, map_location="cpu", weights_only=True)
