"""Deep Deterministic Policy Gradient (Lillicrap et al., 2016).

TD3's three changes (Fujimoto et al., 2018) are options: `twin_critics`, `actor_every` and
`target_noise`. A schedule is a number, or `{step: value}` points joined by straight lines.
"""

from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn, optim

from ddpg_model import Actor, Critic, Norm
from drlnd import BaseAgent, Network, Translator, predict
from drlnd.learning import networks
from drlnd.learning.experience import Batch
from drlnd.learning.noise import OrnsteinUhlenbeck
from drlnd.learning.off_policy import OffPolicyConfig, Pace, replay_buffer
from drlnd.learning.schedule import (
    NonNegativeSchedule,
    PeriodSchedule,
    PositiveSchedule,
    ShareSchedule,
)
from drlnd.learning.threads import torch_threads
from drlnd.settings import Count, LayerSizes, NonNegative, Positive, Share


class Config(OffPolicyConfig):
    """The defaults suit no task in particular. Replay settings are in `OffPolicyConfig`."""

    schedules_from_score: float | Literal["auto"] | None = "auto"
    """Schedules wait at step 0 until an episode scores this. "auto": 30 in Reacher, else None."""
    update_every: PeriodSchedule = {10_000: 4, 50_000: 40}
    """Steps between rounds of learning (a schedule). A step moves all arms."""
    hidden_sizes: LayerSizes = (64, 64)
    """The hidden layers of both networks."""
    actor_norm: Norm | None = None
    """Normalise the actor's first hidden layer: "batch", "layer" or None."""
    critic_norm: Norm | None = "layer"
    """The same for the critic."""
    action_joins_after: Annotated[int, Field(ge=0, le=1)] = 0
    """Layers of the critic that see the state alone: 0, or 1 as in the paper."""
    lr_actor: PositiveSchedule = {10_000: 1e-3, 50_000: 2e-4}
    """The actor's learning rate (a schedule)."""
    lr_critic: PositiveSchedule = 2e-3
    """The critic's learning rate (a schedule)."""
    tau: ShareSchedule = 0.1
    """How far the targets move towards the trained networks at each actor update (a schedule)."""
    weight_decay: NonNegative = 0.0
    """The L2 penalty on the critic's weights."""
    max_gradient_norm: Positive | None = None
    """Longer gradients are shortened to this."""
    saturation_penalty: NonNegative = 0.04
    """Keeps the actor's output before tanh small, where tanh still has a slope."""
    noise: Literal["ou", "gaussian"] = "ou"
    """Ornstein-Uhlenbeck noise, which lingers from step to step, or independent draws."""
    noise_sigma: NonNegativeSchedule = {0: 0.5, 20_000: 0.2}
    """The size of each draw, with actions from -1 to 1 (a schedule)."""
    noise_theta: Share = 0.8
    """The share of Ornstein-Uhlenbeck noise that fades at each step."""
    twin_critics: bool = False
    """TD3: learn two critics, and take the target from the more modest one."""
    actor_every: Count = 1
    """TD3: critic updates for each update of the actor and the targets."""
    target_noise: NonNegative = 0.0
    """TD3: blur the target's action by this much, cut off at 2.5 times as much."""

    def idle_settings(self) -> dict[str, str]:
        return super().idle_settings() | ({} if self.noise == "ou" else {"noise_theta": "noise"})


