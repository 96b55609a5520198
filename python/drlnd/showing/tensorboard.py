"""A run's scores and metrics, logged for TensorBoard."""

import math
from typing import Self

from drlnd.running.run import Run


def summary_writer() -> type:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise ValueError("The tensorboard setting needs `pip install tensorboard`.") from None
    return SummaryWriter


class TensorBoard:
    def __init__(self, run: Run) -> None:
        self.run, self.logged = run, len(run.scores)

    def __enter__(self) -> Self:
        # What a killed run logged after its last save is played again, so it is purged.
        folder = self.run.folder / "tensorboard"
        self.writer = summary_writer()(folder, purge_step=self.logged + 1)
        return self

    def update(self, steps: int) -> None:
        for name, values in {"score": self.run.scores, **self.run.metrics}.items():
            for episode, value in enumerate(values[self.logged :], self.logged + 1):
                if not math.isnan(value):
                    self.writer.add_scalar(name, value, episode)
        self.logged = len(self.run.scores)

    def __exit__(self, *exception: object) -> None:
        self.writer.close()
