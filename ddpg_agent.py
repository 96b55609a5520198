"""Deep Deterministic Policy Gradient (Lillicrap et al., 2016).

TD3's three changes (Fujimoto et al., 2018) are options: `twin_critics`, `actor_every` and
`target_noise`. A schedule is a number, or `{step: value}` points joined by straight lines.
"""

from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ddpg_model import Actor, Critic
from drlnd.learning.experience import Batch
from drlnd.learning.networks import Norm, Target, running_statistics
from drlnd.learning.noise import OrnsteinUhlenbeck
from drlnd.learning.off_policy import OffPolicyAgent, OffPolicyConfig
from drlnd.learning.optimizer import Optimizer
from drlnd.learning.policy import Network
from drlnd.learning.schedule import (
    NonNegativeSchedule,
    PeriodSchedule,
    PositiveSchedule,
    ShareSchedule,
)
from drlnd.settings import Count, LayerSizes, NonNegative, Positive, Share


class Config(OffPolicyConfig):
    """The defaults are tuned for Reacher's 20 arms. Replay settings are in `OffPolicyConfig`."""

    schedules_from_score: float | None = 30.0
    """Schedules wait at their step 0 until an episode has scored this. None: they do not wait."""
    update_every: PeriodSchedule = {0: 4, 1000: 12, 6000: 80, 15_000: 400}
    """Steps between rounds of learning (a schedule). A step moves all arms."""
    hidden_sizes: LayerSizes = (64, 64)
    """The hidden layers of both networks."""
    actor_norm: Norm | None = None
    """Normalise the actor's first hidden layer: "batch", "layer" or None."""
    critic_norm: Norm | None = "layer"
    """The same for the critic."""
    action_joins_after: Annotated[int, Field(ge=0, le=1)] = 0
    """Layers of the critic that see the state alone: 0, or 1 as in the paper."""
    lr_actor: PositiveSchedule = {0: 2.5e-3, 1000: 1.5e-3, 8000: 4e-4, 30_000: 1e-4}
    """The actor's learning rate (a schedule)."""
    lr_critic: PositiveSchedule = {0: 3e-3, 6000: 1e-3}
    """The critic's learning rate (a schedule)."""
    tau: ShareSchedule = 0.25
    """How far the targets move towards the trained networks at each actor update (a schedule)."""
    weight_decay: NonNegative = 0.0
    """The L2 penalty on the critic's weights."""
    max_gradient_norm: Positive | None = None
    """Longer gradients are shortened to this."""
    saturation_penalty: NonNegative = 0.04
    """Keeps the actor's output before tanh small, where tanh still has a slope."""
    noise: Literal["ou", "gaussian"] = "ou"
    """Ornstein-Uhlenbeck noise, which lingers from step to step, or independent draws."""
    noise_sigma: NonNegativeSchedule = {0: 0.7, 2000: 0.3}
    """The size of each draw, with actions from -1 to 1 (a schedule)."""
    noise_theta: Share = 0.8
    """The share of Ornstein-Uhlenbeck noise that fades at each step."""
    twin_critics: bool = False
    """TD3: learn two critics, and take the target from the more modest one."""
    actor_every: Count = 1
    """TD3: critic updates for each update of the actor and the targets."""
    target_noise: NonNegative = 0.0
    """TD3: blur the target's action by this much, cut off at 2.5 times as much."""


class Agent(OffPolicyAgent[Config]):
    """One actor and one critic, learning from the experience of all arms."""

    config_type = Config

    def build(self) -> None:
        config = self.config
        if self.discrete:
            raise ValueError("DDPG needs continuous actions, and this task's are discrete.")
        self.actor_local = Actor(
            self.state_size,
            self.action_size,
            action_bounds=self.action_bounds,
            **config.pick("hidden_sizes", "actor_norm", "view", "normalise"),
        ).to(self.device)
        self.critic_local = self.make_critic(
            **config.pick("hidden_sizes", "critic_norm", "action_joins_after", "twin_critics")
        ).to(self.device)
        self.targets = Target(self.actor_local), Target(self.critic_local)
        self.actor_target, self.critic_target = self.targets[0].network, self.targets[1].network
        self.actor_optimizer = Optimizer(self.actor_local)
        self.critic_optimizer = Optimizer(self.critic_local, weight_decay=config.weight_decay)
        theta = config.noise_theta if config.noise == "ou" else 1.0
        self.noise = OrnsteinUhlenbeck((self.num_agents, self.action_size), theta, self.random)

    def make_critic(self, **settings: Any) -> Critic:
        return Critic(self.actor_local.translator, **settings)

    def networks(self) -> dict[str, Network]:
        return {"actor": self.actor_local, "critic": self.critic_local}

    def choose(self, states: np.ndarray) -> np.ndarray:
        """a = mu(s) + noise"""
        return self.actor_local.act(states, self.noise.sample(self.now(self.config.noise_sigma)))

    def begin_episodes(self, arms: np.ndarray | slice) -> None:
        self.noise.reset(arms)

    def learn(self, batch: Batch) -> Tensor:
        """One update. Returns each transition's error, for prioritised replay."""
        config, clip = self.config, self.config.max_gradient_norm

        # The critic moves towards what the target networks expect from the next state on.
        with torch.no_grad():
            next_actions = self.blur(self.actor_target.layers(batch.next_features).tanh())
            next_outputs = self.critic_target.outputs(batch.next_features, next_actions)
        outputs = self.critic_local.outputs(batch.features, batch.actions)
        losses, errors = self.critic_losses(batch, outputs, next_outputs)
        loss = batch.mean(losses)
        self.record(
            critic_loss=self.critic_optimizer.minimise(loss, self.now(config.lr_critic), clip)
        )

        if self.updates % config.actor_every == 0:
            # The actor moves towards the actions that the critic values most.
            unsquashed = self.actor_local.layers(batch.features)
            with running_statistics(self.critic_local):
                value = self.critic_local.value(batch.features, unsquashed.tanh()).mean()
            loss = config.saturation_penalty * unsquashed.square().mean() - value
            self.record(
                actor_loss=self.actor_optimizer.minimise(loss, self.now(config.lr_actor), clip),
                q_value=value.item() / config.reward_scale,
            )
            # The targets trail behind, which keeps the critic from chasing its own tail.
            for target in self.targets:
                target.follow(self.now(config.tau))
        return errors

    def critic_losses(
        self, batch: Batch, outputs: Tensor, next_outputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(Q(s, a) - y)^2 with y = r + gamma^k Q'(s', mu'(s')), and its root: (critics, batch)."""
        target = batch.rewards + batch.discounts * next_outputs.squeeze(2).amin(0)
        # Without the squeeze, (batch, 1) - (batch,) would broadcast to (batch, batch).
        errors = outputs.squeeze(2) - target
        return errors.square(), errors

    def blur(self, actions: Tensor) -> Tensor:
        """TD3's target smoothing: the actor cannot exploit a narrow peak of the critic."""
        if not self.config.target_noise:
            return actions
        draws = self.random.standard_normal(actions.shape, np.float32).clip(-2.5, 2.5)
        return (actions + self.config.target_noise * actions.new_tensor(draws)).clamp(-1, 1)