class Agent(BaseAgent[Config]):
    """One actor and one critic, learning from the experience of all arms."""

    config_type = Config

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        """The options are `num_agents`, `random_seed`, `config` and `action_bounds`."""
        super().__init__(state_size, action_size, **options)
        if self.discrete:
            raise ValueError("DDPG needs continuous actions, and this task's are discrete.")
        config, self.translator = self.config, Translator.of(self)
        with networks.seeded(self.random_seed):
            self.actor_local = self.make_actor()
            self.critic_local = self.make_critic(
                **config.pick("hidden_sizes", "critic_norm", "action_joins_after", "twin_critics")
            )
        self.actor_target = networks.target_of(self.actor_local.to(self.device))
        self.critic_target = networks.target_of(self.critic_local.to(self.device))
        actor, critic = self.actor_local.parameters(), self.critic_local.parameters()
        self.actor_optimizer = optim.Adam(actor, self.now(config.lr_actor), fused=True)
        self.critic_optimizer = optim.Adam(
            critic, self.now(config.lr_critic), weight_decay=config.weight_decay, fused=True
        )
        theta = config.noise_theta if config.noise == "ou" else 1.0
        self.noise = OrnsteinUhlenbeck(self.num_agents, self.reach, theta, self.random)
        self.memory, self.pace = replay_buffer(self), Pace()

    def make_actor(self) -> Network:
        return Actor(self.translator, self.config.hidden_sizes, self.config.actor_norm)

    def make_critic(self, **settings: Any) -> Critic:
        return Critic(self.translator, **settings)

    def reset(self) -> None:
        super().reset()
        self.memory.close_windows()

    def begin_episodes(self, arms: np.ndarray | slice) -> None:
        self.noise.reset(arms)

    def act(self, states: Any, add_noise: bool = True) -> np.ndarray:
        """a = mu(s) + noise"""
        actions = predict(self.actor_local, states)  # actor_local(states), with no gradient
        if add_noise:
            actions += self.noise.sample(actions.shape, self.now(self.config.noise_sigma))
        return self.clip(actions)

    def step(
        self, states: Any, actions: Any, rewards: Any, next_states: Any, dones: Any, **ending: Any
    ) -> None:
        """Remember a transition of every arm, and learn if it is time."""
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
        config = self.config
        self.follow_schedule(self.critic_optimizer, config.lr_critic)
        self.follow_schedule(self.actor_optimizer, config.lr_actor)

        # The critic moves towards what the target networks expect from the next state on.
        with torch.no_grad():
            next_actions = self.smooth(self.actor_target(batch.next_states))
        losses, errors = self.critic_losses(batch, next_actions)
        critic_loss = batch.mean(losses)
        self.record(critic_loss=critic_loss)
        self.critic_optimizer.zero_grad()
        critic_loss.backward()
        self.clip_gradients(self.critic_local)
        self.critic_optimizer.step()
        if self.updates % config.actor_every:
            return errors

        # The actor moves towards the actions that the critic values most.
        value, saturation = self.appraise_actor(batch)
        actor_loss = config.saturation_penalty * saturation - value
        self.record(actor_loss=actor_loss, q_value=value / config.reward_scale)
        self.actor_optimizer.zero_grad()
        actor_loss.backward(inputs=networks.trainable(self.actor_optimizer))  # spares the critic's
        self.clip_gradients(self.actor_local)
        if self.updates >= self.actor_waits:
            self.actor_optimizer.step()

        # The targets trail behind, which keeps the critic from chasing its own tail.
        self.soft_update(self.critic_local, self.critic_target, self.now(config.tau))
        self.soft_update(self.actor_local, self.actor_target, self.now(config.tau))
        return errors

    def critic_losses(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Tensor]:
        """(Q(s, a) - y)^2 with y = r + gamma^k Q'(s', a'), and its root: (critics, batch)."""
        with torch.no_grad():
            ahead = [q(batch.next_states, next_actions) for q in self.critic_target.twins()]
            next_values = torch.cat(ahead, dim=1).amin(1)
            targets = self.config.reward_scale * batch.rewards + batch.discounts * next_values
        values = [q(batch.states, batch.actions) for q in self.critic_local.twins()]
        errors = torch.cat(values, dim=1).T - targets  # (batch, 1) - (batch,) would broadcast
        return errors.square(), errors

    def appraise_actor(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The mean of Q(s, mu(s)), and the mean square of what goes into the actor's tanh."""
        with networks.linear_outputs(self.actor_local) as outputs:
            actions = self.actor_local(batch.states)
        with networks.evaluating(self.critic_local):
            return self.critic_local(batch.states, actions).mean(), outputs[-1].square().mean()

    def smooth(self, actions: Tensor) -> Tensor:
        """TD3's target policy smoothing: the actor cannot exploit a narrow peak of the critic."""
        if not self.config.target_noise:
            return actions
        draws = self.random.standard_normal(actions.shape, np.float32).clip(-2.5, 2.5)
        centre, reach = self.translator.centre, self.translator.reach
        noisy = actions + self.config.target_noise * reach * actions.new_tensor(draws)
        return noisy.clamp(centre - reach, centre + reach)

    def clip_gradients(self, network: nn.Module) -> None:
        if self.config.max_gradient_norm:
            nn.utils.clip_grad_norm_(network.parameters(), self.config.max_gradient_norm)

    @torch.no_grad()
    def soft_update(self, local: nn.Module, target: nn.Module, tau: float) -> None:
        """target <- target + tau (local - target)"""
        torch.foreach.lerp_(networks.weights(target), networks.weights(local), tau)
