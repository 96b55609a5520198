"""Opening whatever a user calls an environment, as one `VectorEnv` with its task."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from drlnd.tasks.task import TASKS, Task
from drlnd.tasks.unity_adapter import UnityVectorEnv
from unityagents import UnityEnvironment

Environment = UnityEnvironment | gymnasium.Env | VectorEnv | str | PathLike
GYMNASIUM = "gym:"
MAX_GYMNASIUM_COPIES = 1024


class Arena:
    """An environment, what task it is, and what an agent for it must look like."""

    def __init__(self, env: UnityEnvironment | gymnasium.Env | VectorEnv, train_mode: bool) -> None:
        self.unity: UnityEnvironment | None = env if isinstance(env, UnityEnvironment) else None
        self.name: str | None  # what opens the same environment again
        if isinstance(env, UnityEnvironment):
            adapter = UnityVectorEnv(env, train_mode)
            self.env: VectorEnv = adapter
            self.name, self.description = env.file_name, env.description
            title = adapter.brain.brain_name.removesuffix("Brain")
            self.task = TASKS.get(title, Task(title))
        else:
            self.env, spec = _vectorised(env), env.spec
            if spec is None and isinstance(self.env, SyncVectorEnv):
                spec = self.env.envs[0].spec
            copies = f"*{self.env.num_envs}" if self.env.num_envs > 1 else ""
            self.name = f"{GYMNASIUM}{spec.id}{copies}" if spec and _is_stock(spec, env) else None
            self.description = f"Gymnasium's {spec.id}" if spec else "a Gymnasium environment"
            self.task = Task(spec.name, spec.reward_threshold) if spec else Task("Gymnasium")
            if spec and spec.namespace == "drlnd" and isinstance(env, VectorEnv):
                self.task = TASKS[spec.name]
        self.rows = self.env.num_envs
        self.shape: dict[str, Any] = _agent_shape(self.env) | {"team_size": self.task.team_size}

    @property
    def policy_settings(self) -> dict[str, Any]:
        """What a checkpoint must say of the task, for an actor that knows nothing of it."""
        size = self.shape["action_size"]
        bounds = self.shape.get("action_bounds", ([-1.0] * size, [1.0] * size))
        sizes = {name: self.shape[name] for name in ("state_size", "action_size", "discrete")}
        return sizes | {"view": None, "action_bounds": list(bounds)}

    def snapshot(self) -> dict[str, np.ndarray] | None:
        """The whole state of a simulator. Nothing else can give one."""
        return self.unity.snapshot() if self.unity else None

    def check_fits(self, who: str, **shape: Any) -> None:
        """Refuse an agent or a policy that was built for something else."""
        for name, given in shape.items():
            needed = self.shape[name]
            if name == "action_bounds":
                given = tuple(np.full(len(needed[0]), end, np.float32).tolist() for end in given)
            if given != needed:
                raise ValueError(
                    f"{who} has {name}={given}, but {self.description} needs {name}={needed}."
                )


@contextmanager
def open_arena(
    env: Environment,
    seed: int = 0,
    *,
    train_mode: bool = True,
    reset_parameters: Mapping[str, float] | None = None,
) -> Iterator[Arena]:
    """An environment given by name is opened with `seed`, and closed afterwards."""
    opened = _open(fspath(env), seed) if isinstance(env, str | PathLike) else env
    try:
        if isinstance(opened, UnityEnvironment):
            current = opened.reset_parameters
            if any(current.get(name) != value for name, value in (reset_parameters or {}).items()):
                opened.reset_arrays(train_mode, dict(reset_parameters or {}))
        elif reset_parameters:
            raise ValueError("reset_parameters are for Unity's tasks, not for Gymnasium's.")
        yield Arena(opened, train_mode)
    finally:
        if opened is not env:
            opened.close()


def _open(name: str, seed: int) -> UnityEnvironment | VectorEnv:
    if not name.startswith(GYMNASIUM):
        return UnityEnvironment(name, seed=seed)
    identifier, _, copies = name.removeprefix(GYMNASIUM).partition("*")
    if copies and not (copies.isdecimal() and 1 <= int(copies) <= MAX_GYMNASIUM_COPIES):
        raise ValueError(f"In {name}, * must be followed by 1 to {MAX_GYMNASIUM_COPIES} copies.")
    try:
        spec = gymnasium.spec(identifier)
        if spec.namespace == "drlnd":
            return gymnasium.make_vec(spec, int(copies or 1))
        same_step = {"autoreset_mode": AutoresetMode.SAME_STEP}
        return gymnasium.make_vec(spec, int(copies or 1), "sync", vector_kwargs=same_step)
    except gymnasium.error.Error as error:
        raise ValueError(f"Gymnasium cannot open {identifier}: {error}") from None


def _is_stock(spec: EnvSpec, env: gymnasium.Env | VectorEnv) -> bool:
    """Whether its id alone opens the same task again."""
    stock = gymnasium.registry.get(spec.id)
    if stock is None or spec.additional_wrappers or isinstance(env, VectorWrapper):
        return False
    if spec.namespace == "drlnd":  # by name, ours open as vectors
        return isinstance(env, VectorEnv)
    changed = {key for key in spec.kwargs if repr(spec.kwargs[key]) != repr(stock.kwargs.get(key))}
    vector_options = {"num_envs", "vectorization_mode", "vector_kwargs"}
    return changed <= vector_options and spec.max_episode_steps == stock.max_episode_steps


def _vectorised(env: gymnasium.Env | VectorEnv) -> VectorEnv:
    if isinstance(env, gymnasium.Env):
        return SyncVectorEnv([lambda: env], autoreset_mode=AutoresetMode.SAME_STEP)
    if not isinstance(env, VectorEnv):
        raise TypeError(f"Expected an environment or its name, not a {type(env).__name__}.")
    if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
        raise ValueError(
            "drlnd needs a vector environment with autoreset_mode=AutoresetMode.SAME_STEP; "
            'a name such as "gym:CartPole-v1*8" opens one.'
        )
    return env


def _agent_shape(env: VectorEnv) -> dict[str, Any]:
    """The constructor arguments of an agent that fits."""
    observations, actions = env.single_observation_space, env.single_action_space
    if not (isinstance(observations, spaces.Box) and len(observations.shape) == 1):
        raise ValueError(f"drlnd needs flat observations, not {observations}.")
    shape: dict[str, Any] = {"state_size": observations.shape[0], "num_agents": env.num_envs}
    if isinstance(actions, spaces.Discrete) and actions.start == 0:
        return shape | {"action_size": int(actions.n), "discrete": True}
    if isinstance(actions, spaces.Box) and len(actions.shape) == 1 and actions.is_bounded():
        bounds = tuple(end.astype(np.float32).tolist() for end in (actions.low, actions.high))
        return shape | {"action_size": actions.shape[0], "discrete": False, "action_bounds": bounds}
    raise ValueError(f"drlnd needs flat, bounded actions or choices from 0, not {actions}.")
