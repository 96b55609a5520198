"""Refusing a buffer or a rollout that the machine could not hold."""

import psutil


def check_fits_memory(setting: str, needed: int) -> None:
    """`needed` bytes may be half of it, because resuming holds a second copy for a moment."""
    if needed > (memory := psutil.virtual_memory().total) / 2:
        raise ValueError(
            f"{setting} needs {needed / 1e9:,.1f} GB, more than half of this machine's "
            f"{memory / 1e9:.1f} GB of memory."
        )
