"""What a report says of a run. The words are in templates/."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from drlnd.policies.tensor_file import read_tensors
from drlnd.settings import as_typed
from drlnd.showing.reports.architecture import architecture
from drlnd.showing.reports.document import block, literal
from drlnd.tasks.task import TASKS
from drlnd.training.evaluation import Evaluation
from drlnd.training.folder import CODE
from drlnd.training.run import Run

CURVE, SEED = "scores.png", 1000
# Each has a template. One that extends another comes first.
ALGORITHMS = "d4pg", "maddpg", "ddpg", "sac", "ppo", "rainbow", "dqn"


class Written(str):
    """Markdown of ours. Any other text is shown as it is."""


def draft(run: Run, evaluation: Evaluation, env: str | None) -> str:
    """`env` opens the environment of the evaluation."""
    templates = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Written) else literal(value),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "block": lambda text, name: Written(block(name, text)),
        "table": _table,
        "setting": _setting,
    }
    files = [path.name for path in sorted((run.folder / CODE).glob("*.py"))]
    modules = {run.recipe["agent"].partition(":")[0], *(Path(name).stem for name in files)}
    settings = run.recipe["settings"]
    networks = {
        path.stem.partition("_")[2]: architecture(read_tensors(path))
        for path in sorted(run.folder.glob("checkpoint_*.pth"))
    }
    return templates.get_template("report.md").render(
        run=run,
        task=TASKS.get(run.task or ""),
        settings=settings,
        algorithm=next((it for it in ALGORITHMS if f"{it}_agent" in modules and settings), None),
        files=files,
        networks=networks,
        evaluation=evaluation,
        env=Written(env if re.fullmatch(r"(sim|gym):[\w/*-]+", env or "") else "ENVIRONMENT"),
        curve=Written(CURVE),
        seed=SEED,
    )


def _table(cells: list[list[str]]) -> Written:
    heading, *rows = ([literal(cell) for cell in row] for row in cells)
    return Written(
        "\n".join(f"| {' | '.join(it)} |" for it in [heading, ["---"] * len(heading), *rows])
    )


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{as_typed(it)} at step {step}" for step, it in value.items())
    return as_typed(value).replace(",", ", ")
