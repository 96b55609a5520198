"""A simulator in this process, reporting exactly what Unity would send."""

from collections.abc import Sequence

import numpy as np

from unityagents.brain import BrainInfo, BrainParameters
from unityagents.communicator import Academy, Communicator
from unityagents.exception import UnityEnvironmentException
from unitysim import Brain, Outcome, Simulator

PREFIX = "sim:"
FLOAT64 = np.dtype(np.float64)


def describe(brains: Sequence[Brain]) -> Academy:
    parameters = {brain.name: parameters_of(brain) for brain in brains}
    reset_parameters = dict(sorted(brains[0].reset_parameters.items()))
    return Academy("Academy", parameters, list(parameters), reset_parameters)


def parameters_of(brain: Brain) -> BrainParameters:
    sizes = [brain.camera] if brain.camera else []
    cameras = [
        {"height": height, "width": width, "blackAndWhite": False} for height, width in sizes
    ]
    return BrainParameters(
        brain.name,
        {
            "vectorObservationSize": brain.observation_size,
            "numStackedVectorObservations": brain.stack,
            "cameraResolutions": cameras,
            "vectorActionSize": brain.action_size,
            "vectorActionDescriptions": [""] * brain.action_size,
            "vectorActionSpaceType": int(not brain.discrete),
            "vectorObservationSpaceType": 1,
        },
    )


class SimulatorCommunicator(Communicator):
    def __init__(self, name: str, simulator: Simulator) -> None:
        self.simulator = simulator
        self.academy = describe(simulator.brains)
        self.description = f"the built-in {name} simulator"
        self.file_name = PREFIX + name
        share = simulator.agents // len(simulator.brains)
        self.agents = dict.fromkeys(self.academy.brains, share)
        self._rows = {
            name: slice(index * share, (index + 1) * share)
            for index, name in enumerate(self.agents)
        }
        self._agent_ids = list(range(simulator.agents))

    def reset(self, train_mode: bool, parameters: dict[str, float]) -> None:
        try:
            self._outcome = self.simulator.reset(parameters)
        except ValueError as error:
            raise UnityEnvironmentException(str(error)) from None
        self.global_done = self._outcome.global_done
        self._actions = np.zeros(self.simulator.action_shape, np.float32)
        self._memories: dict[str, np.ndarray] = {}
        self._texts: dict[str, list[str]] = {}

    def step(
        self,
        actions: dict[str, np.ndarray],
        memories: dict[str, np.ndarray],
        texts: dict[str, list[str]],
    ) -> None:
        self._actions = actions[self.simulator.brain.name]
        self._memories, self._texts = memories, texts
        if len(actions) > 1:
            self._actions = np.concatenate([actions[name] for name in self.agents])
        self._outcome = self.simulator.step(self._actions)
        self.global_done = self._outcome.global_done

    def outcome(self, brain_name: str) -> Outcome:
        if len(self.agents) == 1:
            return self._outcome
        observations, rewards, done, max_reached, global_done = self._outcome
        rows = self._rows[brain_name]
        return Outcome(
            observations[rows], rewards[rows], done[rows], max_reached[rows], global_done
        )

    def brain_info(self, brain_name: str) -> BrainInfo:
        outcome = self.outcome(brain_name)
        agents, rows = self.agents[brain_name], self._rows[brain_name]
        done = outcome.done.tolist()
        # Unity sends back what each agent was given, unless the agent has just been reset.
        actions = self._actions[rows].astype(FLOAT64)
        memories = np.zeros((0, 0))
        if brain_name in self._memories and self._memories[brain_name].size and not all(done):
            memories = np.where(outcome.done[:, None], 0, self._memories[brain_name].astype(float))
        texts = self._texts.get(brain_name, [""] * agents)
        if any(done):
            actions[outcome.done] = 0
            texts = ["" if over else text for text, over in zip(texts, done, strict=True)]
        if self.simulator.brain.camera:
            images, vectors = [outcome.observations / 255], np.zeros((agents, 0))
        else:
            images, vectors = [], outcome.observations.astype(FLOAT64)
        rewards, max_reached = outcome.rewards.tolist(), outcome.max_reached.tolist()
        ids, no_text = self._agent_ids[rows], [""] * agents
        # By position, because a class that is called with keywords costs a microsecond more.
        return BrainInfo(
            images, vectors, no_text, memories, rewards, ids, done, actions, texts, max_reached
        )
