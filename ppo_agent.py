"""Proximal Policy Optimization (Schulman et al., 2017).

A2C (Mnih et al., 2016) and MAPPO's centralised critic (Yu et al., 2022) are options. A schedule
is a number, or `{step: value}` points joined by straight lines.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.distributions import Categorical, Normal

from drlnd import BaseAgent, BaseConfig, Translator, predict
from drlnd.learning import networks
from drlnd.learning.experience import UNSEEN
from drlnd.learning.returns import generalised_advantages, running_returns
from drlnd.learning.rollout import Lesson, Rollout
from drlnd.learning.schedule import NonNegativeSchedule, PositiveSchedule
from drlnd.learning.threads import torch_threads
from drlnd.settings import BatchSize, Count, LayerSizes, Positive, Share
from ppo_model import Activation, Actor, Critic


class Config(BaseConfig):
    """The defaults suit no task in particular."""

    hidden_sizes: LayerSizes = (64, 64)
    """The hidden layers of both networks."""
    activation: Activation = "relu"
    """What follows each of them: "relu" or "tanh"."""
    initial_deviation: Positive = 1.0
    """Where the Gaussian's trainable standard deviation starts, with actions from -1 to 1."""
    rollout_steps: Count = 128
    """Steps between rounds of learning. A step moves all agents."""
    epochs: PositiveSchedule = 4
    """Passes over each rollout (a schedule). 0.25 is one pass over every fourth rollout."""
    minibatch_size: BatchSize = 320
    """Transitions in one update, roughly: a rollout is split into equal parts."""
    gamma: Share = 0.95
    """The discount: how much a reward one step later is worth."""
    gae_lambda: Share = 0.9
    """From 0, where advantages trust the critic, to 1, where they trust only real rewards."""
    scale_rewards: bool = True
    """The critic learns values divided by the return's deviation. Scores stay as they are."""
    clip: PositiveSchedule = 0.2
    """An action's probability gains nothing from changing by more than this share (a schedule)."""
    entropy_bonus: NonNegativeSchedule = 0.0
    """The weight of the policy's entropy, which keeps it exploring (a schedule)."""
    value_weight: Positive = 0.5
    """The weight of the critic's squared error."""
    learning_rate: PositiveSchedule = 1e-3
    """Of both networks (a schedule)."""
    max_gradient_norm: Positive | None = 0.5
    """A longer gradient, of both networks together, is shortened to this."""
    a2c: bool = False
    """A2C: one update on each whole rollout, whatever `epochs` and `minibatch_size` say."""
    centralised_critic: bool = False
    """MAPPO: the critic sees the whole team's observations. Each actor sees only its own."""

    def idle_settings(self) -> dict[str, str]:
        return dict.fromkeys(("epochs", "minibatch_size", "clip") if self.a2c else (), "a2c")


def clipped_surrogate(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """min(r A, clip(r) A): moving further than the clip can lose, but cannot gain."""
    return torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)


