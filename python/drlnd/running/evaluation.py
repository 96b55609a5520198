"""Playing a policy without noise or learning: for a score, or to be watched."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from drlnd.learning.agent import BaseAgent
from drlnd.learning.policy import Policy
from drlnd.learning.threads import using_threads
from drlnd.running.checkpoints import load_policy
from drlnd.running.episodes import Episodes
from drlnd.settings import Count, ResetParameters, Seed, Settings
from drlnd.showing.animation import Animation, animate, check_path
from drlnd.tasks.arena import Arena, Environment, open_arena
from drlnd.tasks.drawing import Recording
from drlnd.tasks.task import task_with_sizes

Player = BaseAgent | Policy | str | PathLike  # an agent, its actor, a checkpoint or a run folder
WATCHED_ROWS = 20


class _Request(Settings):
    episodes: Count = 1
    seed: Seed
    reset_parameters: ResetParameters | None

    def arena(
        self, env: Environment | None, policy: Policy, train_mode: bool
    ) -> AbstractContextManager[Arena]:
        return open_arena(
            env or _simulator(policy),
            self.seed,
            train_mode=train_mode,
            reset_parameters=self.reset_parameters,
        )


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: list[float]
    env: str  # where they were scored
    view: str | None

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def deviation(self) -> float:
        return float(np.std(self.scores))

    def __repr__(self) -> str:
        return (
            f"Mean score {self.mean:.2f} (deviation {self.deviation:.2f}) over {len(self.scores)} "
            f"episodes on {self.env}, {f'with the {self.view}' if self.view else 'with no'} view"
        )


def evaluate(
    env: Environment | None,
    player: Player,
    episodes: int = 100,
    *,
    seed: int = 0,
    reset_parameters: dict[str, float] | None = None,
    forward: str | None = None,
) -> Evaluation:
    """Score a policy. `seed` is for an environment given by name; None names the task's simulator.

    Each court plays a fixed number of the episodes, so short ones are not favoured.
    """
    request = _Request(episodes=episodes, seed=seed, reset_parameters=reset_parameters)
    policy = _policy(player, forward)
    with request.arena(env, policy, train_mode=True) as arena, using_threads(1):
        _check_fits(arena, policy)
        played = Episodes(arena, request.seed)
        each, extra = divmod(request.episodes, played.courts)
        owed = [each + (court < extra) for court in range(played.courts)]
        scores: list[float] = []
        while len(scores) < request.episodes:
            if not (episode := played.take()):
                played.step(policy.act)
            elif owed[episode[0]]:
                owed[episode[0]] -= 1
                scores.append(episode[1])
    return Evaluation(scores, arena.description, policy.settings["view"])


def watch(
    env: Environment | None,
    player: Player | Mapping[str, Player],
    *,
    out: str | Path | None = None,
    seed: int = 0,
    reset_parameters: dict[str, float] | None = None,
    forward: str | None = None,
) -> Animation:
    """One episode as an animation, which shows itself in a notebook and is written to `out`.

    A dictionary of players stands side by side under its keys. A real build with a window also
    plays the episode there, at its natural speed.
    """
    request = _Request(seed=seed, reset_parameters=reset_parameters)
    if out is not None:
        check_path(out)
    players = player if isinstance(player, Mapping) else {"": player}
    recordings = {}
    for caption, each in players.items():
        policy = _policy(each, forward)
        with request.arena(env, policy, train_mode=False) as arena:
            _check_fits(arena, policy)
            if not (drawing := arena.task.drawing):
                raise ValueError(f"drlnd cannot draw {arena.task.name}; evaluate can score it.")
            recordings[caption] = _record(arena, policy, request.seed)
    if not recordings:
        raise ValueError("watch needs at least one player.")
    animation = animate(recordings, drawing or "")
    if out is not None:
        animation.save(out)
    return animation


def _record(arena: Arena, policy: Policy, seed: int) -> Recording:
    played = Episodes(arena, seed)
    observations, snapshots, earned = [], [], [np.zeros(arena.rows)[:WATCHED_ROWS]]
    while not played.take():
        observations.append(played.states[:WATCHED_ROWS].copy())
        if arena.task.draws_snapshots and (snapshot := arena.snapshot()):
            snapshots.append(snapshot)
        played.step(policy.act, lambda step: earned.append(step.rewards[:WATCHED_ROWS].copy()))
    # Unity never sends the last observation, so the one before it is shown with the final score.
    scores = np.delete(np.cumsum(earned, axis=0), -2, axis=0)
    parameters = dict(arena.unity.reset_parameters) if arena.unity else {}
    return Recording(np.array(observations), scores, parameters, snapshots)


def _policy(player: Player, forward: str | None) -> Policy:
    if isinstance(player, BaseAgent):
        return player.policy
    return player if isinstance(player, Policy) else load_policy(player, forward)


def _simulator(policy: Policy) -> str:
    task = task_with_sizes(policy.translator.state_size, policy.translator.action_size)
    if not (task and task.simulator):
        raise ValueError("This policy is for none of the course's tasks, so name its environment.")
    return task.simulator


def _check_fits(arena: Arena, policy: Policy) -> None:
    sizes = policy.translator.state_size, policy.translator.action_size
    needed = arena.shape["state_size"], arena.shape["action_size"]
    if sizes != needed:
        task = task_with_sizes(*sizes)
        raise ValueError(
            f"This policy is for {task.name if task else 'another task'} ({sizes[0]} observations, "
            f"{sizes[1]} actions), but {arena.description} has {needed[0]} and {needed[1]}."
        )
    arena.check_fits("This policy", discrete=policy.head == "argmax")
    if policy.head != "argmax":
        arena.check_fits("This policy", action_bounds=policy.settings["action_bounds"])
