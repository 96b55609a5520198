"""Distributed Distributional DDPG (Barth-Maron et al., 2018): only what differs from DDPG.

The critic learns the whole distribution of the return, as probabilities on fixed atoms. The
paper's other parts are already DDPG's here: parallel arms, `n_step` and `prioritised`.
"""

from typing import Annotated, Any, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

import ddpg_agent
from ddpg_model import Critic
from drlnd import Translator
from drlnd.learning.categorical import check_atoms_span, project
from drlnd.learning.experience import Batch


class Config(ddpg_agent.Config):
    """DDPG's settings, and the atoms. These must span the returns that the task can give."""

    atoms: Annotated[int, Field(ge=2, le=1001)] = 21
    """How many evenly spaced returns the critic can put probability on."""
    value_min: float = 0.0
    """The lowest of them, before `reward_scale`."""
    value_max: float | None = None
    """The highest. None is Reacher's: 0.04 at every step, or 0.04 / (1 - gamma)."""

    @property
    def highest_value(self) -> float:
        return 0.04 / max(1 - self.gamma, 1e-3) if self.value_max is None else self.value_max

    @model_validator(mode="after")
    def _atoms_rise(self) -> Self:
        if self.value_min >= self.highest_value:
            raise ValueError(f"value_min must be below value_max, which is {self.highest_value}.")
        return self


class DistributionalCritic(Critic):
    """Its last layer holds a logit for each atom, and Q is the distribution's mean."""

    support: Tensor

    def __init__(self, translator: Translator, **settings: Any) -> None:
        super().__init__(translator, **settings)
        returns = torch.linspace(settings["value_min"], settings["value_max"], settings["atoms"])
        self.register_buffer("support", returns * settings["reward_scale"], persistent=False)

    def logits(self, states: Tensor, actions: Tensor) -> Tensor:
        """(batch, atoms)"""
        return super().forward(states, actions)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.logits(states, actions).softmax(1) @ self.support[:, None]


class Agent(ddpg_agent.Agent):
    config_type = Config
    config: Config
    critic_target: DistributionalCritic

    def make_critic(self, **settings: Any) -> Critic:
        atoms = self.config.pick("atoms", "value_min", "reward_scale")
        return DistributionalCritic(
            self.translator, value_max=self.config.highest_value, **atoms | settings
        )

    def critic_losses(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-entropy to the distribution of r + gamma^k Z'(s', a'): (critics, batch)."""
        support, rewards = self.critic_target.support, self.config.reward_scale * batch.rewards
        with torch.no_grad():
            ahead = [z.logits(batch.next_states, next_actions) for z in self.critic_target.twins()]
            chances = torch.stack(ahead).softmax(2)
            modest = chances[(chances @ support).argmin(0), range(len(rewards))]  # of the twins
            returns = rewards + batch.discounts * (modest @ support)
            check_atoms_span(returns, support, self.config.reward_scale)
            target = project(modest, rewards, batch.discounts, support)
        logits = [z.logits(batch.states, batch.actions) for z in self.critic_local.twins()]
        losses = -(target * torch.stack(logits).log_softmax(2)).sum(2)
        return losses, losses
