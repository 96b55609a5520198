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
from drlnd.learning.categorical import project
from drlnd.learning.experience import Batch
from drlnd.learning.translator import Translator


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

    def __init__(self, translator: Translator, config: Config, **settings: Any) -> None:
        super().__init__(translator, atoms=config.atoms, **settings)
        returns = torch.linspace(config.value_min, config.highest_value, config.atoms)
        self.register_buffer("support", returns * config.reward_scale, persistent=False)
        # On other atoms, the same weights would mean other values.
        self.settings |= {"value_min": config.value_min, "value_max": config.highest_value}

    def expectation(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1) @ self.support


class Agent(ddpg_agent.Agent):
    config_type = Config
    config: Config
    critic_target: DistributionalCritic

    def make_critic(self, **settings: Any) -> Critic:
        return DistributionalCritic(self.actor_local.translator, self.config, **settings)

    def critic_losses(
        self, batch: Batch, outputs: Tensor, next_outputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The cross-entropy to the distribution of r + gamma^k Z'(s', mu'(s'))."""
        critic = self.critic_target
        logits = next_outputs[0]
        if self.config.twin_critics:  # the one with the lower mean
            first, second = critic.expectation(next_outputs)
            logits = torch.where((first <= second)[:, None], logits, next_outputs[1])
        target = project(logits.softmax(1), batch.rewards, batch.discounts, critic.support)
        losses = -(target * outputs.log_softmax(2)).sum(2)
        return losses, losses
