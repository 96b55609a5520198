"""Crawler: four-legged creatures that earn reward for running at a far target, until they fall."""

from collections.abc import Mapping

import numpy as np

from unitysim.crawler.bodies import BODIES, start_pose
from unitysim.crawler.episodes import reset_blocks, step_blocks
from unitysim.crawler.observations import OBSERVATION_SIZE, PART_VALUES, TORSO_VALUES, Observations
from unitysim.crawler.state import Crawlers, Solver
from unitysim.lanes import LANES, allocate, fields
from unitysim.simulator import FLOAT32, Brain, Outcome, Simulator

# The scene stores each crawler's joints in another order, and PhysX solves them as they come.
HIP_ORDERS = "3021 1032 1203 0132 1032 2103 0321 1302 0321 1230 3012 0321".split()
WAITING_AGENT = 9  # whose first hip is solved with its other three
ACTION_SIZE = 20


class Crawler(Simulator):
    """`copies` crawlers that never touch each other. Nothing is random, so the seed is unused."""

    brains = (Brain("CrawlerBrain", OBSERVATION_SIZE, ACTION_SIZE),)
    state_arrays = ("state", "held", "started", "final_observations")

    def __init__(self, copies: int = len(HIP_ORDERS), seed: int = 0) -> None:
        super().__init__(copies, seed)
        blocks = -(-copies // LANES)
        self.state, self._scratch = allocate(Crawlers, blocks), allocate(Solver, 1)
        self._seen, self._last = allocate(Observations, blocks), allocate(Observations, blocks)
        self.held = np.zeros(self.action_shape, np.float32)  # the last actions; 0 after a restart
        self.started = np.zeros(1, bool)
        self.final_observations = np.zeros(self.observation_shape, np.float32)

        agents = np.arange(blocks * LANES) % copies  # spare lanes repeat the first ones
        legs = np.array([list(map(int, order)) for order in HIP_ORDERS])[agents % len(HIP_ORDERS)]
        bodies = np.insert((1 + 2 * legs[..., None] + [0, 1]).reshape(-1, BODIES - 1), 0, 0, axis=1)
        crawlers = fields(Crawlers, self.state)
        for name, pose in zip(("position", "rotation"), start_pose(), strict=True):
            crawlers["start"][name] = _in_lanes(pose[bodies])
        waits = agents % len(HIP_ORDERS) == WAITING_AGENT
        crawlers["first_hip_waits"] = _in_lanes(waits[:, None])
        self._episode = crawlers["episode"][:, 0]
        self._action_places = _action_places(agents, bodies)
        self._observation_places = _observation_places(bodies)[:copies]

    def reset(self, parameters: Mapping[str, float] | None = None) -> Outcome:
        actions = self.held.take(self._action_places)
        reset_blocks(self.state, actions, self._seen, not self.started[0])
        self.held[:], self.started[0] = 0, True
        observations = self._seen.take(self._observation_places)
        return self.outcome(observations, np.zeros(self.agents, FLOAT32))

    def step(self, actions: np.ndarray) -> Outcome:
        self.held[:] = self.checked(actions)
        actions = self.held.take(self._action_places)
        some_ended = step_blocks(self.state, self._scratch, actions, self._seen, self._last)
        observations, rewards = self._seen.take(self._observation_places), self._of_rows("reward")
        if not some_ended:
            return self.outcome(observations, rewards)
        done = self._of_rows("done") > 0
        self.final_observations[done] = self._last.take(self._observation_places[done])
        self.held[done] = 0
        return Outcome(observations, rewards, done, self._of_rows("timed_out") > 0, False)

    def _of_rows(self, name: str) -> np.ndarray:
        return self._episode[name].flatten()[: self.agents]


def _in_lanes(rows: np.ndarray) -> np.ndarray:
    """From (agents, ...) to (blocks, ..., lanes)."""
    return np.moveaxis(rows.reshape(-1, LANES, *rows.shape[1:]), 1, -1)


def _action_places(agents: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """Where each lane finds its joints' twists, swings and strengths among all the actions."""
    joints = [(0, 0, 0)]  # the torso has none, and a knee does not swing
    for leg in range(4):
        joints += [(2 * leg, 2 * leg + 1, 12 + leg), (8 + leg, 0, 16 + leg)]
    places = _in_lanes(ACTION_SIZE * agents[:, None, None] + np.array(joints)[bodies])
    return places.reshape(len(places), -1)


def _observation_places(bodies: np.ndarray) -> np.ndarray:
    """Where each agent's observations lie among the lanes, with its legs back in Unity's order."""
    parts = bodies[:, 1:].argsort(1)[..., None] * PART_VALUES + np.arange(PART_VALUES)
    torso = np.tile(np.arange(TORSO_VALUES), (len(bodies), 1))
    columns = np.hstack([torso, TORSO_VALUES + parts.reshape(len(bodies), -1)])
    block, lane = np.divmod(np.arange(len(bodies))[:, None], LANES)
    return (block * OBSERVATION_SIZE + columns) * LANES + lane
