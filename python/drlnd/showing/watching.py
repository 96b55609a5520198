"""Recording a policy's episode, to be watched."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from drlnd.files import output_path
from drlnd.showing.animation import FORMATS, Animation, animate, animate_films
from drlnd.tasks.arena import Environment
from drlnd.tasks.drawing import Recording
from drlnd.tasks.pixels import FrameStack
from drlnd.training.episodes import Episodes
from drlnd.training.playing import Game, Player, Request

WATCHED_ROWS = 20
MOST_FRAMES = 400  # of a Gymnasium task's own pictures; a longer episode plays faster than life


def watch(
    env: Environment | None,
    player: Player | Mapping[str, Player],
    *,
    out: str | Path | None = None,
    against: Player = None,
    seed: int = 0,
    reset_parameters: dict[str, float] | None = None,
    forward: str | None = None,
    ignore_wrappers: bool = False,
) -> Animation:
    """One episode as an animation, which shows itself in a notebook and is written to `out`.

    A dictionary of players stands side by side under its keys. A real build with a window also
    plays the episode there, at its natural speed.
    """
    request = Request(
        seed=seed,
        reset_parameters=reset_parameters,
        forward=forward,
        ignore_wrappers=ignore_wrappers,
    )
    if out is not None:
        out = output_path(out, FORMATS)
    players = player if isinstance(player, Mapping) else {"": player}
    if not players:
        raise ValueError("watch needs at least one player.")
    recordings: dict[str, Any] = {}
    for caption, each in players.items():
        with request.game(env, each, False, against) as game:
            drawing, rate = game.arena.task.drawing, game.arena.env.metadata.get("render_fps", 30)
            recordings[caption] = (_record if drawing else _film)(game, request.seed)
    animation = animate(recordings, drawing) if drawing else animate_films(recordings, 1 / rate)
    if out is not None:
        animation.save(out)
    return animation


def _record(game: Game, seed: int) -> Recording:
    arena = game.arena
    played, pictures = Episodes(arena, seed), []
    observations, snapshots, earned = [], [], [np.zeros(arena.rows)[:WATCHED_ROWS]]
    while not played.take():
        observations.append(played.states[:WATCHED_ROWS].copy())
        if arena.task.draws_snapshots and (snapshot := arena.snapshot()):
            snapshots.append({"bodies": snapshot["bodies"][:1].copy()})
        if isinstance(arena.env, FrameStack):
            pictures.append(arena.env.pictures[0].copy())
        played.step(game.act, lambda *step: earned.append(step[2][:WATCHED_ROWS].copy()))
    # Unity never sends the last observation, so the one before it is shown with the final score.
    scores = np.delete(np.cumsum(earned, axis=0), -2, axis=0)
    parameters = dict(arena.unity.reset_parameters) if arena.unity else {}
    return Recording(np.array(observations), scores, parameters, snapshots, pictures)


def _film(game: Game, seed: int) -> list[Image.Image]:
    """An episode as a Gymnasium environment draws it."""
    env = game.arena.env
    if game.arena.unity or env.render_mode != "rgb_array":
        raise ValueError(
            f"drlnd cannot draw {game.arena.description}; a Gymnasium task needs "
            'render_mode="rgb_array". evaluate can score it.'
        )
    played, frames, stride = Episodes(game.arena, seed), [], 1
    while not played.take():
        if played.waited % stride == 0:
            try:
                frames.append(Image.fromarray(np.asarray(env.render())[0]).convert("RGB"))
            except gymnasium.error.DependencyNotInstalled as error:
                raise ValueError(f"Gymnasium cannot draw {game.arena.task.name}: {error}") from None
        if len(frames) > MOST_FRAMES:
            frames, stride = frames[::2], 2 * stride
        played.step(game.act)
    return frames
