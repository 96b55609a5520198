"""Recording a policy's episode, to be watched."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drlnd.files import picture_path
from drlnd.learning.policy import Policy
from drlnd.running.episodes import Episodes
from drlnd.running.playing import Player, Request, check_fits, policy_of
from drlnd.showing.animation import FORMATS, Animation, animate
from drlnd.tasks.arena import Arena, Environment
from drlnd.tasks.drawing import Recording

WATCHED_ROWS = 20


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
    request = Request(seed=seed, reset_parameters=reset_parameters)
    if out is not None:
        out = picture_path(out, FORMATS)
    players = player if isinstance(player, Mapping) else {"": player}
    recordings = {}
    for caption, each in players.items():
        policy = policy_of(each, forward)
        with request.arena(env, policy, train_mode=False) as arena:
            check_fits(arena, policy)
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
