"""DDPG as the published solution behind `reacher1-batchnorm` has it: only what differs."""

from typing import Any

from torch import Tensor, nn

import ddpg_agent
from drlnd.learning import networks
from drlnd.learning.experience import Batch

Config = ddpg_agent.Config


class Agent(ddpg_agent.Agent):
    """Throughout an update, batch norm goes by each batch's own statistics."""

    def __init__(self, state_size: int, action_size: int, **options: Any) -> None:
        super().__init__(state_size, action_size, **options)
        pairs = (self.actor_local, self.actor_target), (self.critic_local, self.critic_target)
        with networks.seeded(self.random_seed):
            for local, target in pairs:
                for name, layer in local.named_modules():
                    if isinstance(layer, nn.Linear) and not name.endswith("output"):
                        # The course's template takes the outputs for the fan-in.
                        limit = layer.out_features**-0.5
                        nn.init.uniform_(layer.weight, -limit, limit)
                for trailing, leading in zip(target.parameters(), local.parameters(), strict=True):
                    trailing.copy_(leading.detach())
                target.train()

    def appraise_actor(self, batch: Batch) -> tuple[Tensor, Tensor]:
        with networks.linear_outputs(self.actor_local) as outputs:
            actions = self.actor_local(batch.states)
        return self.critic_local(batch.states, actions).mean(), outputs[-1].square().mean()
