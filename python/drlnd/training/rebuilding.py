"""Playing a run whose checkpoint needs its class, if that class is at hand and unchanged."""

from os import PathLike
from pathlib import Path
from typing import Any

from drlnd.policies.checkpoints import actor_file, load_policy, load_weights
from drlnd.policies.policy import NeedsClassError
from drlnd.policies.records import record_of
from drlnd.policies.tensor_file import read_tensors
from drlnd.tasks.pixels import Pixels
from drlnd.training import sources
from drlnd.training.folder import CONFIG, SUMMARY
from drlnd.training.recipe import Recipe
from drlnd.training.run import read_summary
from drlnd.training.trusting import check_may_run


def load_player(path: str | PathLike, forward: str | None) -> Any:
    """The policy at `path`, or else its agent."""
    try:
        return load_policy(path, forward)
    except NeedsClassError:
        if (agent := _rebuilt(actor_file(path))) is None:
            raise
        return agent


def _rebuilt(file: Path) -> Any:
    if not all(file.with_name(name).is_file() for name in (CONFIG, SUMMARY)):
        return None
    try:
        recipe = Recipe.read(file.with_name(CONFIG))
        check_may_run(recipe, file, replaced=["env"])
        settings = record_of(read_tensors(file))["settings"]
        task = {name: settings[name] for name in ("state_size", "action_size", "action_bounds")}
        config = recipe.config().replace(device="cpu")
        if seen := settings.get("pixels"):
            task["pixels"] = Pixels(**seen | {"camera": tuple(seen["camera"])})
        agent = recipe.agent_type()(**task, discrete=settings["discrete"], config=config)
        load_weights(agent, file)
    except ValueError, TypeError:
        return None
    trained, now = read_summary(file.parent).code, sources.digests(sources.sources_of(agent))
    return agent if trained | {sources.PARTS: ""} == now | {sources.PARTS: ""} else None