class Agent(BaseAgent[Config]):
    """One actor and one critic, shared by all arms or rackets."""

    config_type = Config

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        """The options are `num_agents`, `random_seed`, `config`, and those of `BaseAgent`."""
        super().__init__(state_size, action_size, **options)
        config, rows, self.translator = self.config, self.num_agents, Translator.of(self)
        team_size = self.team_size if config.centralised_critic else 1
        if config.centralised_critic and rows > 1 and (team_size < 2 or rows % team_size):
            raise ValueError(
                f"centralised_critic needs the {rows} agents to play in teams, but "
                f"team_size={team_size}; for Tennis, build the agent with team_size=2."
            )
        layers = self.translator, config.hidden_sizes, config.activation
        with networks.seeded(self.random_seed):
            self.actor_local = self.make_actor().to(self.device)
            self.critic_local = Critic(*layers, team_size).to(self.device)
        both = [*self.actor_local.parameters(), *self.critic_local.parameters()]
        self.optimizer = optim.Adam(both, self.now(config.learning_rate), eps=1e-5, fused=True)
        self.rollout = Rollout(config.rollout_steps, rows, self.state_size, self.action_width)
        self.owed = 0.0  # the fraction of an epoch left over from the last round

    def make_actor(self) -> Any:
        config = self.config
        return Actor(
            self.translator, config.hidden_sizes, config.activation, config.initial_deviation
        )

    def reset(self) -> None:
        super().reset()
        self.rollout.cut()

    def act(self, states: Any, add_noise: bool = True) -> Any:
        """a ~ pi(.|s), or without noise the likeliest action. `judge` must match what is drawn."""
        samples = predict(self.actor_local, states)  # actor_local(states), with no gradient
        if add_noise and self.discrete:  # the largest logit is then a draw from the softmax
            samples += self.random.gumbel(size=samples.shape)
        elif add_noise:
            deviations = self.reach * np.exp(self.actor_local.log_deviation.tolist(), dtype="f")
            samples += deviations * self.random.standard_normal(samples.shape, np.float32)
        actions = samples.argmax(-1) if self.discrete else self.clip(samples)
        if add_noise:
            self.rollout.begin_step(
                states, actions[..., None] if self.discrete else samples, actions
            )
        return actions

    def judge(self, states: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's log-probability, and the policy's mean entropy."""
        outputs = self.actor_local(states)
        if self.discrete:
            choices = Categorical(logits=outputs, validate_args=False)
            return choices.log_prob(samples.squeeze(1)), choices.entropy().mean()
        reach = self.translator.reach  # so that neither depends on the actions' unit
        policy = Normal(outputs / reach, self.actor_local.log_deviation.exp(), validate_args=False)
        return policy.log_prob(samples / reach).sum(1), policy.entropy().sum(1).mean()

    def step(
        self, states: Any, actions: Any, rewards: Any, next_states: Any, dones: Any, **ending: Any
    ) -> None:
        """Remember a transition of every row. When the rollout is full, learn from it."""
        config, rollout, critic = self.config, self.rollout, self.critic_local
        rollout.finish_step(self.count_step(states, actions, rewards, next_states, dones, **ending))
        if rollout.filled < len(rollout):
            return
        rollout.filled = 0
        if config.scale_rewards:
            past = running_returns(rollout.rewards, rollout.endings, config.gamma, rollout.returns)
            critic.returns.update(past.reshape(-1, 1))
        epochs, self.owed = divmod(self.owed + (1 if config.a2c else self.now(config.epochs)), 1)
        seen = np.flatnonzero((rollout.endings != UNSEEN).reshape(-1, critic.team_size).all(1))
        if not (epochs and len(seen)):
            return
        with torch_threads(config.threads):
            lesson = self.appraise(rollout).pick(seen, critic.team_size)
            for _ in range(int(epochs)):
                for minibatch in self.minibatches(lesson):
                    self.updates += 1
                    self.learn(minibatch)
            # Only now: the policy that is judged must see a rollout as the one that played it did.
            self.translator.observe(rollout.states.reshape(-1, self.state_size))

    def minibatches(self, lesson: Lesson) -> Iterable[Lesson]:
        """One epoch."""
        size = len(lesson.states) if self.config.a2c else self.config.minibatch_size
        return lesson.minibatches(size, self.random, self.critic_local.team_size)

    @torch.no_grad()
    def appraise(self, rollout: Rollout) -> Lesson:
        """How likely each action was, and how much better it turned out than expected."""
        config, critic = self.config, self.critic_local
        with networks.evaluating(critic):
            values, next_values = (
                critic(states).squeeze(2).cpu().numpy()
                for states in (rollout.states, rollout.next_states)
            )
        estimates = generalised_advantages(
            rollout.rewards, values, next_values, rollout.endings, config.gamma, config.gae_lambda
        )
        states, samples, advantages, returns = (
            torch.tensor(array, device=self.device).flatten(0, 1)
            for array in (rollout.states, rollout.samples, estimates, values + estimates)
        )
        with networks.evaluating(self.actor_local):  # as when it played
            log_probabilities, _ = self.judge(states, samples)
        return Lesson(states, samples, log_probabilities, advantages, returns)

    def standardised(self, advantages: Tensor) -> Tensor:
        deviation, mean = torch.std_mean(advantages, correction=0)
        return (advantages - mean) / (deviation + 1e-8)

    def learn(self, batch: Lesson) -> None:
        """One update. A rollout's first has ratios of 1, and so is A2C's plain policy gradient."""
        config, clip = self.config, self.now(self.config.clip)
        self.follow_schedule(self.optimizer, config.learning_rate)
        advantages = self.standardised(batch.advantages)

        log_probabilities, entropy = self.judge(batch.states, batch.samples)
        log_ratios = log_probabilities - batch.log_probabilities
        actor_loss = -clipped_surrogate(log_ratios.exp(), advantages, clip).mean()
        errors = self.critic_local(batch.states).squeeze(1) - batch.returns
        critic_loss = (errors * self.critic_local.returns.scale).square().mean()
        bonus = self.now(config.entropy_bonus) * entropy
        loss = actor_loss + config.value_weight * critic_loss - bonus

        changes = log_ratios.detach().expm1()  # ratio - 1
        self.record(
            actor_loss=actor_loss,
            critic_loss=critic_loss,
            entropy=entropy,
            approximate_kl=(changes - log_ratios.detach()).mean(),
            clipped_share=(changes.abs() > clip).float().mean(),
        )
        self.optimizer.zero_grad()
        loss.backward()
        if self.updates < self.actor_waits:
            self.actor_local.zero_grad()
        if config.max_gradient_norm:
            nn.utils.clip_grad_norm_(networks.trainable(self.optimizer), config.max_gradient_norm)
        self.optimizer.step()
