"""What scoring and watching share: finding who plays, and an arena that fits."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from drlnd.learning.agent import BaseAgent
from drlnd.policies.holdings import networks_of
from drlnd.policies.network import Network
from drlnd.policies.policy import Policy, best_actions
from drlnd.policies.records import TRAINED
from drlnd.policies.translator import Translator
from drlnd.settings import Count, ResetParameters, Seed, Settings
from drlnd.tasks.arena import Arena, Environment, open_arena
from drlnd.tasks.pixels import sight_in
from drlnd.tasks.task import VISUAL_BANANA, Task, task_with_sizes, task_with_team_sizes
from drlnd.training.calls import Calls
from drlnd.training.rebuilding import load_player

Player = Any  # an agent, its actor, a policy, a checkpoint's path or a run folder


class Game(NamedTuple):
    arena: Arena
    act: Callable[[np.ndarray], Any]
    view: str | None


class Request(Settings):
    episodes: Count = 1
    seed: Seed
    reset_parameters: ResetParameters | None
    forward: str | None = None
    ignore_wrappers: bool = False

    @contextmanager
    def game(
        self, env: Environment | None, player: Player, train_mode: bool, against: Player = None
    ) -> Iterator[Game]:
        if isinstance(player, str | PathLike):
            player = load_player(player, self.forward)
        settings = _settings(player)
        options: dict[str, Any] = sight_in(settings) | {"reset_parameters": self.reset_parameters}
        env = env or _simulator(settings)
        with open_arena(env, self.seed, train_mode=train_mode, **options) as arena:
            if against is not None:
                arena.play_against(_opponent(against, arena))
            sizes = settings["state_size"], settings["action_size"]
            as_team = task_with_team_sizes(*sizes) is arena.task
            if "discrete" in settings and not as_team:
                _check_fits(arena, settings)
            if not self.ignore_wrappers:
                _check_wrappers(arena, player)
            act = _acting(player, arena)
            yield Game(
                arena, partial(_by_team, act, sizes[0]) if as_team else act, settings.get("view")
            )


def _settings(player: Player) -> Mapping[str, Any]:
    """What a player says of its task. A course agent says little or nothing."""
    if isinstance(player, BaseAgent):
        return Translator.of(player).settings
    if isinstance(player, Policy) or (isinstance(player, Network) and player.role == "actor"):
        return player.settings
    if not callable(getattr(player, "act", None)) or isinstance(player, type):
        raise TypeError(f"Expected an agent, its actor or a checkpoint's path, not {player!r:.80}.")
    return {name: getattr(player, name, None) for name in ("state_size", "action_size")}


def _acting(player: Player, arena: Arena) -> Callable[[np.ndarray], Any]:
    if isinstance(player, Policy):
        return player.act
    if isinstance(player, Network):
        return partial(best_actions, player, player.settings)
    return Calls(player, arena.shape).play


def _opponent(player: Player, arena: Arena) -> Callable[[np.ndarray], Any]:
    if isinstance(player, str | PathLike):
        player = load_player(player, None)
    if "discrete" in (settings := _settings(player)):
        _check_fits(arena, settings)
    return _acting(player, arena)


def _by_team(act: Callable[[np.ndarray], Any], size: int, states: np.ndarray) -> np.ndarray:
    return np.reshape(act(states.reshape(-1, size)), (len(states), -1))


def _check_wrappers(arena: Arena, player: Player) -> None:
    actor = player if isinstance(player, nn.Module) else networks_of(player).get("actor")
    trained = player.wrappers if isinstance(player, Policy) else actor and TRAINED.get(actor)
    if missing := [name for name in trained or () if name not in arena.wrappers]:
        raise ValueError(
            f"This policy learnt under {' and '.join(missing)}, which {arena.description} lacks "
            "here. Wrap it in the same way or, if that changes neither observations nor actions, "
            "add --ignore-wrappers (in Python, ignore_wrappers=True)."
        )


def _task_of(settings: Mapping[str, Any]) -> Task | None:
    sizes = settings["state_size"], settings["action_size"]
    if "pixels" in settings:
        seen = tuple(settings["pixels"]["camera"]), sizes[1]
        return VISUAL_BANANA if seen == (VISUAL_BANANA.camera, 4) else None
    return task_with_sizes(*sizes) or task_with_team_sizes(*sizes)


def _simulator(settings: Mapping[str, Any]) -> str:
    if not ((task := _task_of(settings)) and task.simulator):
        raise ValueError("This policy is for none of the course's tasks, so name its environment.")
    return task.simulator


def _check_fits(arena: Arena, settings: Mapping[str, Any]) -> None:
    sizes = settings["state_size"], settings["action_size"]
    needed = arena.shape["state_size"], arena.shape["action_size"]
    if sizes != needed:
        task = _task_of(settings)
        raise ValueError(
            f"This policy is for {task.name if task else 'another task'} ({sizes[0]} observations, "
            f"{sizes[1]} actions), but {arena.description} has {needed[0]} and {needed[1]}."
        )
    arena.check_fits("This policy", discrete=settings["discrete"])
    if not settings["discrete"]:
        arena.check_fits("This policy", action_bounds=settings["action_bounds"])
