"""A run as the course asks for it: a report, the weights and the code, in one folder."""

from os import PathLike, fspath
from pathlib import Path

from drlnd.files import check_writable, user_path
from drlnd.policies.shipped import is_shipped
from drlnd.showing.figures import encode
from drlnd.showing.plots import draw_scores
from drlnd.showing.reports import handing_in
from drlnd.showing.reports.document import merged
from drlnd.showing.reports.page import as_page
from drlnd.showing.reports.sections import CURVE, SEED, draft
from drlnd.tasks.arena import Environment
from drlnd.tasks.task import TASKS, WINDOW
from drlnd.training.choosing import own_run
from drlnd.training.evaluation import evaluate
from drlnd.training.folder import CODE, CONFIG, SCORES, SUMMARY, locked
from drlnd.training.run import Run

TEXT, PAGE = "Report.md", "Report.html"


def report(
    run: Run | str | PathLike = "latest",
    out: str | PathLike = "report",
    *,
    env: Environment | None = None,
    episodes: int = WINDOW,
) -> Path:
    """Write Report.md and Report.html into `out`, with the run's weights, code and scores.

    `run` is as for `choose_run`. What you write in Report.md is kept when this is called again.
    The weights are evaluated for `episodes` on `env`, by default the task's simulator.
    """
    out, found = user_path(out), _chosen(run)
    check_writable(out)
    if (out / "state.pt").exists() or out.resolve().is_relative_to(found.folder.resolve()):
        raise ValueError(f"{out} is a run's own folder; give the report another.")
    earlier = handing_in.read_text(out / TEXT)
    env = env or _simulator(found)
    with locked(found.folder):  # or a run that is still training would move on meanwhile
        found = _chosen(found.folder)
        files = _copies(found.folder)
        evaluation = evaluate(env, found.folder, episodes, seed=SEED)
        text = draft(found, evaluation, fspath(env) if isinstance(env, str | PathLike) else None)
    text = merged(earlier, text, out / TEXT)
    figure = draw_scores([found], width=5.2)  # so that it can be read on a phone
    figure.set_dpi(150)
    files[CURVE] = encode(figure, ".png")
    files[PAGE] = as_page(
        text, lambda it: files[it] if it == CURVE else handing_in.picture(out, it)
    )
    handing_in.replace_ours(out, files)
    handing_in.write_text(out / TEXT, text)
    print(f"Wrote the report of {found.label}. Add your own discussion to {out / TEXT}.")
    return out / TEXT


def _chosen(which: Run | str | PathLike) -> Run:
    if is_shipped(which):
        raise ValueError("That is a shipped agent, and a report is of your own: train one first.")
    run = own_run(which, None)
    if not (run and run.scores):
        raise ValueError("A report needs a run with at least one episode: train one first.")
    if not run.recipe:
        raise ValueError(f"{run.folder / CONFIG} is missing or damaged, and the report needs it.")
    return run


def _simulator(run: Run) -> str:
    env, task = run.recipe["env"] or "", TASKS.get(run.task or "")
    if env.startswith(("sim:", "gym:")):
        return env
    if not (task and task.simulator):
        raise ValueError("This run's environment cannot be opened by name, so give it as env.")
    return task.simulator


def _copies(folder: Path) -> dict[str, bytes]:
    patterns = CONFIG, SCORES, SUMMARY, "checkpoint_*.pth", f"{CODE}*/*.py"
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    return {
        it.relative_to(folder).as_posix(): it.read_bytes() for it in paths if not it.is_symlink()
    }
