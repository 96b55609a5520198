"""Keeping the workers busy with trials. Each is run on one seed after another, until pruned."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from time import monotonic
from typing import Any

from drlnd.studies import worker
from drlnd.studies.running import as_completed, outcome_of
from drlnd.studies.tuning.adviser import Adviser
from drlnd.studies.tuning.record import Trial, Tuning, mean_score
from drlnd.training.interruption import Interruption
from drlnd.training.recipe import Recipe


class Trials:
    def __init__(self, tuning: Tuning, executor: Executor, stop: Interruption) -> None:
        self.tuning, self.search, self.executor, self.stop = tuning, tuning.search, executor, stop
        self.adviser = Adviser(self.search.ranges, tuning.trials)
        self.under_way: dict[Future, tuple[Any, Trial]] = {}  # each with the adviser's ticket

    def run(self, count: int, deadline: float, width: Callable[[], int]) -> Iterator[Trial]:
        """Each as it ends, until there are `count`. None begins after the deadline."""
        while True:
            wanted = min(width(), count - len(self.tuning.trials))
            while len(self.under_way) < wanted and monotonic() < deadline:
                if self.stop.requested or not (proposal := self.adviser.propose()):
                    break
                self._begin(proposal[0], Trial(values=proposal[1]))
            future = next(as_completed(list(self.under_way), self.stop), None)
            if future is None or isinstance(future.exception(), KeyboardInterrupt):
                self.stop.requested |= future is not None
                return
            if trial := self._take_up(future):
                yield trial

    def _begin(self, ticket: Any, trial: Trial) -> None:
        seed = self.search.seeds[len(trial.scores)]
        recipe = Recipe(**self.search.recipe).with_changes(**trial.values, seed=seed)
        future = self.executor.submit(worker.play, recipe.model_dump(mode="json"), self.search.code)
        self.under_way[future] = ticket, trial

    def _take_up(self, future: Future) -> Trial | None:
        """The trial, if it ends with this run."""
        (ticket, trial), run = self.under_way.pop(future), outcome_of(future, {})
        if run.failed or not run.scores:
            status = run.status if run.failed else "failed"
            trial = trial.replace(status=status, cause=run.cause or "No episode ended.")
        else:
            trial = trial.replace(scores=[*trial.scores, mean_score(run, self.search.episodes)])
            is_hopeless = self.adviser.is_hopeless(ticket, trial.scores)
            if len(trial.scores) < len(self.search.seeds):
                if not is_hopeless:
                    self._begin(ticket, trial)
                    return None
                trial = trial.replace(status="pruned")
        self.adviser.tell(ticket, trial)
        return trial
