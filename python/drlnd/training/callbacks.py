"""Code of your own that runs while an agent trains."""

from collections.abc import Callable

lazy from drlnd.training.loop import Training


class Callback:
    """Override any of these. `training` has the `run` so far, `agent`, `steps`, and `stop()`."""

    def on_start(self, training: Training) -> None:
        """Before the first step, also of a resumed run."""

    def on_step(self, training: Training) -> None:
        """After each `agent.step`."""

    def on_episode(self, training: Training) -> None:
        """After each episode's score has been added to `training.run`."""

    def on_end(self, training: Training) -> None:
        """After the run is saved, however it ended."""


AnyCallback = Callback | Callable[..., object]  # a function is called as `on_episode` is


class _EachEpisode(Callback):
    def __init__(self, function: Callable[[Training], object]) -> None:
        self.function = function

    def on_episode(self, training: Training) -> None:
        self.function(training)


def as_callback(given: AnyCallback) -> Callback:
    if isinstance(given, Callback):
        return given
    if isinstance(given, type) or not callable(given):
        raise TypeError(f"A callback is a drlnd.Callback or a function, and not {given!r}.")
    return _EachEpisode(given)
