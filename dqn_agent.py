"""Deep Q-Networks (Mnih et al., 2015).

Five later ideas are options that combine: `double`, `dueling`, `prioritised`, `noisy` and
`n_step`. A schedule is a number, or `{step: value}` points joined by straight lines.
"""

from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn, optim

from dqn_model import QNetwork, perturbed
from drlnd import BaseAgent, Translator, predict
from drlnd.learning import networks
from drlnd.learning.experience import Batch
from drlnd.learning.noise import RandomChoices
from drlnd.learning.off_policy import OffPolicyConfig, Pace, Steps, replay_buffer
from drlnd.learning.schedule import PeriodSchedule, PositiveSchedule, ShareSchedule
from drlnd.learning.threads import torch_threads
from drlnd.settings import Count, LayerSize, LayerSizes, NonNegative, Positive, Share


class Config(OffPolicyConfig):
    """The defaults suit no task in particular. More replay settings are in `OffPolicyConfig`."""

    normalise: bool | None = False
    """Standardise observations. That blows up a flag that is seldom set, as Banana's are."""
    schedules_from_score: float | None = None
    """If set, schedules and epsilon move on only while episodes score at least this."""
    gamma: Share = 0.975
    """The discount: how much a reward one step later is worth."""
    n_step: Steps = 3
    """Steps of real reward in a target before the network's estimate takes over."""
    reward_scale: Positive = 1.0
    """Rewards are multiplied by this for learning. Scores stay as they are."""
    update_every: PeriodSchedule = 4
    """Steps between updates (a schedule)."""
    hidden_sizes: LayerSizes = (32, 32)
    """The network's hidden layers."""
    learning_rate: PositiveSchedule = 1e-3
    """A schedule."""
    weight_decay: NonNegative = 5e-4
    """The L2 penalty on its weights. It keeps the first few rewards from being learnt by heart."""
    tau: ShareSchedule = 0.08
    """How far the target moves towards the trained network (a schedule). 1 copies it."""
    target_every: Count = 1
    """Updates between those moves."""
    epsilon_start: Share = 1.0
    """The share of random actions in the first episode."""
    epsilon_decay: Share = 0.8
    """It is multiplied by this after each episode."""
    epsilon_end: Share = 0.02
    """It never falls below this."""
    random_steps: Annotated[float, Field(ge=1)] = 1
    """How many steps a random action is kept up for, on average."""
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

    def idle_settings(self) -> dict[str, str]:
        idle = ("epsilon_decay", "epsilon_end") if self.noisy else ("noisy_sigma",)
        return super().idle_settings() | dict.fromkeys(idle, "noisy")

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.stream_size and not self.dueling:
            raise ValueError("stream_size is for the dueling streams, so it needs dueling=True.")
        if self.epsilon_end > self.epsilon_start:
            raise ValueError(f"epsilon_end cannot be above epsilon_start={self.epsilon_start}.")
        return self


