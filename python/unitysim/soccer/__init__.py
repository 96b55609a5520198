"""Soccer: a goalie and a striker on each side, and the first goal ends the match."""

import math
from collections.abc import Mapping

import numpy as np

from unitysim.compiling import compiled, helper
from unitysim.random_stream import seeded_copies, uniform
from unitysim.simulator import BOOL, FLOAT32, Brain, Outcome, Simulator
from unitysim.soccer.physics import (
    BALL,
    BODY,
    CONTACT,
    GOALIE_MOVES,
    MOST_CONTACTS,
    PLAYERS,
    STRIKER_MOVES,
    tick,
    write,
)
from unitysim.soccer.pitch import CENTRE_X, CENTRE_Z
from unitysim.soccer.rays import FRAME, look

TICKS_PER_STEP, EPISODE_STEPS, STACK = 5, 601, 3
START_X, START_Y, SCATTER = (13.0, -13.0, 7.0, -7.0, 0.0), -0.01714, 2.0
# For a goalie, and for a striker.
TICK_REWARDS, WINNERS_REWARDS, LOSERS_REWARDS = (1 / 3000, -1 / 3000), (0.1, 1.0), (-1.0, -0.1)


class Soccer(Simulator):
    """The goalies' rows come first, then the strikers'. Of each, 2k is red and 2k + 1 is blue."""

    brains = (
        Brain("GoalieBrain", FRAME, len(GOALIE_MOVES), discrete=True, stack=STACK),
        Brain("StrikerBrain", FRAME, len(STRIKER_MOVES), discrete=True, stack=STACK),
    )
    agents_per_copy = PLAYERS
    most_copies = 10_000
    state_arrays = ("bodies", "frames", "final_observations", "streams", "steps")

    def __init__(self, copies: int = 1, seed: int = 0) -> None:
        super().__init__(copies, seed)
        self.bodies = np.zeros((copies, BALL + 1, BODY.itemsize // 8))
        self.frames = np.zeros(self.observation_shape, np.float32)
        self.final_observations = np.zeros_like(self.frames)
        self.streams = seeded_copies(seed, copies)
        self.steps = np.zeros(copies, np.int64)
        self._fields = records(self.bodies), np.zeros(MOST_CONTACTS, CONTACT), self.streams

    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        rewards, is_first = np.zeros(self.agents, FLOAT32), not self.bodies.any()
        reset_fields(*self._fields, self.frames, rewards, is_first)
        self.steps[:] = 0
        return self.outcome(self.frames.copy(), rewards)

    def step(self, actions: np.ndarray) -> Outcome:
        actions, rewards = self.checked(actions), np.zeros(self.agents, FLOAT32)
        done, max_reached = np.zeros(self.agents, BOOL), np.zeros(self.agents, BOOL)
        endings = done, max_reached, self.final_observations
        step_fields(*self._fields, self.steps, actions, self.frames, rewards, *endings)
        return Outcome(self.frames.copy(), rewards, done, max_reached, False)


def records(bodies: np.ndarray) -> np.ndarray:
    """The `bodies` of a simulator or a snapshot, by name: `records(bodies)[field]["position"]`."""
    return bodies.view(BODY)[..., 0]


@compiled
def step_fields(
    bodies: np.ndarray,
    contacts: np.ndarray,
    streams: np.ndarray,
    steps: np.ndarray,
    actions: np.ndarray,
    frames: np.ndarray,
    rewards: np.ndarray,
    done: np.ndarray,
    max_reached: np.ndarray,
    final_observations: np.ndarray,
) -> None:
    for field in range(len(bodies)):
        a, b, c, d = rows = rows_of(field, len(bodies))
        chosen = int(actions[a, 0]), int(actions[b, 0]), int(actions[c, 0]), int(actions[d, 0])
        goal = play(bodies[field], contacts, chosen, TICKS_PER_STEP, rows, rewards)
        observe(bodies[field], rows, frames)
        steps[field] += 1
        if goal or steps[field] == EPISODE_STEPS:
            for row in rows:
                done[row], max_reached[row] = True, steps[field] == EPISODE_STEPS
                for entry in range(STACK * FRAME):
                    final_observations[row, entry] = frames[row, entry]
            begin_match(bodies[field], streams[field], rows, frames)
            steps[field] = 0


@compiled
def reset_fields(
    bodies: np.ndarray,
    contacts: np.ndarray,
    streams: np.ndarray,
    frames: np.ndarray,
    rewards: np.ndarray,
    is_first: bool,
) -> None:
    """Before any reset but the first, Unity plays one more tick."""
    for field in range(len(bodies)):
        rows, zero = rows_of(field, len(bodies)), np.int64(0)
        goal = play(
            bodies[field], contacts, (zero, zero, zero, zero), int(not is_first), rows, rewards
        )
        for _ in range(1 + abs(goal)):
            begin_match(bodies[field], streams[field], rows, frames)


@helper
def rows_of(field: int, fields: int) -> tuple[int, int, int, int]:
    goalie, striker = 2 * field, 2 * (fields + field)
    return goalie, goalie + 1, striker, striker + 1


@helper
def play(
    bodies: np.ndarray,
    contacts: np.ndarray,
    actions: tuple,
    ticks: int,
    rows: tuple,
    rewards: np.ndarray,
) -> int:
    """Returns 1 if red has scored, -1 if blue has, and otherwise 0."""
    goal = 0
    for _ in range(ticks):
        scored = tick(bodies, contacts, actions)
        goal = goal or scored
    for player in range(PLAYERS):
        role, has_won = player // 2, (goal > 0) == (player % 2 == 0)
        result = WINNERS_REWARDS[role] if has_won else LOSERS_REWARDS[role]
        rewards[rows[player]] += ticks * TICK_REWARDS[role] + abs(goal) * result
    return goal


@helper
def begin_match(bodies: np.ndarray, stream: np.ndarray, rows: tuple, frames: np.ndarray) -> None:
    for player in range(PLAYERS):
        place(bodies, player, stream)
        place(bodies, BALL, stream)  # anew after each, as in the build
        frames[rows[player]] = 0
    observe(bodies, rows, frames)


@helper
def place(bodies: np.ndarray, index: int, stream: np.ndarray) -> None:
    """Near its start, by a point of `Random.insideUnitSphere`."""
    cosine, angle = float(uniform(stream, -1.0, 1.0)), float(uniform(stream, 0.0, 2 * math.pi))
    reach, body = SCATTER * float(uniform(stream, 1.0, 0.0)) ** (1 / 3), bodies[index]
    x = CENTRE_X + START_X[index] + reach * math.sqrt(1 - cosine**2) * math.cos(angle)
    write(body["position"], (x, START_Y, CENTRE_Z + reach * cosine))
    for motion in (body["velocity"], body["spin"], body["kick"]):
        write(motion, (0.0, 0.0, 0.0))
    body["heading"], body["touches_ball"] = 90 if index % 2 else -90, False


@helper
def observe(bodies: np.ndarray, rows: tuple, frames: np.ndarray) -> None:
    for player in range(PLAYERS):
        stack = frames[rows[player]]
        for entry in range((STACK - 1) * FRAME):
            stack[entry] = stack[entry + FRAME]
        look(bodies, player, stack[-FRAME:])
