"""PPO for Soccer's team: only what differs.

A goalie and a striker each act on what they alone see. They share the team's reward, and a critic
that sees what both do. With `self_play` they learn against their earlier selves.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from torch import Tensor, nn

import ppo_agent
from drlnd import Network, Translator, predict
from drlnd.learning.pool import Pool
from drlnd.settings import Count, Share
from drlnd.tasks.match import CHOICES
from ppo_model import Activation, hidden_layers, orthogonal


class Config(ppo_agent.Config):
    normalise: bool | None = False
    """Standardise observations. That blows up a flag that is seldom set, as Soccer's are."""
    self_play: Share = 0.0
    """The share of fields on which an earlier self is the opponent. The rest meet random play."""
    pool_size: Annotated[int, Field(ge=1, le=1000)] = 20
    """Self-play: how many earlier selves are kept."""
    pool_every: Count = 2000
    """Self-play: steps between the moments at which the present self joins them."""

    def idle_settings(self) -> dict[str, str]:
        idle = () if self.self_play else ("pool_size", "pool_every")
        return super().idle_settings() | dict.fromkeys(idle, "self_play")


class Team(Network):
    """Two policies as one: the logit of a pair of choices is the sum of the two players' logits.

    Then pi(g, s) = pi(g) pi(s), so each player can still be run by itself.
    """

    def __init__(
        self, translator: Translator, hidden_sizes: tuple[int, ...], activation: Activation
    ) -> None:
        super().__init__(translator, hidden_sizes=hidden_sizes, activation=activation)
        sizes = translator.feature_size // 2, *hidden_sizes
        self.goalie, self.striker = (hidden_layers(sizes, activation) for _ in CHOICES)
        for player, choices in zip((self.goalie, self.striker), CHOICES, strict=True):
            player.add_module("output", orthogonal(nn.Linear(sizes[-1], choices), 0.01))

    def forward(self, states: Tensor) -> Tensor:
        goalies, strikers = self.translator.features(states).chunk(2, dim=1)
        return (self.goalie(goalies).unsqueeze(2) + self.striker(strikers).unsqueeze(1)).flatten(1)


class Agent(ppo_agent.Agent):
    config_type = Config
    config: Config
    discrete = True

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        if action_size != CHOICES[0] * CHOICES[1]:
            raise ValueError("This agent is a goalie and a striker, so it is for Soccer alone.")
        super().__init__(state_size, action_size, **options)
        self.pool = Pool(self.actor_local, self.config.pool_size if self.config.self_play else 1)

    def make_actor(self) -> Network:
        return Team(self.translator, self.config.hidden_sizes, self.config.activation)

    @property
    def opponent(self) -> Any:
        """`drlnd.train` lets this play the other team. None leaves it to random play."""
        return self.oppose if self.config.self_play else None

    def oppose(self, states: np.ndarray) -> np.ndarray:
        logits = predict(self.pool.network(), states)
        logits[max(1, round(self.config.self_play * len(states))) :] = 0  # these play at random
        return (logits + self.random.gumbel(size=logits.shape)).argmax(1)

    def step(self, *transition: Any, **ending: Any) -> None:
        super().step(*transition, **ending)
        if self.config.self_play and self.steps % self.config.pool_every == 0:
            self.pool.add(self.actor_local)
        if self.config.self_play and not self.rollout.filled:
            self.pool.draw(self.random)
