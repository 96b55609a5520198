"""Soccer for multi-agent libraries: a PettingZoo `ParallelEnv`."""

from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from drlnd.tasks.gymnasium_envs import Driver, spaces

PLAYERS = "red_goalie", "blue_goalie", "red_striker", "blue_striker"  # the simulator's rows


class SoccerEnv(ParallelEnv):
    """One field of the simulator. All four players act at once, and end their episode together."""

    metadata = {"name": "drlnd_soccer_v0", "render_modes": []}

    def __init__(self) -> None:
        self.possible_agents, self.render_mode = list(PLAYERS), None
        self.agents: list[str] = []
        self.driver, self.random = Driver("Soccer", copies=1), np.random.default_rng()
        brains = [brain for brain in self.driver.simulator.brains for _ in ("red", "blue")]
        observations, actions = zip(*(spaces(brain, agents=1) for brain in brains), strict=True)
        self.observation_spaces, self.action_spaces = _by_player(observations), _by_player(actions)

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        """Soccer has no options."""
        self.agents = list(PLAYERS)
        return _by_player(self.driver.reset(seed, None, self.random)), {it: {} for it in PLAYERS}

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise ValueError("No match is under way; call reset().")
        for player, space in self.action_spaces.items():
            if not space.contains(actions.get(player)):
                raise ValueError(f"{player} takes 0 to {space.n - 1}, not {actions.get(player)!r}.")
        simulator = self.driver.simulator
        outcome = simulator.step(np.array([[actions[player]] for player in PLAYERS]))
        observations, rewards, done, truncated, _ = outcome
        if done.any():
            observations, self.agents = simulator.final_observations.copy(), []
        return (
            _by_player(observations),
            _by_player(rewards.tolist()),
            _by_player((done & ~truncated).tolist()),
            _by_player(truncated.tolist()),
            {player: {} for player in PLAYERS},
        )


def _by_player(values: Any) -> dict[str, Any]:
    return dict(zip(PLAYERS, values, strict=True))
