"""Multi-Agent DDPG (Lowe et al., 2017): only what differs from DDPG.

Each player has an actor of its own, which sees only that player's observation. A central critic
sees the whole team's observations and actions, so that to it the world holds still while the
partners learn. The team shares its rewards, as in the paper's cooperative games, so one critic
serves all players.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import ddpg_agent
from ddpg_model import Actor, Norm
from drlnd import Network
from drlnd.learning import networks
from drlnd.learning.experience import Batch, Step
from drlnd.learning.off_policy import replay_buffer
from drlnd.policies.policy import predict_by_team
from drlnd.policies.translator import TeamTranslator

Config = ddpg_agent.Config


class Team(Network):
    """The players' actors side by side. A row holds all their observations, or their actions."""

    def __init__(
        self, translator: TeamTranslator, hidden_sizes: tuple[int, ...], actor_norm: Norm | None
    ) -> None:
        super().__init__(translator, hidden_sizes=hidden_sizes, actor_norm=actor_norm)
        self.seen = translator.player.state_size
        self.players = nn.ModuleList(
            Actor(translator.player, hidden_sizes, actor_norm)
            for _ in range(translator.state_size // self.seen)
        )

    def forward(self, states: Tensor) -> Tensor:
        views = zip(self.players, states.split(self.seen, dim=1), strict=True)
        return torch.cat([actor(own) for actor, own in views], dim=1)


class Agent(ddpg_agent.Agent):
    """`act` and `step` take a row for each player, and the networks one for each team."""

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        super().__init__(state_size, action_size, **{"num_agents": 2, "team_size": 2} | options)
        self.memory = replay_buffer(self, self.team_size)

    def make_actor(self) -> Network:
        if self.team_size < 2 or self.num_agents % self.team_size:
            raise ValueError(
                f"MADDPG needs agents that play in teams, as in Tennis, but has "
                f"num_agents={self.num_agents} and team_size={self.team_size}."
            )
        self.translator = TeamTranslator(self.translator, self.team_size)  # the critic's too
        return Team(self.translator, self.config.hidden_sizes, self.config.actor_norm)

    def act(self, states: Any, add_noise: bool = True) -> np.ndarray:
        """a_i = mu_i(s_i) + noise"""
        actions = predict_by_team(self.actor_local, states)
        if add_noise:
            actions += self.noise.sample(actions.shape, self.now(self.config.noise_sigma))
        return self.clip(actions)

    def count_step(self, *transition: Any, **ending: Any) -> Step:
        return super().count_step(*transition, **ending).by_team(self.team_size)

    def appraise_actor(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The mean of Q(s, a_1, ..., mu_i(s_i), ..., a_n): the partners do as they did then."""
        with networks.linear_outputs(self.actor_local) as outputs:
            proposed = self.actor_local(batch.states)
        player = torch.arange(proposed.shape[1], device=self.device) // self.action_size
        with networks.evaluating(self.critic_local):
            values = [
                self.critic_local(batch.states, proposed.where(player == i, batch.actions))
                for i in range(self.team_size)
            ]
        layers = len(outputs) // self.team_size  # of each actor
        return torch.cat(values).mean(), torch.cat(outputs[layers - 1 :: layers]).square().mean()
