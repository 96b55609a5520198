"""A simulator in this process, reporting exactly what Unity would send."""

import numpy as np

from unityagents.brain import BrainInfo, BrainParameters
from unityagents.communicator import Academy, Communicator
from unityagents.exception import UnityEnvironmentException
from unitysim import Brain, Outcome, Simulator

PREFIX = "sim:"
FLOAT64 = np.dtype(np.float64)


def describe(brain: Brain) -> Academy:
    parameters = BrainParameters(
        brain.name,
        {
            "vectorObservationSize": brain.observation_size,
            "numStackedVectorObservations": brain.stack,
            "cameraResolutions": [],
            "vectorActionSize": brain.action_size,
            "vectorActionDescriptions": [""] * brain.action_size,
            "vectorActionSpaceType": int(not brain.discrete),
            "vectorObservationSpaceType": 1,
        },
    )
    reset_parameters = dict(sorted(brain.reset_parameters.items()))
    return Academy("Academy", {brain.name: parameters}, [brain.name], reset_parameters)


class SimulatorCommunicator(Communicator):
    def __init__(self, name: str, simulator: Simulator) -> None:
        self.simulator = simulator
        self.academy = describe(simulator.brain)
        self.description = f"the built-in {name} simulator"
        self.file_name = PREFIX + name
        self._brain_name = simulator.brain.name
        self.agents = {self._brain_name: simulator.agents}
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
        self._actions, self._memories, self._texts = actions[self._brain_name], memories, texts
        self._outcome = self.simulator.step(self._actions)
        self.global_done = self._outcome.global_done

    def outcome(self, brain_name: str) -> Outcome:
        return self._outcome

    def brain_info(self, brain_name: str) -> BrainInfo:
        outcome, agents = self._outcome, self.simulator.agents
        done = outcome.done.tolist()
        # Unity sends back what each agent was given, unless the agent has just been reset.
        actions = self._actions.astype(FLOAT64)
        memories = np.zeros((0, 0))
        if brain_name in self._memories and self._memories[brain_name].size and not all(done):
            memories = np.where(outcome.done[:, None], 0, self._memories[brain_name].astype(float))
        texts = self._texts.get(brain_name, [""] * agents)
        if any(done):
            actions[outcome.done] = 0
            texts = ["" if over else text for text, over in zip(texts, done, strict=True)]
        observations, rewards = outcome.observations.astype(FLOAT64), outcome.rewards.tolist()
        ids, max_reached = self._agent_ids.copy(), outcome.max_reached.tolist()
        no_text = [""] * agents
        # By position, because a class that is called with keywords costs a microsecond more.
        return BrainInfo(
            [], observations, no_text, memories, rewards, ids, done, actions, texts, max_reached
        )
