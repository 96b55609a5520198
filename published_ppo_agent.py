"""PPO as the published solution behind `tennis-course` has it: only what differs from ours."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn
from torch.distributions import Normal

import ppo_agent
from drlnd.learning import networks
from drlnd.learning.rollout import Lesson, Rollout

Config = ppo_agent.Config


class Agent(ppo_agent.Agent):
    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        super().__init__(state_size, action_size, **options)
        if self.discrete:
            raise ValueError("This PPO needs continuous actions, and this task's are discrete.")
        with networks.seeded(self.random_seed):  # torch's own start, in place of the orthogonal
            for layer in (*self.actor_local.modules(), *self.critic_local.modules()):
                if isinstance(layer, nn.Linear):
                    layer.reset_parameters()
        self.optimizer.param_groups[0]["eps"] = 1e-8

    def judge(self, states: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """For each dimension of the action apart, so that each has a ratio of its own to clip."""
        reach, deviation = self.translator.reach, self.actor_local.log_deviation.exp()
        policy = Normal(self.actor_local(states) / reach, deviation, validate_args=False)
        return policy.log_prob(samples / reach), policy.entropy().mean()

    def minibatches(self, lesson: Lesson) -> Iterator[Lesson]:
        """Drawn with replacement."""
        team_size, size = self.critic_local.team_size, self.config.minibatch_size
        teams = len(lesson.states) // team_size
        for _ in range(max(1, round(len(lesson.states) / size))):
            yield lesson.pick(self.random.integers(teams, size=size // team_size), team_size)

    def appraise(self, rollout: Rollout) -> Lesson:
        """Advantages are standardised over the whole rollout, and not in each minibatch."""
        lesson = super().appraise(rollout)
        return lesson._replace(advantages=super().standardised(lesson.advantages)[:, None])

    def standardised(self, advantages: Tensor) -> Tensor:
        return advantages
