"""A study's results, and how they are read from its folder. Nothing here needs torch."""

import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from drlnd.files import output_path, user_path, write_bytes
from drlnd.settings import Settings
from drlnd.studies import tables
from drlnd.studies.grid import Plan, Variant
from drlnd.studies.intervals import SMOOTHING, estimate
from drlnd.tables import as_html, as_text
from drlnd.training.stored_json import RUN_VERSION, read_json

PLAN, OUTCOMES = "study.json", "outcomes"
MAX_FILE_BYTES = 100_000_000


class Outcome(Settings):
    """One run: the content of a file in outcomes/."""

    model_config = ConfigDict(allow_inf_nan=True)  # an environment may give such a score

    status: Literal["finished", "diverged", "failed"]
    cause: str | None = None
    target: float | None = None
    solved_episode: int | None = None
    seconds: float = 0
    recipe: dict[str, Any]
    scores: list[float] = []

    @property
    def seed(self) -> int:
        return self.recipe["seed"]

    @property
    def failed(self) -> bool:
        return self.status != "finished"

    @property
    def episodes_to_solve(self) -> float:
        """Infinity if the run failed or never solved the task, so that it ranks last."""
        return math.inf if self.failed else self.solved_episode or math.inf

    @property
    def final_score(self) -> float:
        """The mean of its last episodes; minus infinity if it failed, or finished none."""
        if self.failed or not self.scores:
            return -math.inf
        mean = statistics.fmean(self.scores[-SMOOTHING:])
        return mean if math.isfinite(mean) else -math.inf


class Bundle(Settings):
    """A whole study in one file."""

    plan: Plan
    outcomes: list[tuple[str, Outcome]]  # each with its variant's key


@dataclass(repr=False)
class Study:
    """What `study` returns. It prints as its table."""

    folder: Path
    plan: Plan
    outcomes: dict[tuple[str, int], Outcome]  # by variant's key and seed
    interrupted: bool = False

    def runs(self, variant: Variant) -> list[Outcome]:
        """Those that have ended, in the order of the seeds."""
        found = (self.outcomes.get((variant.key, seed)) for seed in self.plan.seeds)
        return [outcome for outcome in found if outcome]

    @property
    def shortfall(self) -> str | None:
        """How far it has come, unless every run has ended."""
        total = len(self.plan.variants) * len(self.plan.seeds)
        if (ended := sum(len(self.runs(variant)) for variant in self.plan.variants)) == total:
            return None
        state = "Stopped" if self.interrupted else "Stopped, or still running,"
        return f"{state} after {ended} of {total} runs"

    @property
    def rows(self) -> list[tables.Row]:
        """The table: one row for each variant."""
        return [self._row(variant) for variant in self.plan.variants]

    def _row(self, variant: Variant) -> tables.Row:
        runs = self.runs(variant)
        failures = {run.seed: run.cause or run.status for run in runs if run.failed}
        episodes = [run.episodes_to_solve for run in runs]
        solved = sum(map(math.isfinite, episodes))
        has_target = any(run.target is not None for run in runs)
        return tables.Row(
            label=self.plan.label(variant),
            values=variant.values,
            solved=solved,
            unsolved=len(runs) - solved - len(failures),
            failed=len(failures),
            waiting=len(self.plan.seeds) - len(runs),
            episodes_to_solve=estimate(episodes) if has_target else None,
            final_score=estimate([run.final_score for run in runs]) if runs else None,
            failures=failures,
        )

    def save(self, out: str | Path) -> Path:
        """Write it as one .json file, which `load_study` opens: to hand in, or to commit."""
        out = output_path(out, [".json"])
        outcomes = [(key, dict(outcome)) for (key, _), outcome in self.outcomes.items()]
        fields = {"version": RUN_VERSION, "plan": self.plan.model_dump(), "outcomes": outcomes}
        out.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(out, f"{json.dumps(fields, separators=(',', ':'))}\n".encode())
        return out

    def __repr__(self) -> str:
        return as_text(*self._table())

    def _repr_html_(self) -> str:
        return as_html(*self._table())

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows = self.rows
        again = [f"{self.shortfall}. Run it again to go on."] if self.shortfall else []
        return tables.cells(rows), again + tables.notes(rows)


def run_file(folder: Path, variant: Variant, seed: int) -> Path:
    return folder / OUTCOMES / f"{variant.key}-{seed}.json"


def is_study(folder: str | Path) -> bool:
    return (user_path(folder) / PLAN).is_file()


def is_bundle(path: str | Path) -> bool:
    return user_path(path).suffix.lower() == ".json" and user_path(path).is_file()


def load_study(folder: str | Path) -> Study:
    """The study in a folder, as far as it has come, or in a file that `Study.save` wrote."""
    folder = user_path(folder)
    if is_bundle(folder):
        bundle = read_record(Bundle, folder)
        return Study(folder, bundle.plan, {(key, it.seed): it for key, it in bundle.outcomes})
    if not is_study(folder):
        raise ValueError(f"{folder} is not a study's folder: it has no {PLAN}.")
    return gather(folder, read_plan(folder))


def read_plan(folder: Path) -> Plan:
    return read_record(Plan, folder / PLAN)


def gather(folder: Path, plan: Plan) -> Study:
    """The runs in a folder that belong to a plan."""
    outcomes = {
        (variant.key, seed): read_record(Outcome, path)
        for variant in plan.variants
        for seed in plan.seeds
        if (path := run_file(folder, variant, seed)).is_file()
    }
    return Study(folder, plan, outcomes)


def read_record[Record: Settings](kind: type[Record], path: Path) -> Record:
    fields = read_json(path, MAX_FILE_BYTES)
    try:
        return kind(**fields)
    except ValueError as error:
        raise ValueError(f"{path} is not as drlnd wrote it: {error!s:.200}") from None
