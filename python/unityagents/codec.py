"""Python's side of the protocol: commands into bytes, and the player's messages into arrays."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from PIL import Image  # most scenes have no camera

from unityagents.brain import BrainInfo, BrainParameters
from unityagents.communicator import Academy
from unityagents.messages import CLOSING, EXTERNAL, OK, RESET, WIRE_FLOAT, UnityMessage
from unitysim import Outcome


def encode(status: int = OK, **fields: Any) -> bytes:
    return UnityMessage(header={"status": status}, **fields).SerializeToString()


def encode_seed(seed: int) -> bytes:
    return encode(unity_input={"rl_initialization_input": {"seed": seed}})


def encode_reset(train_mode: bool, parameters: dict[str, float]) -> bytes:
    command = {
        "command": RESET,
        "is_training": train_mode,
        "environment_parameters": {"float_parameters": parameters},
    }
    return encode(unity_input={"rl_input": command})


def encode_step(
    actions: dict[str, np.ndarray], memories: dict[str, np.ndarray], texts: dict[str, list[str]]
) -> bytes:
    message = UnityMessage()
    message.header.status = OK
    command = message.unity_input.rl_input
    command.SetInParent()  # the player quits on a reply with no rl_input, even an empty one
    for name, vectors in actions.items():
        agents = command.agent_actions[name].value
        for row in packed_rows(vectors):
            agents.add().vector_actions = row
        if name in memories:
            for agent, row in zip(agents, packed_rows(memories[name]), strict=True):
                agent.memories = row
        if name in texts:
            for agent, text in zip(agents, texts[name], strict=True):
                agent.text_actions = text
    return message.SerializeToString()


def encode_close() -> bytes:
    return encode(CLOSING)


def decode_academy(handshake: Any) -> Academy:
    brains = handshake.brain_parameters
    return Academy(
        name=handshake.name,
        brains={brain.brain_name: decode_brain(brain) for brain in brains},
        external_brain_names=[brain.brain_name for brain in brains if brain.brain_type == EXTERNAL],
        # Sorted, because a protobuf map has no fixed order.
        reset_parameters=dict(sorted(handshake.environment_parameters.float_parameters.items())),
        log_path=handshake.log_path,
    )


def decode_brain(brain: Any) -> BrainParameters:
    cameras = [
        {"height": camera.height, "width": camera.width, "blackAndWhite": camera.gray_scale}
        for camera in brain.camera_resolutions
    ]
    return BrainParameters(
        brain.brain_name,
        {
            "vectorObservationSize": brain.vector_observation_size,
            "numStackedVectorObservations": brain.num_stacked_vector_observations,
            "cameraResolutions": cameras,
            "vectorActionSize": brain.vector_action_size,
            "vectorActionDescriptions": list(brain.vector_action_descriptions),
            "vectorActionSpaceType": brain.vector_action_space_type,
            "vectorObservationSpaceType": brain.vector_observation_space_type,
        },
    )


def decode_outcome(agents: Sequence[Any], brain: BrainParameters, global_done: bool) -> Outcome:
    """A brain that has only cameras observes the first one's picture."""
    if brain.camera_resolutions and not brain.vector_observation_space_size:
        observations = np.array([decode_bytes(agent.visual_observations[0]) for agent in agents])
    else:
        observations = unpacked_rows([agent.stacked_vector_observation for agent in agents])
    return Outcome(
        observations=observations,
        rewards=np.array([agent.reward for agent in agents], np.float32),
        done=np.array([agent.done for agent in agents], bool),
        max_reached=np.array([agent.max_step_reached for agent in agents], bool),
        global_done=global_done,
    )


def decode_brain_info(agents: Sequence[Any], brain: BrainParameters) -> BrainInfo:
    images = [
        np.array([decode_image(agent.visual_observations[index], camera) for agent in agents])
        for index, camera in enumerate(brain.camera_resolutions)
    ]
    observations = unpacked_rows([agent.stacked_vector_observation for agent in agents])
    actions = unpacked_rows([agent.stored_vector_actions for agent in agents])
    return BrainInfo(
        visual_observation=images,
        vector_observation=observations.astype(np.float64),
        text_observations=[agent.text_observation for agent in agents],
        memory=decode_memories(agents).astype(np.float64),
        reward=[agent.reward for agent in agents],
        agents=[agent.id for agent in agents],
        local_done=[agent.done for agent in agents],
        vector_action=actions.astype(np.float64),
        text_action=[agent.stored_text_actions for agent in agents],
        max_reached=[agent.max_step_reached for agent in agents],
    )


def decode_memories(agents: Sequence[Any]) -> np.ndarray:
    """(agents, longest memory), padded with zeros; (0, 0) if no agent has one."""
    rows = [agent.memories for agent in agents]
    if not any(rows):
        return np.zeros((0, 0), np.float32)
    longest = max(map(len, rows))
    return unpacked_rows([row.ljust(longest, b"\0") for row in rows])


def decode_bytes(encoded: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(encoded)).convert("RGB"))


def decode_image(encoded: bytes, camera: dict[str, int]) -> np.ndarray:
    """(height, width, 3) in 0..1, or (height, width, 1) from a gray camera."""
    pixels = decode_bytes(encoded) / 255
    return pixels.mean(axis=2, keepdims=True) if camera["blackAndWhite"] else pixels


def packed_rows(values: np.ndarray) -> list[bytes]:
    """Each row of a matrix as the bytes of a packed `repeated float`."""
    packed, width = values.astype(WIRE_FLOAT, copy=False).tobytes(), 4 * values.shape[1]
    return [packed[row * width : (row + 1) * width] for row in range(len(values))]


def unpacked_rows(rows: list[bytes]) -> np.ndarray:
    """The reverse of `packed_rows`, as a new, writable array; shape (0,) with no rows."""
    values = np.frombuffer(bytearray().join(rows), WIRE_FLOAT)
    return values.reshape(len(rows), len(rows[0]) // 4) if rows else values
