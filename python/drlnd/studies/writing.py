"""Writing a study's folder: a file for each run as it ends, and the tables once, at the end."""

import json
from collections.abc import Iterator
from typing import Any

from drlnd.files import write_bytes
from drlnd.studies import tables
from drlnd.studies.grid import Variant
from drlnd.studies.results import OUTCOMES, PLAN, Outcome, Study, run_file
from drlnd.training.folder import SCORES
from drlnd.training.stored_json import RUN_VERSION, write_json

TABLE = "table.csv"


def write_plan(study: Study) -> None:
    write_json(study.folder / PLAN, {"version": RUN_VERSION} | study.plan.model_dump())
    (study.folder / OUTCOMES).mkdir(exist_ok=True)


def write_run(study: Study, variant: Variant, outcome: Outcome) -> None:
    fields = {"version": RUN_VERSION, **dict(outcome), "scores": [*map(_short, outcome.scores)]}
    text = json.dumps(fields, separators=(",", ":"))
    write_bytes(run_file(study.folder, variant, outcome.seed), f"{text}\n".encode())


def write_tables(study: Study) -> None:
    write_bytes(study.folder / SCORES, tables.csv_bytes(_episodes(study)))
    write_bytes(study.folder / TABLE, tables.as_csv(study.rows))


def _episodes(study: Study) -> Iterator[list[Any]]:
    # `score` is also a setting, which can be varied.
    names = ["goal_score" if name == "score" else name for name in study.plan.factors]
    yield [*names, "seed", "episode", "score"]
    for variant in study.plan.variants:
        values = [*map(tables.literal, variant.values.values())]
        for run in study.runs(variant):
            seed = run.seed
            for episode, score in enumerate(run.scores, 1):
                yield [*values, seed, episode, _short(score)]


def _short(score: float) -> float:
    return int(score) if score.is_integer() else score