class Agent(BaseAgent[Config]):
    """One network, which values every action, and its trailing target."""

    config_type = Config
    discrete = True
    pauses = True  # or one lucky banana would end its exploring

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        """The options are `num_agents`, `random_seed` and `config`."""
        super().__init__(state_size, action_size, **options)
        if not self.discrete:
            raise ValueError("DQN needs discrete actions, and this task's are continuous.")
        config, self.translator = self.config, Translator.of(self)
        layers = config.pick("hidden_sizes", "dueling", "stream_size", "noisy", "noisy_sigma")
        with networks.seeded(self.random_seed):
            self.qnetwork_local = self.make_network(**layers).to(self.device)
        self.qnetwork_target = networks.target_of(self.qnetwork_local)
        self.optimizer = optim.Adam(
            self.qnetwork_local.parameters(),
            self.now(config.learning_rate),
            weight_decay=config.weight_decay,
            fused=True,
        )
        self.memory, self.pace = replay_buffer(self), Pace()
        self.epsilon, self.decayed_at = config.epsilon_start, 0
        self.choices = RandomChoices(
            self.num_agents, self.action_size, config.random_steps, self.random
        )

    def make_network(self, **settings: Any) -> QNetwork:
        return QNetwork(self.translator, **settings)

    @property
    def waits_for_a_score(self) -> bool:
        """Until an episode reaches `schedules_from_score`, it plays at random and its target rests.

        With hardly a reward to hold them down, estimates that feed on each other double with each
        episode. And noisy layers would shrink their noise before it had found anything.
        """
        return not self.clock_runs and self.epsilon == 1

    def reset(self) -> None:
        super().reset()
        self.memory.close_windows()

    def begin_episodes(self, rows: np.ndarray | slice) -> None:
        if self.clock_runs and self.decayed_at < self.steps:  # not for both `done` and a reset
            share = self.returns[rows].size / self.num_agents
            decayed = self.epsilon * self.config.epsilon_decay**share
            self.epsilon, self.decayed_at = max(decayed, self.config.epsilon_end), self.steps

    def score(self, returns: np.ndarray) -> float:
        """The best: each row plays an episode of its own, and at random their mean is nil."""
        return float(returns.max())

    def act(self, states: Any, eps: float = 0.0, *, add_noise: bool = False) -> Any:
        """A random action with probability `eps`, or else the best. `add_noise` uses our own."""
        if self.config.noisy and (eps or add_noise) and not self.waits_for_a_score:
            with perturbed(self.qnetwork_local, self.random):
                return predict(self.qnetwork_local, states).argmax(-1)
        values = predict(self.qnetwork_local, states)  # qnetwork_local(states), with no gradient
        actions = np.atleast_1d(values.argmax(-1))
        if eps or add_noise:
            self.choices.replace(actions, eps or self.epsilon)
        return actions if values.ndim > 1 else actions[0]

    def step(
        self, states: Any, actions: Any, rewards: Any, next_states: Any, dones: Any, **ending: Any
    ) -> None:
        """Remember a transition of every row, and learn if it is time."""
        self.memory.add(self.count_step(states, actions, rewards, next_states, dones, **ending))
        for _ in range(self.pace.updates_due(self, self.memory.added)):
            self.updates += 1
            sample = self.memory.sample(self.config.batch_size, self.now(self.config.priority_beta))
            if (view := self.translator.view) and view.mirror:
                # Odd and even rows in turn: a draw by priority puts a transition in the same row.
                half = slice(self.updates % 2, None, 2)
                view.mirror.reflect(
                    sample.states[half], sample.actions[half], sample.next_states[half]
                )
            self.translator.observe(sample.states)
            with torch_threads(self.config.threads):
                errors = self.learn(sample.to(self.device))
            self.memory.reprioritise(sample.slots, errors)

    def learn(self, batch: Batch) -> Tensor:
        """One update. Returns each transition's error, for prioritised replay."""
        config = self.config
        self.follow_schedule(self.optimizer, config.learning_rate)
        losses, errors, values = self.losses(batch)
        loss = batch.mean(losses)
        self.record(loss=loss, q_value=values.detach().mean() / config.reward_scale)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

        # The target trails behind, which keeps the network from chasing its own tail.
        if self.updates % config.target_every == 0 and not self.waits_for_a_score:
            self.soft_update(self.qnetwork_local, self.qnetwork_target, self.now(config.tau))
        return errors

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """(Q(s, a) - y)^2 with y = r + gamma^k Q'(s', a'); its root; and Q(s, a). Each (batch,)."""
        with torch.no_grad():
            next_values = self.next_values(batch.next_states)
            targets = self.config.reward_scale * batch.rewards + batch.discounts * next_values
        with perturbed(self.qnetwork_local, self.random):
            values = self.qnetwork_local(batch.states).gather(1, batch.actions.long()).squeeze(1)
        errors = values - targets  # without the squeeze, (batch, 1) - (batch,) would broadcast
        return errors.square(), errors, values

    def next_values(self, states: Tensor) -> Tensor:
        """Q'(s', a'). Double DQN (van Hasselt et al., 2016) lets the other network pick a'."""
        with perturbed(self.qnetwork_target, self.random):
            values = self.qnetwork_target(states)
        if not self.config.double:
            return values.amax(1)  # the highest of several noisy estimates is too high on average
        with perturbed(self.qnetwork_local, self.random):
            best = self.qnetwork_local(states).argmax(1, keepdim=True)
        return values.gather(1, best).squeeze(1)

    @torch.no_grad()
    def soft_update(self, local: nn.Module, target: nn.Module, tau: float) -> None:
        """target <- target + tau (local - target)"""
        torch.foreach.lerp_(networks.weights(target), networks.weights(local), tau)
