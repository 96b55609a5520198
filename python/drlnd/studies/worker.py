"""What a worker does, here or on a cluster. Recipes come in, and plain data goes back."""

import logging
import re
import threading
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drlnd.training.folder import SUMMARY
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run, load_run
lazy from drlnd.learning.agent import DivergedError
lazy from drlnd.tasks.arena import open_arena
lazy from drlnd.training.starting import make_agent, prepare_agent, start

# torch's seed and thread count belong to the process, and a Dask worker may have several threads.
_ONE_RUN = threading.Lock()


def warm_up() -> None:
    import_module("drlnd.training.starting")


def explain(error: BaseException) -> str:
    """An error in one line, with absolute paths cut to their last part: studies get shared."""
    message = re.sub(r"""(?<![^\s'"(])(?:[A-Za-z]:)?[/\\][^\s'"]*[/\\]""", ".../", str(error))
    return f"{type(error).__name__}: {' '.join(message.split()):.500}"


def resolve(recipes: list[Recipe]) -> list[dict[str, Any]]:
    """The recipes as JSON, checked, and with every default of their agents written out.

    A worker does this because it is where torch, the device and the environment have to be.
    """

    logging.getLogger("unityagents").setLevel(logging.WARNING)
    resolved, arenas = [], {}
    for recipe in recipes:
        config = recipe.config()
        resolved.append(recipe.replace(settings=config.model_dump(mode="json")))
        if recipe.env is None:
            raise ValueError("A study needs an env that can be opened by name.")
        if (world := (recipe.env, *recipe.reset_parameters.items())) not in arenas:
            with open_arena(recipe.env, reset_parameters=recipe.reset_parameters) as arena:
                arenas[world] = arena  # its sizes outlast it
        with _ONE_RUN:
            prepare_agent(make_agent(recipe, arenas[world]), recipe, arenas[world])
    return [recipe.model_dump(mode="json") for recipe in resolved]


def play(recipe: dict[str, Any]) -> dict[str, Any]:
    """Train exactly as `drlnd train` does. Returns the fields of an `Outcome`."""

    logging.getLogger("unityagents").setLevel(logging.ERROR)  # `resolve` showed its notices
    status, cause = "finished", None
    with _ONE_RUN, TemporaryDirectory(prefix="drlnd-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        try:
            if start(Recipe(**recipe), folder).interrupted:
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
