"""What a worker does, here or on a cluster. Recipes come in, and plain data goes back."""

import logging
import re
import threading
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

lazy import torch

from drlnd.training.callbacks import Callback
from drlnd.training.folder import SUMMARY
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run, load_run
lazy from drlnd.learning.agent import DivergedError
lazy from drlnd.policies.checkpoints import load_weights, read_networks
lazy from drlnd.policies.records import digest
lazy from drlnd.tasks.arena import open_arena
lazy from drlnd.training import sources, starting
lazy from drlnd.training.idle_settings import check_none_idle
lazy from drlnd.training.loop import Training

# torch's seed and thread count belong to the process, and a Dask worker may have several threads.
_ONE_RUN = threading.Lock()


def warm_up() -> None:
    """loky takes whatever memory a worker gains after this for a leak."""
    import_module("drlnd.training.starting")
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports another 200 MB


def explain(error: BaseException) -> str:
    """An error in one line, with absolute paths cut to their last part: studies get shared."""
    message = re.sub(r"""(?<![^\s'"(])(?:[A-Za-z]:)?[/\\][^\s'"]*[/\\]""", ".../", str(error))
    return f"{type(error).__name__}: {' '.join(message.split()):.500}"


class Resolved(NamedTuple):
    recipe: dict[str, Any]  # as JSON, with every default of its agent written out
    code: dict[str, str]  # digests of the agent's files, and of the weights that it starts from
    sources: dict[str, str]


def resolve(recipes: list[Recipe]) -> list[Resolved]:
    """A worker checks the recipes, because it is where torch and the environment have to be."""
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    check_none_idle([recipe.config() for recipe in recipes])
    resolved, arenas = [], {}
    for recipe in recipes:
        if recipe.env is None:
            raise ValueError("A study needs an env that can be opened by name.")
        if (world := (recipe.env, *recipe.reset_parameters.items())) not in arenas:
            with open_arena(recipe.env, reset_parameters=recipe.reset_parameters) as arena:
                arenas[world] = arena  # its sizes outlast it
        with _ONE_RUN:
            agent = starting.make_agent(recipe, arenas[world])
            starting.check_can_start(agent, arenas[world])
            if recipe.start_from:
                load_weights(agent, recipe.start_from)
        written_out = starting.with_settings(recipe, agent).model_dump(mode="json")
        resolved.append(Resolved(written_out, _code(agent, recipe), sources.sources_of(agent)))
    return resolved


def _code(agent: Any, recipe: Recipe) -> dict[str, str]:
    code = sources.digests(sources.sources_of(agent))
    if recipe.start_from:
        weights = read_networks(recipe.start_from, ["actor", "critic"]).values()
        code["the start_from weights"] = "".join(map(digest, weights))
    return code


class _SameCode(Callback):
    def __init__(self, code: dict[str, str]) -> None:
        self.code = code

    def on_start(self, training: Training) -> None:
        if edited := sources.changed(self.code, _code(training.agent, training.recipe)):
            raise ValueError(f"The code was not that of the study's other runs, in {edited}.")


def play(recipe: dict[str, Any], code: dict[str, str]) -> dict[str, Any]:
    """Train exactly as `drlnd train` does. Returns the fields of an `Outcome`."""
    logging.getLogger("unityagents").setLevel(logging.ERROR)  # `resolve` showed its notices
    status, cause = "finished", None
    with _ONE_RUN, TemporaryDirectory(prefix="drlnd-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        try:
            if starting.start(
                Recipe(**recipe), folder, [_SameCode(code)], in_study=True
            ).interrupted:
                raise KeyboardInterrupt  # a terminal's Ctrl+C reaches the workers too
        except DivergedError as error:
            # The rest of its message points to the folder, which is about to go.
            status, cause = "diverged", str(error).partition(", so training stopped")[0]
        except Exception as error:
            status, cause = "failed", explain(error)
        run = load_run(folder) if (folder / SUMMARY).exists() else Run(folder, None)
    return {
        "status": status,
        "cause": cause,
        "target": run.target,
        "solved_episode": run.solved_episode,
        "seconds": run.summary()["seconds"],
        "scores": run.scores,
    }
