"""Scoring a policy, without noise or learning."""

from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from drlnd.learning.threads import using_threads
from drlnd.tasks.arena import Environment
from drlnd.training.callbacks import Callback
from drlnd.training.episodes import Episodes
from drlnd.training.global_random import borrowed_global_state
from drlnd.training.playing import Player, Request
from drlnd.training.run import in_episodes
lazy from drlnd.training.loop import Training


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: list[float]
    env: str  # where they were scored
    view: str | None
    changes: list[str]  # from the standard task, such as "goal_size=20"
    # In Soccer, whose scores are 1 for a win and otherwise 0.
    opponent: str | None = None
    wins: int | None = None
    losses: int | None = None
    draws: int | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def deviation(self) -> float:
        return float(np.std(self.scores))

    def __repr__(self) -> str:
        changed = f" with {', '.join(self.changes)}, not the standard task" if self.changes else ""
        result = f"Mean score {self.mean:.2f} (deviation {self.deviation:.2f})"
        if self.opponent:
            result = (
                f"Won {self.wins}, lost {self.losses} and drew {self.draws} against {self.opponent}"
            )
        return (
            f"{result} over {in_episodes(self.scores)} on {self.env}{changed}, "
            f"{f'with the {self.view}' if self.view else 'with no'} view"
        )


def evaluate(
    env: Environment | None,
    player: Player,
    episodes: int = 100,
    *,
    against: Player = None,
    seed: int = 0,
    reset_parameters: dict[str, float] | None = None,
    forward: str | None = None,
    ignore_wrappers: bool = False,
) -> Evaluation:
    """Score a policy. `seed` is for an environment given by name; None names the task's simulator.

    Each court plays a fixed number of the episodes, so short ones are not favoured. In Soccer the
    other team is `against`, or else plays at random.
    """
    request = Request(
        episodes=episodes,
        seed=seed,
        reset_parameters=reset_parameters,
        forward=forward,
        ignore_wrappers=ignore_wrappers,
    )
    with request.game(env, player, True, against) as (arena, act, view), using_threads(1):
        played = Episodes(arena, request.seed)
        each, extra = divmod(request.episodes, played.courts)
        owed = [each + (court < extra) for court in range(played.courts)]
        scores: list[float] = []
        while len(scores) < request.episodes:
            if not (episode := played.take()):
                played.step(act)
            elif owed[episode[0]]:
                owed[episode[0]] -= 1
                scores.append(episode[1])
    result = Evaluation([*map(arena.task.score, scores)], arena.description, view, arena.changes)
    if not arena.task.is_match:
        return result
    losses, draws, wins = (int(np.sum(np.sign(scores) == sign)) for sign in (-1, 0, 1))
    name = fspath(against) if isinstance(against, str | PathLike) else "another team"
    opponent = "random play" if against is None else name
    return replace(result, opponent=opponent, wins=wins, losses=losses, draws=draws)


class EvaluateEvery(Callback):
    """Every so many episodes, scores the agent without noise, as the metric `evaluation`.

    It plays on a copy of the run's environment, from the same `seed` each time, so the run itself
    is not changed. An environment that has no name cannot be copied: give a second one as `env`.
    """

    def __init__(
        self,
        every: int = 10,
        episodes: int = 1,
        *,
        env: Environment | None = None,
        seed: int = 10_000,
    ) -> None:
        if not (isinstance(every, int) and every >= 1):
            raise ValueError(f"every must be a number of episodes, from 1 up, not {every!r}.")
        self.every, self.env = every, env
        self.request = Request(episodes=episodes, seed=seed, reset_parameters=None)

    def on_start(self, training: Training) -> None:
        if not (self.env or training.arena.name):
            raise ValueError(
                "This environment cannot be opened again, so give EvaluateEvery an env."
            )

    def on_episode(self, training: Training) -> None:
        if len(training.run.scores) % self.every:
            return
        parameters = None if self.env else training.recipe.reset_parameters
        options: dict[str, Any] = dict(self.request) | {"reset_parameters": parameters}
        with borrowed_global_state():
            result = evaluate(self.env or training.arena.name, training.agent, **options)
        training.run.note(evaluation=result.mean)
