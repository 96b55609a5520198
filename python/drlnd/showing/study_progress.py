"""Showing a study or a search: a line for each run as it ends, and the figure in its folder."""

from importlib import import_module
from time import monotonic

from drlnd.showing.figures import save_figure
from drlnd.showing.progress import duration
from drlnd.showing.study_plot import plot_study
from drlnd.studies.grid import Variant
from drlnd.studies.intervals import describe
from drlnd.studies.results import Outcome, Study
from drlnd.training.run import in_episodes
lazy from drlnd.studies.tuning.record import Tuning

FIGURE = "study.png"


def show_trial(tuning: Tuning) -> None:
    """A line for a search's latest trial."""
    trial = tuning.trials[-1]
    ending = trial.cause or f"mean score {trial.score:.4g}"
    ending += (
        ", the best so far" if trial is tuning.best else ", pruned" * (trial.status == "pruned")
    )
    values = " ".join(f"{name}={value}" for name, value in trial.values.items())
    print(f"[{len(tuning.trials)}] {values or 'as given'}: {ending}", flush=True)


class ShowStudy:
    def __init__(self, progress: bool) -> None:
        self.progress = progress

    def on_start(self, study: Study, to_do: int) -> None:
        self.plan, self.to_do, self.done, self.started = study.plan, to_do, 0, monotonic()
        self.total = len(self.plan.variants) * len(self.plan.seeds)
        if self.progress:
            kept = f"{self.total - to_do} of {self.total} runs are already in {study.folder}"
            print(f"{kept}; {to_do} to go.", flush=True)
        import_module("matplotlib.figure")  # now, not when every worker is idle

    def on_end(self, study: Study) -> None:
        save_figure(plot_study(study), study.folder / FIGURE)

    def on_run(self, variant: Variant, run: Outcome) -> None:
        if not self.progress:
            return
        self.done += 1
        left = self.to_do - self.done
        if run.failed:
            ending = f"FAILED: {run.cause}"
        else:
            ending = f"{in_episodes(run.scores)} in {duration(run.seconds)}"
            ending += f", solved at {run.solved_episode}" if run.solved_episode else ""
            ending += f", final score {describe(run.final_score, 4)}" if run.scores else ""
        if left:
            ending += f" | about {duration((monotonic() - self.started) / self.done * left)} left"
        name = f"{self.plan.label(variant)}, seed {run.seed}"
        print(f"[{self.total - left}/{self.total}] {name}: {ending}", flush=True)
