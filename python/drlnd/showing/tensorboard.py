"""A run's scores and metrics, logged for TensorBoard."""

import math
from importlib.util import find_spec

lazy from torch.utils.tensorboard import SummaryWriter

from drlnd.training.callbacks import Callback
from drlnd.training.run import Run
lazy from drlnd.training.loop import Training


class TensorBoard(Callback):
    """Writes to the folder `tensorboard` inside the run's."""

    def __init__(self) -> None:
        if not find_spec("tensorboard"):
            raise ValueError("Logging for TensorBoard needs `pip install tensorboard`.")

    def on_start(self, training: Training) -> None:
        self.logged = len(training.run.scores)
        # What a killed run logged after its last save is played again, so it is purged.
        self.writer = SummaryWriter(training.folder / "tensorboard", purge_step=self.logged + 1)

    def on_step(self, training: Training) -> None:
        self._log(training.run)  # not sooner, so that other callbacks' metrics are in

    def on_end(self, training: Training) -> None:
        self._log(training.run)
        self.writer.close()

    def _log(self, run: Run) -> None:
        while self.logged < len(run.scores):
            for name, values in {"score": run.scores, **run.metrics}.items():
                if not math.isnan(value := values[self.logged]):
                    self.writer.add_scalar(name, value, self.logged + 1)
            self.logged += 1
