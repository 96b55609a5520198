"""Rewards, falls and restarts. Each crawler keeps its own clock."""

import numpy as np

from unitysim.algebra import ONE, ORIGIN, ZERO, Real, Vector, axes, dot, inline, scale, subtract
from unitysim.compiling import compiled, helper
from unitysim.crawler.bodies import BODIES, TORSO, Motion
from unitysim.crawler.contacts import IN_THE_AIR
from unitysim.crawler.joints import aim, control_of
from unitysim.crawler.observations import Observations, observe
from unitysim.crawler.state import Actions, Crawlers, Episode, Solver
from unitysim.crawler.sweeps import tick
from unitysim.lanes import Flag, anywhere, tables, where

TICKS_PER_STEP, EPISODE_STEPS = 5, 1001
TARGET = (Real(1375), Real(4), ZERO)
SPEED_REWARD, FACING_REWARD, FALL_REWARD = Real(0.03), Real(0.01), Real(-1)
AT_REST = Motion(ORIGIN, ORIGIN)


@compiled
def step_blocks(
    state: np.ndarray, scratch: np.ndarray, actions: np.ndarray, seen: np.ndarray, last: np.ndarray
) -> bool:
    """`last` gets the observations that end episodes. Returns whether any has ended."""
    solver, some_ended = tables(Solver, scratch, 0), False
    for block in range(len(state)):
        crawlers = tables(Crawlers, state, block)
        take(crawlers, tables(Actions, actions, block))
        play(crawlers, solver)
        done = crawlers.episode[0].done
        if anywhere(done):
            observe(crawlers, tables(Observations, last, block))
            restart(crawlers, done)
            some_ended = True
        observe(crawlers, tables(Observations, seen, block))
    return some_ended


@compiled
def reset_blocks(state: np.ndarray, actions: np.ndarray, seen: np.ndarray, is_first: bool) -> None:
    """Before any reset but the first, Unity plays one more tick, whose aim and actions show."""
    for block in range(len(state)):
        crawlers = tables(Crawlers, state, block)
        steps, _, reward, done, timed_out = crawlers.episode[0]
        if not is_first:
            take(crawlers, tables(Actions, actions, block))
            crawlers.episode[0] = Episode(steps, to_target(crawlers), reward, done, timed_out)
        restart(crawlers, done | ONE)
        observe(crawlers, tables(Observations, seen, block))


@helper
def take(crawlers: Crawlers, actions: Actions) -> None:
    for child in range(1, BODIES):
        crawlers.controls[child] = control_of(actions.joints[child], child)


@inline
def to_target(crawlers: Crawlers) -> Vector:
    way = subtract(TARGET, crawlers.bodies[TORSO].position)
    return scale(ONE / np.sqrt(dot(way, way)), way)


@helper
def play(crawlers: Crawlers, solver: Solver) -> None:
    for child in range(1, BODIES):
        solver.joints[child] = aim(crawlers, child)
    steps, direction = crawlers.episode[0].steps + ONE, crawlers.episode[0].to_target
    reward = fallen = ZERO * steps
    for _ in range(TICKS_PER_STEP):
        direction, forward = to_target(crawlers), axes(crawlers.bodies[TORSO].rotation)[2]
        speed = dot(direction, crawlers.motions[TORSO].velocity)
        reward = reward + SPEED_REWARD * speed + FACING_REWARD * dot(direction, forward)
        falls = tick(crawlers, solver)
        reward, fallen = where(falls, FALL_REWARD, reward), fallen | falls
    timed_out = steps > Real(EPISODE_STEPS - 1)
    crawlers.episode[0] = Episode(steps, direction, reward, fallen | timed_out, timed_out)


@helper
def restart(crawlers: Crawlers, chosen: Flag) -> None:
    """The direction to the target, and the echoes of the last action, stay as they were."""
    for body in range(BODIES):
        crawlers.bodies[body] = where(chosen, crawlers.start[body], crawlers.bodies[body])
        crawlers.motions[body] = where(chosen, AT_REST, crawlers.motions[body])
        crawlers.footholds[body] = where(chosen, IN_THE_AIR, crawlers.footholds[body])
    steps, direction, reward, done, timed_out = crawlers.episode[0]
    crawlers.episode[0] = Episode(where(chosen, ZERO, steps), direction, reward, done, timed_out)
