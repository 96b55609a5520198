"""UnityEnvironment: the original package's API, over a real build or a simulator."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from subprocess import Popen
from typing import Any, Self

import numpy as np

import unitysim
from unityagents import actions as checked
from unityagents.brain import AllBrainInfo, BrainParameters
from unityagents.communicator import Academy, Communicator
from unityagents.curriculum import Curriculum
from unityagents.exception import UnityActionException, UnityEnvironmentException
from unityagents.executable import task_named_in
from unityagents.log import logger, warn_once
from unityagents.simulator_communicator import PREFIX, SimulatorCommunicator
from unitysim import Outcome, Simulator
lazy from unityagents.rpc_communicator import RpcCommunicator  # a simulator needs no gRPC

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

NO_WINDOW = (
    "A simulator has no window. To see your agent, call drlnd.watch(env, agent) in a notebook, or "
    "run `drlnd watch CHECKPOINT`, which writes an animation."
)


class UnityEnvironment:
    """A scene whose agents Python controls.

    file_name: a Unity build, a simulator such as "sim:Reacher20", or None for the Unity Editor.
    worker_id, base_port: their sum is the port; if it is taken, a build gets a free one.
    curriculum: a JSON file of lessons.
    seed: seeds the scene's random stream once; a reset does not reseed it.
    docker_training: run the build under xvfb-run, on Linux with no display.
    no_graphics: run the build without a window.
    timeout_wait: the seconds that a build may stay silent, at start-up or in one step.
    """

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        base_port: int = 5005,
        curriculum: str | os.PathLike[str] | None = None,
        seed: int = 0,
        docker_training: bool = False,
        no_graphics: bool = False,
        *,
        timeout_wait: float = 60,
    ) -> None:
        if not (isinstance(seed, Integral) and -(2**31) <= seed < 2**31):
            raise ValueError(f"The seed must be a whole number that fits 32 bits, not {seed!r}.")
        self.seed: int = int(seed)
        self.port = base_port + worker_id
        self.proc1: Popen[bytes] | None = None
        self.simulator: Simulator | None = None
        self.communicator: Communicator

        if (name := simulator_name(file_name)) is not None:
            try:
                self.simulator = unitysim.make(name, self.seed)
            except ValueError as error:
                raise UnityEnvironmentException(str(error)) from None
            self.communicator = SimulatorCommunicator(name, self.simulator)
        else:
            self.communicator = wire = RpcCommunicator(
                file_name, self.port, self.seed, docker_training, no_graphics, timeout_wait
            )
            self.port, self.proc1 = wire.port, wire.player.popen if wire.player else None

        self._academy: Academy = self.communicator.academy
        self._reset_parameters: dict[str, float] = dict(self._academy.reset_parameters)
        external = self._academy.external_brain_names
        self._sole_brain: BrainParameters | None = None
        if len(external) == 1:
            self._sole_brain = self.brains[external[0]]
        try:
            self._curriculum: Curriculum = Curriculum(curriculum, self._reset_parameters)
        except BaseException:
            self.close()
            raise
        logger.info("\n'%s' started successfully!\n%s", self.academy_name, str(self))
        if not external:
            logger.warning("This scene has no external brain, so Python cannot act in it.")

    @property
    def academy_name(self) -> str:
        return self._academy.name

    @property
    def brains(self) -> dict[str, BrainParameters]:
        return self._academy.brains

    @property
    def brain_names(self) -> list[str]:
        return list(self._academy.brains)

    @property
    def external_brain_names(self) -> list[str]:
        return list(self._academy.external_brain_names)

    @property
    def number_brains(self) -> int:
        return len(self._academy.brains)

    @property
    def number_external_brains(self) -> int:
        return len(self._academy.external_brain_names)

    @property
    def global_done(self) -> bool | None:
        """Whether the scene must be reset before the next step; None before the first reset."""
        return self.communicator.global_done

    @property
    def logfile_path(self) -> str:
        return self._academy.log_path

    @property
    def curriculum(self) -> Curriculum:
        return self._curriculum

    @property
    def reset_parameters(self) -> dict[str, float]:
        """The values now in force."""
        return dict(self._reset_parameters)

    @property
    def default_reset_parameters(self) -> dict[str, float]:
        """The values that the scene starts with."""
        return dict(self._academy.reset_parameters)

    @property
    def file_name(self) -> str | None:
        """What opens the same environment again."""
        return self.communicator.file_name

    @property
    def description(self) -> str:
        """Which simulator or build this is, in a few words."""
        return self.communicator.description

    # These two are private in the original too, but course code reads them.
    @property
    def _loaded(self) -> bool:
        return not self.communicator.closed

    @property
    def _n_agents(self) -> dict[str, int]:
        return self.communicator.agents

    def __str__(self) -> str:
        parameters = (f"{name} -> {value}" for name, value in self._reset_parameters.items())
        heading = f"""Unity Academy name: {self.academy_name}
        Number of Brains: {self.number_brains}
        Number of External Brains : {self.number_external_brains}
        Lesson number : {self.curriculum.get_lesson_number}
        Reset Parameters :"""
        lines = [heading, "\t\t" + "\n\t\t".join(parameters), *map(str, self.brains.values())]
        return "\n".join(lines)

    def reset(
        self,
        train_mode: bool = True,
        config: Mapping[str, float] | None = None,
        lesson: int | None = None,
    ) -> AllBrainInfo:
        """Start new episodes. `train_mode=False` makes a build play at normal speed and size.

        `config` sets reset parameters, which then stay. Without it, the curriculum sets them.
        """
        self._reset(train_mode, config, lesson)
        if self.simulator and not train_mode:
            warn_once(NO_WINDOW)
        return self._brain_infos()

    def step(
        self, vector_action: Any = None, memory: Any = None, text_action: Any = None
    ) -> AllBrainInfo:
        """Act once. Each argument is a dict by brain name or, with one brain, the bare value."""
        agents = self._waiting_agents()
        given, brains = self._by_brain(vector_action), self._academy.brains
        actions, memories, texts = {}, {}, {}
        for name in self._academy.external_brain_names:
            actions[name] = checked.vector_actions(given.get(name), brains[name], agents[name])
        if memory is not None:
            for name, value in self._by_brain(memory).items():
                memories[name] = checked.memories(value, agents[name])
        if text_action is not None:
            for name, value in self._by_brain(text_action).items():
                texts[name] = checked.text_actions(value, agents[name])
        self.communicator.step(actions, memories, texts)
        return self._brain_infos()

    def reset_arrays(
        self, train_mode: bool = True, config: Mapping[str, float] | None = None
    ) -> Outcome:
        """`reset` for the one external brain, as arrays."""
        self._reset(train_mode, config, None)
        brain = self._sole_brain or self._refuse_without_brain_name()
        return self.communicator.outcome(brain.brain_name)

    def step_arrays(self, actions: Any) -> Outcome:
        """`step` for the one external brain, as arrays."""
        brain = self._sole_brain or self._refuse_without_brain_name()
        name = brain.brain_name
        actions = checked.vector_actions(actions, brain, self._waiting_agents()[name])
        self.communicator.step({name: actions}, {}, {})
        return self.communicator.outcome(name)

    def snapshot(self) -> dict[str, np.ndarray] | None:
        """All that `restore` needs to continue exactly; None for a real build, which cannot."""
        if self.simulator is None:
            return None
        lessons = self.curriculum
        return self.simulator.snapshot() | {
            "environment_flags": np.array([self.global_done is not None, bool(self.global_done)]),
            "environment_parameters": np.array(list(self._reset_parameters.values()), float),
            "environment_lesson": np.array(
                [lessons.lesson_number, lessons.lesson_length, lessons.smoothing_value], float
            ),
        }

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        """Continue from a snapshot of this simulator, or of another with the same `file_name`."""
        own = self.snapshot()
        if self.simulator is None or own is None:
            raise UnityEnvironmentException("Only a simulator can be restored from a snapshot.")
        if own.keys() != snapshot.keys() or any(own[k].shape != snapshot[k].shape for k in own):
            raise UnityEnvironmentException(f"The snapshot was not taken of {self.description}.")
        self.simulator.restore(snapshot)
        started, over = snapshot["environment_flags"].tolist()
        self.communicator.global_done = over if started else None
        values = snapshot["environment_parameters"].tolist()
        self._reset_parameters = dict(zip(self._reset_parameters, values, strict=True))
        number, length, self.curriculum.smoothing_value = snapshot["environment_lesson"].tolist()
        self.curriculum.set_lesson_number(int(number))
        self.curriculum.lesson_length = int(length)

    def close(self) -> None:
        """Stop the player. May be called again, and happens by itself when Python exits."""
        self.communicator.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _reset(
        self, train_mode: bool, config: Mapping[str, float] | None, lesson: int | None
    ) -> None:
        if self.communicator.closed:
            raise closed()
        if config is None:
            config = self.curriculum.get_config(lesson)
        parameters = {name: self._parameter(name, value) for name, value in config.items()}
        changes = not parameters.items() <= self._reset_parameters.items()
        self.communicator.catch_up()
        if changes and self.global_done is None:
            # Unity drops the first reset's parameters. A simulator takes the extra reset too, so
            # that its random stream stays where Unity's would be.
            self.communicator.reset(bool(train_mode), {})
        self.communicator.reset(bool(train_mode), parameters)
        self._reset_parameters |= parameters
        if changes:
            logger.info("Reset parameters: %s", ", ".join(f"{k} -> {config[k]}" for k in config))

    def _parameter(self, name: str, value: object) -> float:
        """The value as Unity will hold it, in single precision."""
        if name not in self._reset_parameters:
            known = ", ".join(self._reset_parameters) or "none"
            raise UnityEnvironmentException(
                f"There is no reset parameter {name!r}; this environment has {known}."
            )
        if not (isinstance(value, Real) and abs(float(value)) <= LARGEST_FLOAT32):
            raise UnityEnvironmentException(
                f"The reset parameter {name} must be a finite number, not {value!r}."
            )
        return float(np.float32(float(value)))

    def _waiting_agents(self) -> dict[str, int]:
        """How many agents of each brain wait for an action. Raises if no step is possible."""
        communicator = self.communicator
        if communicator.closed:
            raise closed()
        communicator.catch_up()
        if communicator.global_done is None:
            raise UnityActionException("Call reset() before the first step().")
        if communicator.global_done:
            raise UnityActionException("The episode is over for all agents; call reset().")
        return communicator.agents

    def _by_brain(self, value: Any) -> dict[str, Any]:
        if value is None:
            return {}
        if not isinstance(value, dict):
            return {(self._sole_brain or self._refuse_without_brain_name()).brain_name: value}
        for name in value.keys() - self._academy.external_brain_names:
            raise UnityActionException(
                f"There is no external brain {name!r}; this scene has {self.external_brain_names}."
            )
        return {name: item for name, item in value.items() if item is not None}

    def _refuse_without_brain_name(self) -> BrainParameters:
        raise UnityActionException(
            f"This scene has {self.number_external_brains} external brains, "
            f"{self.external_brain_names}, so step() needs a dict keyed by brain name."
        )

    def _brain_infos(self) -> AllBrainInfo:
        return {name: self.communicator.brain_info(name) for name in self.communicator.agents}


def simulator_name(file_name: str | os.PathLike[str] | None) -> str | None:
    """The simulator that the user asks for, if any."""
    text = str(file_name).strip()
    if text.lower().startswith(PREFIX):
        return text[len(PREFIX) :].strip()
    name = os.environ.get("UNITYAGENTS_SIMULATOR", "").strip().removeprefix(PREFIX)
    if not name or task_named_in(text) not in (None, task_named_in(name)):
        return None
    logger.warning(
        "UNITYAGENTS_SIMULATOR is set: using the built-in %s simulator in place of %s.",
        name,
        file_name or "the Unity Editor",
    )
    return name


def closed() -> UnityEnvironmentException:
    return UnityEnvironmentException("This environment is closed; open a new UnityEnvironment.")
