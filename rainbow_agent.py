"""Rainbow (Hessel et al., 2018): DQN with all five of its options, and a sixth that is here.

The network learns the whole distribution of each action's return, as probabilities on fixed atoms
(Bellemare et al., 2017). Any of the other five can be switched off.
"""

from typing import Annotated, Any, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

import dqn_agent
from dqn_model import QNetwork, perturbed
from drlnd import Translator
from drlnd.learning.categorical import check_atoms_span, project
from drlnd.learning.experience import Batch


class Config(dqn_agent.Config):
    """DQN's settings, and the atoms. These must span the returns that the task can give."""

    prioritised: bool = True
    """Replay transitions with large losses more often."""
    noisy: bool = True
    """Explore through noise on the weights, whose size is learnt, in place of epsilon."""
    atoms: Annotated[int, Field(ge=2, le=1001)] = 21
    """How many evenly spaced returns the network can put probability on."""
    value_min: float = -2.0
    """The lowest of them, before `reward_scale`. The two defaults suit Banana."""
    value_max: float = 6.0
    """The highest."""

    @model_validator(mode="after")
    def _atoms_rise(self) -> Self:
        if self.value_min >= self.value_max:
            raise ValueError(f"value_min must be below value_max, which is {self.value_max}.")
        return self


class CategoricalNetwork(QNetwork):
    """Its streams hold a logit for each atom, and Q is the distribution's mean."""

    support: Tensor

    def __init__(self, translator: Translator, **settings: Any) -> None:
        super().__init__(translator, **settings)
        returns = torch.linspace(settings["value_min"], settings["value_max"], settings["atoms"])
        self.register_buffer("support", returns * settings["reward_scale"], persistent=False)

    def logits(self, states: Tensor) -> Tensor:
        """(batch, actions, atoms)"""
        x = self.hidden(self.encoder(self.translator.features(states)))
        advantages = self.action_stream(x).unflatten(1, (-1, len(self.support)))
        if self.value_stream is None:
            return advantages
        return self.value_stream(x)[:, None] + advantages - advantages.mean(1, keepdim=True)

    def forward(self, states: Tensor) -> Tensor:
        return (self.logits(states).softmax(2) * self.support).sum(2)


class Agent(dqn_agent.Agent):
    config_type = Config
    config: Config
    qnetwork_local: CategoricalNetwork
    qnetwork_target: CategoricalNetwork

    def make_network(self, **settings: Any) -> QNetwork:
        atoms = self.config.pick("atoms", "value_min", "value_max", "reward_scale")
        return CategoricalNetwork(self.translator, **atoms | settings)

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The Kullback-Leibler divergence from the distribution of r + gamma^k Z'(s', a')."""
        local, target, scale = self.qnetwork_local, self.qnetwork_target, self.config.reward_scale
        rows, support, rewards = (
            torch.arange(len(batch.states)),
            local.support,
            scale * batch.rewards,
        )
        with torch.no_grad(), perturbed(local, self.random), perturbed(target, self.random):
            ahead = target.logits(batch.next_states).softmax(2)
            next_values = local(batch.next_states) if self.config.double else ahead @ support
            best = ahead[rows, next_values.argmax(1)]
            check_atoms_span(rewards + batch.discounts * (best @ support), support, scale)
            wanted = project(best, rewards, batch.discounts, support)
        with perturbed(local, self.random):
            logs = local.logits(batch.states)[rows, batch.actions.long().squeeze(1)].log_softmax(1)
        losses = (torch.xlogy(wanted, wanted) - wanted * logs).sum(1)
        return losses, losses, logs.exp() @ support
