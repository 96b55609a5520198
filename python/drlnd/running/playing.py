"""What scoring and watching share: finding the policy, and an arena that it fits."""

from contextlib import AbstractContextManager
from os import PathLike

from drlnd.learning.agent import BaseAgent
from drlnd.learning.policy import Policy
from drlnd.running.checkpoints import load_policy
from drlnd.settings import Count, ResetParameters, Seed, Settings
from drlnd.tasks.arena import Arena, Environment, open_arena
from drlnd.tasks.task import task_with_sizes

Player = BaseAgent | Policy | str | PathLike  # an agent, its actor, a checkpoint or a run folder


class Request(Settings):
    episodes: Count = 1
    seed: Seed
    reset_parameters: ResetParameters | None

    def arena(
        self, env: Environment | None, policy: Policy, train_mode: bool
    ) -> AbstractContextManager[Arena]:
        return open_arena(
            env or _simulator(policy),
            self.seed,
            train_mode=train_mode,
            reset_parameters=self.reset_parameters,
        )


def policy_of(player: Player, forward: str | None) -> Policy:
    if isinstance(player, BaseAgent):
        return player.policy
    return player if isinstance(player, Policy) else load_policy(player, forward)


def _simulator(policy: Policy) -> str:
    task = task_with_sizes(policy.translator.state_size, policy.translator.action_size)
    if not (task and task.simulator):
        raise ValueError("This policy is for none of the course's tasks, so name its environment.")
    return task.simulator


def check_fits(arena: Arena, policy: Policy) -> None:
    sizes = policy.translator.state_size, policy.translator.action_size
    needed = arena.shape["state_size"], arena.shape["action_size"]
    if sizes != needed:
        task = task_with_sizes(*sizes)
        raise ValueError(
            f"This policy is for {task.name if task else 'another task'} ({sizes[0]} observations, "
            f"{sizes[1]} actions), but {arena.description} has {needed[0]} and {needed[1]}."
        )
    arena.check_fits("This policy", discrete=policy.head == "argmax")
    if policy.head != "argmax":
        arena.check_fits("This policy", action_bounds=policy.settings["action_bounds"])
