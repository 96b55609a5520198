"""Proximal Policy Optimization (Schulman et al., 2017).

A2C (Mnih et al., 2016) and MAPPO's centralised critic (Yu et al., 2022) are options. A schedule
is a number, or `{step: value}` points joined by straight lines.
"""

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.learning.agent import BaseAgent, BaseConfig
from drlnd.learning.experience import UNSEEN, Step
from drlnd.learning.optimizer import Optimizer
from drlnd.learning.policy import Network, as_array
from drlnd.learning.returns import generalised_advantages, running_returns
from drlnd.learning.rollout import Lesson, Rollout
from drlnd.learning.schedule import NonNegativeSchedule, PositiveSchedule
from drlnd.settings import BatchSize, Count, LayerSizes, Positive, Share
from ppo_model import Activation, Actor, Critic


class Config(BaseConfig):
    """The defaults are tuned for Reacher's 20 arms, with `view="reacher"`."""

    hidden_sizes: LayerSizes = (64, 64)
    """The hidden layers of both networks."""
    activation: Activation = "relu"
    """What follows each of them: "relu" or "tanh"."""
    initial_deviation: Positive = 0.5
    """Where the Gaussian's trainable standard deviation starts, with actions from -1 to 1."""
    rollout_steps: Count = 64
    """Steps between rounds of learning. A step moves all agents."""
    epochs: PositiveSchedule = 4
    """Passes over each rollout (a schedule). 0.25 is one pass over every fourth rollout."""
    minibatch_size: BatchSize = 320
    """Transitions in one update, roughly: a rollout is split into equal parts."""
    gamma: Share = 0.9
    """The discount: how much a reward one step later is worth."""
    gae_lambda: Share = 0.8
    """From 0, where advantages trust the critic, to 1, where they trust only real rewards."""
    scale_rewards: bool = True
    """The critic learns values divided by the return's deviation. Scores stay as they are."""
    clip: PositiveSchedule = 0.2
    """An action's probability gains nothing from changing by more than this share (a schedule)."""
    entropy_bonus: NonNegativeSchedule = 0.0
    """The weight of the policy's entropy, which keeps it exploring (a schedule)."""
    value_weight: Positive = 0.5
    """The weight of the critic's squared error."""
    learning_rate: PositiveSchedule = 2e-3
    """Of both networks (a schedule)."""
    max_gradient_norm: Positive | None = 0.5
    """A longer gradient, of both networks together, is shortened to this."""
    a2c: bool = False
    """A2C: one update on each whole rollout, whatever `epochs` and `minibatch_size` say."""
    centralised_critic: bool = False
    """MAPPO: the critic sees the whole team's observations. Each actor sees only its own."""


def clipped_surrogate(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """min(r A, clip(r) A): moving further than the clip can lose, but cannot gain."""
    return torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)


