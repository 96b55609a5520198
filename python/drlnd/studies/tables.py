"""A study's table, for a terminal, a notebook, a spreadsheet and a program."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from drlnd.studies.intervals import SMOOTHING, Estimate, describe

COUNTS = ("solved", "unsolved", "failed", "waiting")
MEASURES = ("episodes_to_solve", "final_score")
METHOD = (
    "Median over seeds (interval). Confidence is the chance that an interval holds the true\n"
    f"median. Final score: mean of the last {SMOOTHING} episodes. "
    "Unsolved and failed runs rank last."
)


class Row(NamedTuple):
    """One variant. The four counts add up to the number of seeds."""

    label: str
    values: dict[str, str]
    solved: int
    unsolved: int
    failed: int
    waiting: int
    episodes_to_solve: Estimate | None  # None for a task with no target
    final_score: Estimate | None  # None until a run has ended
    failures: dict[int, str]  # causes, by seed

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so a value that falls on an unsolved or failed run is null."""
        fields = self._asdict()
        for name in MEASURES:
            if fields[name]:
                parts = fields[name]._asdict().items()
                fields[name] = {key: None if math.isinf(value) else value for key, value in parts}
        return fields


def as_csv(rows: Sequence[Row]) -> bytes:
    ends = ("median", "low", "high")
    measures = [f"{name}_{end}" for name in MEASURES for end in ends]
    lines = [["variant", *rows[0].values, *COUNTS, *measures, "confidence", "failures"]]
    for row in rows:
        line = [*map(literal, (row.label, *row.values.values()))]
        line += [str(getattr(row, name)) for name in COUNTS]
        for measure in (row.episodes_to_solve, row.final_score):
            line += map(describe, measure[:3]) if measure else [""] * 3
        line.append(describe(row.final_score.confidence) if row.final_score else "")
        line.append("; ".join(f"seed {seed}: {cause}" for seed, cause in row.failures.items()))
        lines.append(line)
    return csv_bytes(lines)


def csv_bytes(lines: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def literal(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_number = re.fullmatch(r"-[\d.]+(e[-+]\d+)?", text)
    return f"'{text}" if re.match(r"\s*[-+=@]", text) and not is_number else text


def cells(rows: Sequence[Row]) -> list[list[str]]:
    def spread(measure: Estimate | None, digits: int) -> str:
        if measure is None:
            return "-"
        median, low, high = (describe(value, digits) for value in measure[:3])
        return median if low == high else f"{median} ({low} to {high})"

    counts = COUNTS if any(row.waiting for row in rows) else COUNTS[:-1]
    return [["variant", *counts, "episodes to solve", "final score", "confidence"]] + [
        [
            row.label,
            *(str(getattr(row, name)) for name in counts),
            spread(row.episodes_to_solve, 7),
            spread(row.final_score, 4),
            f"{math.floor(100 * row.final_score.confidence)}%" if row.final_score else "-",
        ]
        for row in rows
    ]


def notes(rows: Sequence[Row]) -> list[str]:
    return [METHOD] + [
        f"Failed: {row.label}, seed {seed}: {cause}"
        for row in rows
        for seed, cause in row.failures.items()
    ]
