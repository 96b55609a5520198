"""Recording a policy's episode, to be watched."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from drlnd.files import output_path
from drlnd.showing.animation import FORMATS, Animation, animate
from drlnd.tasks.arena import Environment
from drlnd.tasks.drawing import Recording
from drlnd.training.episodes import Episodes
from drlnd.training.playing import Game, Player, Request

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
    request = Request(seed=seed, reset_parameters=reset_parameters, forward=forward)
    if out is not None:
        out = output_path(out, FORMATS)
    players = player if isinstance(player, Mapping) else {"": player}
    recordings = {}
    for caption, each in players.items():
        with request.game(env, each, train_mode=False) as game:
            if not (drawing := game.arena.task.drawing):
                raise ValueError(
                    f"drlnd cannot draw {game.arena.task.name}; evaluate can score it."
                )
            recordings[caption] = _record(game, request.seed)
    if not recordings:
        raise ValueError("watch needs at least one player.")
    animation = animate(recordings, drawing or "")
    if out is not None:
        animation.save(out)
    return animation


def _record(game: Game, seed: int) -> Recording:
    arena = game.arena
    played = Episodes(arena, seed)
    observations, snapshots, earned = [], [], [np.zeros(arena.rows)[:WATCHED_ROWS]]
    while not played.take():
        observations.append(played.states[:WATCHED_ROWS].copy())
        if arena.task.draws_snapshots and (snapshot := arena.snapshot()):
            snapshots.append(snapshot)
        played.step(game.act, lambda *step: earned.append(step[2][:WATCHED_ROWS].copy()))
    # Unity never sends the last observation, so the one before it is shown with the final score.
    scores = np.delete(np.cumsum(earned, axis=0), -2, axis=0)
    parameters = dict(arena.unity.reset_parameters) if arena.unity else {}
    return Recording(np.array(observations), scores, parameters, snapshots)
