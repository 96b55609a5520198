"""Soft Actor-Critic, with automatic temperature (Haarnoja et al., 2018).

The agent earns its policy's entropy, times the temperature alpha, on top of the rewards. So it
explores by itself, wherever that costs little. A schedule is a number, or `{step: value}` points
joined by straight lines.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from ddpg_model import Critic, Norm
from drlnd import BaseAgent, Translator, predict
from drlnd.learning import networks
from drlnd.learning.experience import Batch
from drlnd.learning.off_policy import OffPolicyConfig, Pace, Steps, replay_buffer
from drlnd.learning.schedule import PeriodSchedule, PositiveSchedule, ShareSchedule
from drlnd.learning.threads import torch_threads
from drlnd.policies.acting import Sampler
from drlnd.settings import LayerSizes, NonNegative, Positive, Share
from sac_model import Actor


class Config(OffPolicyConfig):
    """More replay settings are in `OffPolicyConfig`."""

    gamma: Share = 0.97
    """The discount: how much a reward one step later is worth."""
    n_step: Steps = 2
    """Steps of real reward in a target before the network's estimate takes over."""
    update_every: PeriodSchedule = {20_000: 4, 60_000: 20}
    """Steps between rounds of learning (a schedule). A step moves all agents."""
    hidden_sizes: LayerSizes = (64, 64)
    """The hidden layers of all three networks."""
    critic_norm: Norm | None = "layer"
    """Normalise each critic's first hidden layer: "batch", "layer" or None."""
    learning_rate: PositiveSchedule = 2e-3
    """Of the actor, the critics and the temperature (a schedule)."""
    tau: ShareSchedule = 0.05
    """How far the target critics move towards the trained ones at each update (a schedule)."""
    weight_decay: NonNegative = 0.0
    """The L2 penalty on the critics' weights."""
    initial_temperature: Positive = 0.05
    """Where alpha starts, in scaled rewards."""
    target_entropy: float = -1.0
    """Alpha is steered so that the policy keeps this entropy, in nats for each action dimension."""


class Agent(BaseAgent[Config]):
    """One actor, two critics and the temperature."""

    config_type = Config

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        """The options are `num_agents`, `random_seed`, `config` and `action_bounds`."""
        super().__init__(state_size, action_size, **options)
        if self.discrete:
            raise ValueError("SAC needs continuous actions, and this task's are discrete.")
        config, self.translator = self.config, Translator.of(self)
        with networks.seeded(self.random_seed):
            self.actor_local = Actor(self.translator, config.hidden_sizes).to(self.device)
            self.critic_local = Critic(
                self.translator, config.hidden_sizes, config.critic_norm, 0, twin_critics=True
            ).to(self.device)
        self.critic_target = networks.target_of(self.critic_local)
        start = torch.tensor(math.log(config.initial_temperature), device=self.device)
        self.log_temperature = nn.Parameter(start)
        actor = [*self.actor_local.parameters(), self.log_temperature]
        rate = self.now(config.learning_rate)
        self.actor_optimizer = optim.Adam(actor, rate, fused=True)
        self.critic_optimizer = optim.Adam(
            self.critic_local.parameters(), rate, weight_decay=config.weight_decay, fused=True
        )
        self.memory, self.pace, self.sampler = replay_buffer(self), Pace(), Sampler()

    def reset(self) -> None:
        super().reset()
        self.memory.close_windows()

    def act(self, states: Any, add_noise: bool = True) -> np.ndarray:
        """a ~ pi(.|s), or without noise the action at the mean."""
        if not add_noise:
            return predict(self.actor_local, states)  # actor_local(states), with no gradient
        return self.sampler(self.actor_local, states, self.draws(np.shape(states)[:-1]))

    def draws(self, rows: tuple[int, ...]) -> np.ndarray:
        return self.random.standard_normal((*rows, self.action_size), np.float32)

    def sample(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Actions drawn from the policy, and log pi(a|s)."""
        return self.actor_local(states, states.new_tensor(self.draws(states.shape[:-1])))

    def step(
        self, states: Any, actions: Any, rewards: Any, next_states: Any, dones: Any, **ending: Any
    ) -> None:
        """Remember a transition of every row, and learn if it is time."""
        self.memory.add(self.count_step(states, actions, rewards, next_states, dones, **ending))
        for _ in range(self.pace.updates_due(self, self.memory.added)):
            self.updates += 1
            sample = self.memory.sample(self.config.batch_size, self.now(self.config.priority_beta))
            self.translator.observe(sample.states)
            with torch_threads(self.config.threads):
                errors = self.learn(sample.to(self.device))
            self.memory.reprioritise(sample.slots, errors)

    def learn(self, batch: Batch) -> Tensor:
        """One update. Returns each transition's error, for prioritised replay."""
        config, alpha = self.config, self.log_temperature.detach().exp()
        self.follow_schedule(self.critic_optimizer, config.learning_rate)
        self.follow_schedule(self.actor_optimizer, config.learning_rate)

        # y = r + gamma^k (min Q'(s', a') - alpha log pi(a'|s')), with a' drawn from the policy.
        with torch.no_grad():
            next_actions, log_pi = self.sample(batch.next_states)
            ahead = values(self.critic_target, batch.next_states, next_actions).amin(0)
            targets = config.reward_scale * batch.rewards + batch.discounts * (
                ahead - alpha * log_pi
            )
        errors = values(self.critic_local, batch.states, batch.actions) - targets
        critic_loss = batch.mean(errors.square())
        self.record(critic_loss=critic_loss)
        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.critic_optimizer.step()

        # The actor seeks value and entropy. Alpha rises while the entropy is short of its target.
        actions, log_pi = self.sample(batch.states)
        with networks.evaluating(self.critic_local):
            value = values(self.critic_local, batch.states, actions).amin(0).mean()
        entropy = -log_pi.mean()
        actor_loss = -value - alpha * entropy
        surplus = entropy.detach() - config.target_entropy * self.action_size
        self.record(actor_loss=actor_loss, q_value=value / config.reward_scale)
        self.record(entropy=entropy, temperature=alpha)
        self.actor_optimizer.zero_grad()
        loss = actor_loss + self.log_temperature * surplus
        loss.backward(inputs=networks.trainable(self.actor_optimizer))  # spares the critics'
        if self.updates >= self.actor_waits:
            self.actor_optimizer.step()

        self.soft_update(self.critic_local, self.critic_target, self.now(config.tau))
        return errors

    @torch.no_grad()
    def soft_update(self, local: nn.Module, target: nn.Module, tau: float) -> None:
        """target <- target + tau (local - target)"""
        torch.foreach.lerp_(networks.weights(target), networks.weights(local), tau)


def values(critic: Critic, states: Tensor, actions: Tensor) -> Tensor:
    """Q(s, a) by each of the twins: (2, batch)."""
    return torch.cat([q(states, actions) for q in critic.twins()], dim=1).T
