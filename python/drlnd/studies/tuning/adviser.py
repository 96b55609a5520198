"""Optuna, which proposes settings, and says when a trial is not worth another seed."""

from statistics import fmean
from typing import Any

lazy import optuna

from drlnd.studies.tuning.ranges import Range
from drlnd.studies.tuning.record import Trial

RANDOM_TRIALS = 8  # before the sampler begins to follow the best
UNPRUNED_TRIALS = 3  # that finish before any is pruned
WORSE_THAN = 25  # a trial is pruned unless it is in this top percentage of the finished ones
MOST_REPEATS = 200  # of settings already tried; then the ranges are taken to hold no others


class Adviser:
    def __init__(self, ranges: dict[str, Range], trials: list[Trial]) -> None:
        """`trials` are those that have already ended."""
        try:
            optuna.logging.set_verbosity(optuna.logging.ERROR)
        except ImportError:
            raise ValueError("A search needs Optuna: pip install optuna.") from None
        self.ranges, self.tried = ranges, [trial.values for trial in trials]
        self.distributions = {name: _distribution(span) for name, span in ranges.items()}
        self.study = optuna.create_study(
            direction="maximize",
            # Another seed after a restart, or the first random trials would come again.
            sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=len(trials)),
            pruner=optuna.pruners.PercentilePruner(WORSE_THAN, n_startup_trials=UNPRUNED_TRIALS),
        )
        for trial in trials:
            self.study.enqueue_trial(self._parameters(trial.values))
            ticket = self.study.ask(self.distributions if trial.values else {})
            for count in range(1, len(trial.scores) + 1):
                self.is_hopeless(ticket, trial.scores[:count])
            self.tell(ticket, trial)

    def propose(self) -> tuple[optuna.Trial, dict[str, str | None]] | None:
        """A ticket, and settings that are new. The first are the starting ones, unchanged."""
        for _ in range(MOST_REPEATS):
            ticket = self.study.ask(self.distributions if {} in self.tried else {})
            values = {name: self.ranges[name].tidy(it) for name, it in ticket.params.items()}
            if values not in self.tried:
                self.tried.append(values)
                return ticket, values
            self.study.tell(ticket, state=optuna.trial.TrialState.PRUNED)
        return None

    def is_hopeless(self, ticket: optuna.Trial, scores: list[float]) -> bool:
        """Ask after each seed."""
        ticket.report(fmean(scores), len(scores))
        return ticket.should_prune()

    def tell(self, ticket: optuna.Trial, trial: Trial) -> None:
        if trial.status == "finished":
            self.study.tell(ticket, trial.score)
        else:  # the sampler would learn nothing from one that is marked as failed
            self.study.tell(ticket, state=optuna.trial.TrialState.PRUNED)

    def _parameters(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: it if self.ranges[name].choices else float(it) for name, it in values.items()}


def _distribution(span: Range) -> optuna.distributions.BaseDistribution:
    kinds = optuna.distributions
    if span.choices:
        return kinds.CategoricalDistribution(span.choices)
    if span.whole:
        return kinds.IntDistribution(int(span.low), int(span.high), log=span.by_ratios)
    return kinds.FloatDistribution(span.low, span.high, log=span.by_ratios)
