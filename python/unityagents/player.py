"""A simulator as a separate program that speaks API-4, as a Unity build does."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import grpc

import unitysim
from unityagents import actions as checked
from unityagents import messages
from unityagents.brain import SPACE_TYPES, AllBrainInfo, BrainInfo
from unityagents.codec import decode_memories, encode, packed_rows, unpacked_rows
from unityagents.communicator import Academy
from unityagents.exception import UnityException
from unityagents.messages import UnityMessage
from unityagents.simulator_communicator import SimulatorCommunicator, describe

OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", messages.MAX_MESSAGE_BYTES),
]


def play(name: str, exchange: Callable[[bytes], Any]) -> None:
    """Report to Python and obey its replies, until one says to stop."""
    academy = describe(unitysim.make(name).brains)
    seed = exchange(encode_academy(academy)).unity_input.rl_initialization_input.seed
    scene = SimulatorCommunicator(name, unitysim.make(name, seed))

    reply = exchange(encode())
    while reply.header.status == messages.OK and reply.unity_input.HasField("rl_input"):
        command = reply.unity_input.rl_input
        if command.command == messages.QUIT:
            return
        if scene.global_done is None:
            scene.reset(command.is_training, {})  # Unity drops the first reset's parameters
        elif command.command == messages.RESET:
            scene.reset(command.is_training, dict(command.environment_parameters.float_parameters))
        else:
            step(scene, command.agent_actions)
        infos = {name: scene.brain_info(name) for name in scene.agents}
        reply = exchange(encode_report(infos, bool(scene.global_done), scene.simulator.jpegs))


def step(scene: SimulatorCommunicator, given: Any) -> None:
    actions, memories, texts = {}, {}, {}
    for name, brain in scene.academy.brains.items():
        agents = given[name].value
        vectors = unpacked_rows([agent.vector_actions for agent in agents])
        actions[name] = checked.vector_actions(vectors, brain, scene.agents[name])
        memories[name], texts[name] = decode_memories(agents), [it.text_actions for it in agents]
    scene.step(actions, memories, texts)


def encode_academy(academy: Academy) -> bytes:
    brains = [
        {
            "brain_name": brain.brain_name,
            "brain_type": messages.EXTERNAL,
            "vector_observation_size": brain.vector_observation_space_size,
            "num_stacked_vector_observations": brain.num_stacked_vector_observations,
            "vector_observation_space_type": SPACE_TYPES.index(brain.vector_observation_space_type),
            "camera_resolutions": [
                {"height": camera["height"], "width": camera["width"]}
                for camera in brain.camera_resolutions
            ],
            "vector_action_size": brain.vector_action_space_size,
            "vector_action_descriptions": brain.vector_action_descriptions,
            "vector_action_space_type": SPACE_TYPES.index(brain.vector_action_space_type),
        }
        for brain in academy.brains.values()
    ]
    handshake = {
        "name": academy.name,
        "version": messages.VERSION,
        "brain_parameters": brains,
        "environment_parameters": {"float_parameters": academy.reset_parameters},
    }
    return encode(unity_output={"rl_initialization_output": handshake})


def encode_report(infos: AllBrainInfo, global_done: bool, jpegs: Sequence[bytes] = ()) -> bytes:
    message = UnityMessage(header={"status": messages.OK})
    report = message.unity_output.rl_output
    report.global_done = global_done
    for name, info in infos.items():
        add_agents(report.agentInfos[name].value, info, jpegs)
    return message.SerializeToString()


def add_agents(agents: Any, info: BrainInfo, jpegs: Sequence[bytes]) -> None:
    observations = packed_rows(info.vector_observations)
    actions = packed_rows(info.previous_vector_actions)
    memories = packed_rows(info.memories)
    for row, done in enumerate(info.local_done):
        agents.add(
            stacked_vector_observation=observations[row],
            visual_observations=jpegs[row : row + 1],
            stored_vector_actions=actions[row],
            stored_text_actions=info.previous_text_actions[row],
            memories=memories[row] if memories and not done else b"",
            reward=info.rewards[row],
            done=done,
            max_step_reached=info.max_reached[row],
            id=info.agents[row],
        )


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        sys.exit(f"{message}; see `{self.prog} --help`.")


def main(words: Sequence[str] | None = None) -> None:
    parser = Parser("python -m unityagents.player", description=__doc__)
    parser.add_argument("simulator", help=", ".join(unitysim.NAMES))
    parser.add_argument("--port", type=int, default=5005, help="where Python listens (5005)")
    parser.add_argument("-nographics", "-batchmode", action="store_true", help="has no effect")
    parser.add_argument("-logFile", help="has no effect")
    arguments = parser.parse_args(words)
    if not 1 <= arguments.port <= 65535:
        sys.exit(f"--port must be from 1 to 65535, not {arguments.port}.")
    with grpc.insecure_channel(f"localhost:{arguments.port}", OPTIONS) as channel:
        exchange = channel.unary_unary(
            f"/{messages.SERVICE}/{messages.METHOD}", response_deserializer=UnityMessage.FromString
        )
        try:
            play(arguments.simulator, exchange)
        except grpc.RpcError as error:
            sys.exit(f"No UnityEnvironment answers on port {arguments.port}: {error.details()}")
        except (UnityException, ValueError) as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            sys.exit(130)


if __name__ == "__main__":
    main()
