"""Deep Q-Networks (Mnih et al., 2015).

Five later ideas are options that combine: `double`, `dueling`, `prioritised`, `noisy` and
`n_step`. A schedule is a number, or `{step: value}` points joined by straight lines.
"""

from typing import Any, Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor

from dqn_model import QNetwork
from drlnd.learning.experience import Batch
from drlnd.learning.networks import Target
from drlnd.learning.off_policy import OffPolicyAgent, OffPolicyConfig, Steps
from drlnd.learning.optimizer import Optimizer
from drlnd.learning.policy import Network, as_array
from drlnd.learning.schedule import PeriodSchedule, PositiveSchedule, ShareSchedule
from drlnd.settings import Count, LayerSize, LayerSizes, NonNegative, Positive, Share


class Config(OffPolicyConfig):
    """The defaults are tuned for Banana. More replay settings are in `OffPolicyConfig`."""

    schedules_from_score: float | None = None
    """If set, schedules and epsilon wait until an episode has scored this."""
    gamma: Share = 0.975
    """The discount: how much a reward one step later is worth."""
    n_step: Steps = 3
    """Steps of real reward in a target before the network's estimate takes over."""
    reward_scale: Positive = 1.0
    """Rewards are multiplied by this for learning. Scores stay as they are."""
    update_every: PeriodSchedule = {1200: 4, 5000: 16, 12_000: 60, 20_000: 120}
    """Steps between updates (a schedule)."""
    hidden_sizes: LayerSizes = (32, 32)
    """The network's hidden layers."""
    learning_rate: PositiveSchedule = {1200: 4e-3, 5000: 2e-3, 30_000: 4e-4}
    """A schedule."""
    weight_decay: NonNegative = 1e-4
    """The L2 penalty on its weights. It keeps the first few rewards from being learnt by heart."""
    tau: ShareSchedule = 0.15
    """How far the target moves towards the trained network (a schedule). 1 copies it."""
    target_every: Count = 1
    """Updates between those moves."""
    epsilon_start: Share = 1.0
    """The share of random actions in the first episode."""
    epsilon_decay: Share = 0.3
    """It is multiplied by this after each episode."""
    epsilon_end: Share = 0.02
    """It never falls below this."""
    double: bool = True
    """The trained network picks the next action, and the target network scores it."""
    dueling: bool = True
    """Learn Q as the state's value plus each action's advantage."""
    stream_size: LayerSize | None = None
    """Dueling: a hidden layer of this size in each of the two streams."""
    noisy: bool = False
    """Explore through noise on the weights, whose size is learnt, in place of epsilon."""
    noisy_sigma: Positive = 0.017
    """Noisy: the size at which that noise starts."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.stream_size and not self.dueling:
            raise ValueError("stream_size is for the dueling streams, so it needs dueling=True.")
        if self.epsilon_end > self.epsilon_start:
            raise ValueError(f"epsilon_end cannot be above epsilon_start={self.epsilon_start}.")
        return self


class Agent(OffPolicyAgent[Config]):
    """One network, which values every action, and its trailing target."""

    config_type = Config
    discrete = True
    saved = (*OffPolicyAgent.saved, "epsilon", "decayed_at")

    def build(self) -> None:
        config = self.config
        if not self.discrete:
            raise ValueError("DQN needs discrete actions, and this task's are continuous.")
        self.qnetwork_local = QNetwork(
            self.state_size,
            self.action_size,
            **config.pick("hidden_sizes", "view", "normalise"),
            **config.pick("dueling", "stream_size", "noisy", "noisy_sigma"),
        ).to(self.device)
        self.target = Target(self.qnetwork_local)
        self.qnetwork_target = self.target.network
        self.optimizer = Optimizer(self.qnetwork_local, weight_decay=config.weight_decay)
        self.epsilon, self.decayed_at = config.epsilon_start, 0

    def networks(self) -> dict[str, Network]:
        return {"actor": self.qnetwork_local}

    def act(self, states: Any, eps: float = 0.0, *, add_noise: bool = False) -> Any:  # type: ignore[override]
        """As in the course, the best action unless `eps` is given. `add_noise` uses our own."""
        if not eps:
            return super().act(states, add_noise)
        actions = self.explore(as_array(states), eps)
        return actions if np.ndim(states) > 1 else actions[0]

    def choose(self, states: np.ndarray) -> np.ndarray:
        return self.explore(states, self.epsilon)

    def explore(self, states: np.ndarray, epsilon: float) -> np.ndarray:
        """A random action with probability epsilon, or else the best."""
        network = self.qnetwork_local
        if self.config.noisy:
            with network.perturbed(self.random):
                return network.act(states)
        actions = network.act(states)
        for row in (self.random.random(len(states)) < epsilon).nonzero()[0]:
            actions[row] = self.random.integers(self.action_size)
        return actions

    def begin_episodes(self, rows: np.ndarray | slice) -> None:
        if self.clock_runs and self.decayed_at < self.steps:  # not for both `done` and a reset
            share = self.returns[rows].size / self.num_agents
            decayed = self.epsilon * self.config.epsilon_decay**share
            self.epsilon, self.decayed_at = max(decayed, self.config.epsilon_end), self.steps

    def score(self, returns: np.ndarray) -> float:
        """The best: each row plays an episode of its own, and at random their mean is nil."""
        return float(returns.max())

    def learn(self, batch: Batch) -> Tensor:
        """One update. Returns each transition's error, for prioritised replay."""
        config, local = self.config, self.qnetwork_local

        # y = r + gamma^k Q'(s', a'), where a' is the best next action.
        with torch.no_grad():
            targets = batch.rewards + batch.discounts * self.next_values(batch.next_features)
        with local.perturbed(self.random):
            values = local.values(batch.features).gather(1, batch.actions.long()).squeeze(1)
        errors = values - targets  # without the squeeze, (batch, 1) - (batch,) would broadcast
        loss = self.optimizer.minimise(batch.mean(errors.square()), self.now(config.learning_rate))
        self.record(loss=loss, q_value=values.detach().mean().item() / config.reward_scale)

        # The target trails behind, which keeps the network from chasing its own tail.
        if self.updates % config.target_every == 0:
            self.target.follow(self.now(config.tau))
        return errors

    def next_values(self, features: Tensor) -> Tensor:
        """Q'(s', a'). Double DQN (van Hasselt et al., 2016) lets the other network pick a'."""
        with self.qnetwork_target.perturbed(self.random):
            values = self.qnetwork_target.values(features)
        if not self.config.double:
            return values.amax(1)  # the highest of several noisy estimates is too high on average
        with self.qnetwork_local.perturbed(self.random):
            best = self.qnetwork_local.layers(features).argmax(1, keepdim=True)
        return values.gather(1, best).squeeze(1)