class Agent(BaseAgent[Config]):
    """One actor and one critic, shared by all arms or rackets."""

    config_type = Config
    saved = (*BaseAgent.saved, "owed")

    def build(self) -> None:
        config, rows = self.config, self.num_agents
        team_size = self.team_size if config.centralised_critic else 1
        if config.centralised_critic and rows > 1 and (team_size < 2 or rows % team_size):
            raise ValueError(
                f"centralised_critic needs the {rows} agents to play in teams, but "
                f"team_size={team_size}; for Tennis, build the agent with team_size=2."
            )
        layers = config.pick("hidden_sizes", "activation")
        self.actor_local = Actor(
            self.state_size,
            self.action_size,
            discrete=self.discrete,
            action_bounds=self.action_bounds,
            **layers | config.pick("initial_deviation", "view", "normalise"),
        )
        self.critic_local = Critic(self.actor_local.translator, team_size=team_size, **layers)
        both = nn.ModuleList([self.actor_local, self.critic_local]).to(self.device)
        self.optimizer = Optimizer(both, epsilon=1e-5)
        self.rollout = Rollout(config.rollout_steps, rows, self.state_size, self.action_width)
        self.owed = 0.0  # the fraction of an epoch left over from the last round

    def networks(self) -> dict[str, Network]:
        return {"actor": self.actor_local, "critic": self.critic_local}

    def choose(self, states: np.ndarray) -> np.ndarray:
        """a ~ pi(.|s)"""
        samples, actions = self.actor_local.sample(states, self.random)
        self.rollout.begin_step(states, samples, actions)
        return actions

    def reset(self) -> None:
        super().reset()
        self.rollout.cut()

    def observe(self, step: Step) -> None:
        config, rollout = self.config, self.rollout
        rollout.finish_step(step)
        if rollout.filled < len(rollout):
            return
        rollout.filled = 0
        if config.scale_rewards:
            past = running_returns(rollout.rewards, rollout.endings, config.gamma, rollout.returns)
            self.critic_local.returns.update(past.reshape(-1, 1))
        epochs, self.owed = divmod(self.owed + (1 if config.a2c else self.now(config.epochs)), 1)
        if epochs and (rollout.endings != UNSEEN).any():
            lesson = self.appraise(rollout)
            size = len(lesson.targets) if config.a2c else config.minibatch_size
            for _ in range(int(epochs)):
                for minibatch in lesson.minibatches(size, self.random):
                    self.learn(minibatch)
            # Only now: the policy that is judged must see a rollout as the one that played it did.
            if normaliser := self.actor_local.translator.normaliser:
                normaliser.update(as_array(rollout.states))

    @torch.no_grad()
    def appraise(self, rollout: Rollout) -> Lesson:
        """How likely each action was, and how much better it turned out than expected."""
        actor, critic, config = self.actor_local, self.critic_local, self.config
        values, next_values = (
            critic(states).squeeze(2).cpu().numpy()
            for states in (rollout.states, rollout.next_states)
        )
        estimates = generalised_advantages(
            rollout.rewards, values, next_values, rollout.endings, config.gamma, config.gae_lambda
        )
        samples, advantages, targets = (
            torch.tensor(array, device=self.device).flatten(0, 1)
            for array in (rollout.samples, estimates, (values + estimates) / critic.unit)
        )
        features = actor.features(as_array(rollout.states))
        logs, _ = actor.judge(features, samples)
        lesson = Lesson(features, critic.with_team(features), samples, logs, advantages, targets)
        seen = np.flatnonzero(rollout.endings != UNSEEN)
        return lesson.pick(torch.as_tensor(seen, device=self.device))

    def learn(self, batch: Lesson) -> None:
        """One update. A rollout's first has ratios of 1, and so is A2C's plain policy gradient."""
        config, clip = self.config, self.now(self.config.clip)
        deviation, mean = torch.std_mean(batch.advantages, correction=0)
        advantages = (batch.advantages - mean) / (deviation + 1e-8)

        log_probabilities, entropy = self.actor_local.judge(batch.features, batch.samples)
        log_ratios = log_probabilities - batch.log_probabilities
        surrogate = clipped_surrogate(log_ratios.exp(), advantages, clip).mean()
        values = self.critic_local.value(batch.critic_features)
        critic_loss = nn.functional.mse_loss(values, batch.targets)
        bonus = self.now(config.entropy_bonus) * entropy
        loss = config.value_weight * critic_loss - surrogate - bonus
        self.optimizer.minimise(loss, self.now(config.learning_rate), config.max_gradient_norm)

        self.updates += 1
        changes = log_ratios.detach().expm1()  # ratio - 1
        self.record(
            actor_loss=-surrogate.item(),
            critic_loss=critic_loss.item(),
            entropy=entropy.item(),
            approximate_kl=(changes - log_ratios.detach()).mean().item(),
            clipped_share=(changes.abs() > clip).count_nonzero().item() / len(changes),
        )
