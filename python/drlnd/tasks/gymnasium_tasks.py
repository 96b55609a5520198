"""Other people's Gymnasium environments: opening one, checking it, and telling which it is."""

import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

GYMNASIUM = "gym:"
MAX_COPIES = 1024
NOT_OF_THE_TASK = {"num_envs", "vectorization_mode", "vector_kwargs", "render_mode"}
# Wrappers with these words in their names leave observations and actions as they are.
NEUTRAL = "TimeLimit", "OrderEnforcing", "Check", "Record", "Render", "Autoreset", "Reward"
AnyEnv = gymnasium.Env | VectorEnv


def open_by_name(name: str, drawn: bool) -> VectorEnv:
    identifier, _, copies = name.removeprefix(GYMNASIUM).partition("*")
    if copies and not (copies.isdecimal() and 1 <= int(copies) <= MAX_COPIES):
        raise ValueError(f"In {name}, * must be followed by 1 to {MAX_COPIES} copies.")
    try:
        spec = gymnasium.spec(identifier)
        if spec.namespace == "drlnd":
            return gymnasium.make_vec(spec, int(copies or 1))
        same_step = {"autoreset_mode": AutoresetMode.SAME_STEP}
        options: dict[str, Any] = {"render_mode": "rgb_array"} if drawn and _draws(spec) else {}
        return gymnasium.make_vec(spec, int(copies or 1), "sync", same_step, **options)
    except gymnasium.error.Error as error:
        raise ValueError(f"Gymnasium cannot open {identifier}: {error}") from None


def _draws(spec: EnvSpec) -> bool:
    maker = (
        load_env_creator(spec.entry_point)
        if isinstance(spec.entry_point, str)
        else spec.entry_point
    )
    return "rgb_array" in getattr(maker, "metadata", {}).get("render_modes", ())


def vectorised(env: AnyEnv) -> VectorEnv:
    if isinstance(env, gymnasium.Env):
        checked = ContractCheck(env)
        return SyncVectorEnv([lambda: checked], autoreset_mode=AutoresetMode.SAME_STEP)
    if not isinstance(env, VectorEnv):
        raise TypeError(
            f"Expected a gymnasium.Env, a UnityEnvironment or a name, not a {type(env).__name__}."
        )
    if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
        raise ValueError(
            "drlnd needs a vector environment with autoreset_mode=AutoresetMode.SAME_STEP; "
            'a name such as "gym:CartPole-v1*8" opens one.'
        )
    return env


def is_stock(spec: EnvSpec, env: AnyEnv) -> bool:
    """Whether its id alone opens the same task again."""
    stock = gymnasium.registry.get(spec.id)
    if stock is None or spec.additional_wrappers or isinstance(env, VectorWrapper):
        return False
    if spec.namespace == "drlnd":  # by name, ours open as vectors
        return isinstance(env, VectorEnv)
    return not changed_arguments(spec) and spec.max_episode_steps == stock.max_episode_steps


def changed_arguments(spec: EnvSpec) -> dict[str, Any]:
    stock = getattr(gymnasium.registry.get(spec.id), "kwargs", {})
    own = {name: it for name, it in spec.kwargs.items() if name not in NOT_OF_THE_TASK}
    return {name: it for name, it in own.items() if repr(it) != repr(stock.get(name))}


def layers(env: Any) -> Iterator[Any]:
    """The environment and all that it wraps, down to its first copy's innermost."""
    while env is not None:
        yield env
        is_wrapper = isinstance(env, gymnasium.Wrapper | VectorWrapper)
        env = env.env if is_wrapper else env.envs[0] if isinstance(env, SyncVectorEnv) else None


def wrappers_of(env: AnyEnv) -> list[str]:
    """The names of those that may change what a policy sees, or what its actions do."""
    wrappers = [it for it in layers(env) if isinstance(it, gymnasium.Wrapper | VectorWrapper)]
    names = [type(it).__name__ for it in wrappers if not isinstance(it, gymnasium.RewardWrapper)]
    return [name for name in names if not any(word in name for word in NEUTRAL)]


class ContractCheck(gymnasium.Wrapper):
    """Says how an environment breaks Gymnasium's contract, where NumPy would give a riddle."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        for space in ("observation_space", "action_space"):
            if not isinstance(getattr(env, space, None), gymnasium.Space):
                raise self._broken(f"it must have an {space}, from gymnasium.spaces")
        try:
            inspect.signature(env.unwrapped.reset).bind(seed=0, options=None)
        except TypeError:
            raise self._broken("its reset must take the keywords seed and options") from None

    def reset(self, **options: Any) -> Any:
        return self._checked("reset", self.env.reset(**options), "observation", "info")

    def step(self, action: Any) -> Any:
        parts = "observation", "reward", "terminated", "truncated", "info"
        result = self._checked("step", self.env.step(action), *parts)
        for name, value in zip(parts[1:4], result[1:4], strict=True):
            if value is None or np.ndim(value):
                raise self._broken(f"its step's {name} must be a single value, not {value!r:.40}")
        return result

    def _checked(self, method: str, result: Any, *parts: str) -> Any:
        if not (
            isinstance(result, tuple) and len(result) == len(parts) and isinstance(result[-1], dict)
        ):
            raise self._broken(
                f"its {method} must return ({', '.join(parts)}), with a dict as info"
            )
        if (shape := np.shape(result[0])) != (declared := self.observation_space.shape):
            raise self._broken(
                f"its {method} gave an observation of shape {shape}, but its observation_space "
                f"has shape {declared}"
            )
        return result

    def _broken(self, rule: str) -> ValueError:
        name = type(self.env.unwrapped).__name__
        return ValueError(f"The environment {name} breaks Gymnasium's contract: {rule}.")
