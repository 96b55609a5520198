"""Opening whatever a user calls an environment, as one `VectorEnv` with its task."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike, fspath
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from drlnd.settings import as_typed
from drlnd.tasks import gymnasium_tasks, match
from drlnd.tasks.gymnasium_tasks import GYMNASIUM, AnyEnv
from drlnd.tasks.launching import Launching
from drlnd.tasks.pixels import FrameStack, Sight, is_picture, recorded
from drlnd.tasks.task import BANANA, SOCCER, TASKS, VISUAL_BANANA, Task
from drlnd.tasks.unity_adapter import UnityVectorEnv
from unityagents import UnityEnvironment, UnityException

type Environment = UnityEnvironment | gymnasium.Env | VectorEnv | Arena | str | PathLike


class Arena:
    """An environment, what task it is, and what an agent for it must look like."""

    env: VectorEnv
    task: Task
    name: str | None  # what opens the same environment again
    description: str
    identity: str  # all that must be the same for a run to go on in it
    changes: list[str]  # how it differs from the standard task, such as "goal_size=20"
    has_time_limit: bool

    def __init__(
        self,
        env: UnityEnvironment | AnyEnv,
        train_mode: bool,
        fixed: Mapping[str, float],
        frames: int | None = None,
        picture_size: int | None = None,
    ) -> None:
        """`fixed` are the reset parameters that were asked for."""
        self.unity = env if isinstance(env, UnityEnvironment) else None
        self.wrappers: list[str] = []
        self.parameters: dict[str, float] = {}  # the reset parameters that no curriculum moves
        self.has_curriculum = False
        if isinstance(env, UnityEnvironment):
            self._describe_unity(env, train_mode, fixed)
        else:
            self._describe_gymnasium(env)
        self.rows, actions = self.env.num_envs, _action_shape(self.env.single_action_space)
        self.shape: dict[str, Any] = {"num_agents": self.rows, "team_size": self.task.team_size}
        if is_picture(self.env.single_observation_space):
            self.env = FrameStack(self.env, actions["action_size"], frames, picture_size)
            self.shape["pixels"] = self.env.pixels
        self.shape = (
            {"state_size": _state_size(self.env.single_observation_space)} | actions | self.shape
        )

    def _describe_unity(
        self, env: UnityEnvironment, train_mode: bool, fixed: Mapping[str, float]
    ) -> None:
        if env.external_brain_names == match.BRAINS:
            self.env, title = match.Match(env, train_mode), SOCCER.name
        else:
            self.env = UnityVectorEnv(env, train_mode, fixed)
            title = self.env.brain.brain_name.removesuffix("Brain")
            if title == BANANA.name and self.env.brain.camera_resolutions:
                title = VISUAL_BANANA.name
        self.task, self.has_time_limit = TASKS.get(title, Task(title)), title in TASKS
        taught = env.curriculum.get_config().keys() - fixed.keys()
        self.parameters = {
            name: it for name, it in env.reset_parameters.items() if name not in taught
        }
        self.has_curriculum = bool(taught)
        self.name, self.description = None if taught else env.file_name, env.description
        standard = env.default_reset_parameters
        self.changes = [
            f"{name}={it:g}" for name, it in self.parameters.items() if it != standard[name]
        ]
        self.changes += ["a curriculum"] * self.has_curriculum
        kind = "simulator" if env.simulator else "build"  # a build may have moved
        self.identity = _with(f"the {title} {kind} for {self.env.num_envs} agents", self.changes)

    def _describe_gymnasium(self, env: AnyEnv) -> None:
        self.env = gymnasium_tasks.vectorised(env)
        layers = list(gymnasium_tasks.layers(env))
        spec = next((layer.spec for layer in layers if layer.spec), None)
        copies = f"*{self.env.num_envs}" if self.env.num_envs > 1 else ""
        self.wrappers, self.changes, self.name = gymnasium_tasks.wrappers_of(env), [], None
        self.description = f"Gymnasium's {spec.id}" if spec else "a Gymnasium environment"
        self.task = Task(spec.name, spec.reward_threshold) if spec else Task("Gymnasium")
        limits = [layer.spec.max_episode_steps for layer in layers if layer.spec]
        self.has_time_limit = any(limits) or any("TimeLimit" in type(it).__name__ for it in layers)
        if spec:
            self.name = (
                f"{GYMNASIUM}{spec.id}{copies}" if gymnasium_tasks.is_stock(spec, env) else None
            )
            arguments = gymnasium_tasks.changed_arguments(spec)
            if (stock := gymnasium.registry.get(spec.id)) and stock.max_episode_steps != limits[0]:
                arguments["max_episode_steps"] = limits[0]
            self.changes = [f"{name}={_short(it)}" for name, it in arguments.items()]
            if spec.namespace == "drlnd" and isinstance(env, VectorEnv):
                self.task = TASKS[spec.name]
        title = spec.id if spec else type(layers[-1]).__name__
        self.identity = _with(f"{title}{copies}", self.changes + self.wrappers)

    def advance_curriculum(self, score: float, share_done: float) -> bool:
        """Report an episode to the curriculum, in its own measure. True if a new lesson begins."""
        assert self.unity
        lessons = self.unity.curriculum
        before = lessons.lesson_number
        lessons.increment_lesson(share_done if lessons.measure == "progress" else score)
        return lessons.lesson_number != before

    @property
    def policy_settings(self) -> dict[str, Any]:
        """What a checkpoint must say of the task, for an actor that knows nothing of it."""
        size = self.shape["action_size"]
        bounds = self.shape.get("action_bounds", ([-1.0] * size, [1.0] * size))
        sizes = {name: self.shape[name] for name in ("state_size", "action_size", "discrete")}
        return (
            sizes
            | {"view": None, "action_bounds": list(bounds)}
            | recorded(self.shape.get("pixels"))
        )

    def snapshot(self) -> dict[str, np.ndarray] | None:
        """The whole state of a simulator. Nothing else can give one."""
        world = self.unity.snapshot() if self.unity else None
        return world and world | {name: it.copy() for name, it in self._remembered().items()}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        assert self.unity
        own = self._remembered()
        self.unity.restore({name: it for name, it in snapshot.items() if name not in own})
        for name, array in own.items():
            array[...] = snapshot[name]

    def _remembered(self) -> dict[str, np.ndarray]:
        """The arrays that our adapter keeps from step to step."""
        return {
            f"adapter_{name}": getattr(self.env, name) for name in getattr(self.env, "kept", ())
        }

    def check_can_show(self, frames: int | None, picture_size: int | None) -> None:
        if (frames or picture_size) and "pixels" not in self.shape:
            raise ValueError(f"frames and picture_size need pictures; {self.description} has none.")

    def play_against(self, opponent: Callable[[np.ndarray], Any]) -> None:
        if not isinstance(self.env, match.Match):
            raise ValueError(f"Only Soccer has an opponent, and this is {self.description}.")
        self.env.opponent = opponent

    def check_fits(self, who: str, **shape: Any) -> None:
        """Refuse an agent or a policy that was built for something else."""
        for name, given in shape.items():
            needed = self.shape.get(name)
            if name == "action_bounds":
                given = tuple(
                    np.full(self.shape["action_size"], end, np.float32).tolist() for end in given
                )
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
    frames: int | None = None,
    picture_size: int | None = None,
) -> Iterator[Arena]:
    """An environment given by name is opened with `seed`, and closed afterwards.

    One that is already open gets its own reset parameters back.
    """
    if isinstance(env, Arena):  # whoever opened it has seen to all that
        yield env
        return
    opened = _open(fspath(env), seed, train_mode) if isinstance(env, str | PathLike) else env
    fixed, before = dict(reset_parameters or {}), {}
    try:
        if isinstance(opened, UnityEnvironment):
            current = opened.reset_parameters
            if any(current.get(name) != value for name, value in fixed.items()):
                opened.reset_arrays(train_mode, fixed)
                before = {name: current[name] for name in fixed}
        elif fixed:
            raise ValueError("reset_parameters are for Unity's tasks, not for Gymnasium's.")
        yield Arena(opened, train_mode, fixed, frames, picture_size)
    finally:
        if opened is not env:
            opened.close()
        elif before and isinstance(opened, UnityEnvironment):
            with suppress(UnityException):  # it was closed, or has died
                opened.reset_arrays(train_mode, before)


def sizes(
    env: Environment, *, frames: int | None = None, picture_size: int | None = None
) -> dict[str, Any]:
    """What an agent for this environment is built with, as in `Agent(**drlnd.sizes(env))`.

    If it shows pictures, an agent sees the last `frames` of them, shrunk to `picture_size`.
    """
    with open_arena(env, **dict(Sight(frames=frames, picture_size=picture_size))) as arena:
        arena.check_can_show(frames, picture_size)
        return arena.shape


def _open(name: str, seed: int, train_mode: bool) -> UnityEnvironment | VectorEnv:
    if not name.startswith(GYMNASIUM):
        return UnityEnvironment(name, seed=seed, **dict(Launching.current()))
    return gymnasium_tasks.open_by_name(name, drawn=not train_mode)


def _with(title: str, changes: list[str]) -> str:
    return f"{title} with {', '.join(changes)}" if changes else title


def _short(value: Any) -> str:
    """An object's own text may hold its address, which differs from day to day."""
    is_plain = isinstance(value, int | float | str | tuple | list | None)
    return as_typed(value)[:40] if is_plain else type(value).__name__


def _state_size(observations: spaces.Space) -> int:
    if not (isinstance(observations, spaces.Box) and len(observations.shape) == 1):
        raise ValueError(
            f"drlnd needs flat observations, or pictures of bytes, not {observations}."
        )
    return observations.shape[0]


def _action_shape(actions: spaces.Space) -> dict[str, Any]:
    """The constructor arguments of an agent that fits."""
    if isinstance(actions, spaces.Discrete) and actions.start == 0:
        return {"action_size": int(actions.n), "discrete": True}
    if isinstance(actions, spaces.Box) and len(actions.shape) == 1 and actions.is_bounded():
        bounds = tuple(end.astype(np.float32).tolist() for end in (actions.low, actions.high))
        return {"action_size": actions.shape[0], "discrete": False, "action_bounds": bounds}
    raise ValueError(f"drlnd needs flat, bounded actions or choices from 0, not {actions}.")
