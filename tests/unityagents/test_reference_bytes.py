"""Our messages against bytes recorded from the original package."""

import numpy as np
import pytest

from unityagents import codec, player
from unityagents.messages import RESET, UnityMessage

HANDSHAKE = bytes.fromhex(
    "0a0308c801124a12480a0741636164656d7912054150492d342a220802100118042a002a002a002a0030013801"
    "420c52656163686572427261696e480232120a100a09676f616c5f73697a65150000a040"
)
REPORT = bytes.fromhex(
    "0a0308c80112420a40123e0a0c52656163686572427261696e122e0a2c0a0800000000001354472210000000"
    "000000000000000000000000003d0ad7233d509cffffffffffffffff01"
)
SEED = "0a0308c8011a0412020807"
PLAIN_RESET = "0a0308c8011a080a06120018012001"
RESET_WITH_CONFIG = "0a0308c8011a1a0a1812120a100a09676f616c5f73697a65150000004018012001"
STEP = (
    "0a0308c8011a280a260a240a0c52656163686572427261696e12140a120a100000803f000080bf0000003f00000000"
)
ACTIONS = np.float32([[1, -1, 0.5, 0]])


@pytest.fixture
def academy():
    handshake = UnityMessage.FromString(HANDSHAKE).unity_output.rl_initialization_output
    return codec.decode_academy(handshake)


def test_commands_encode_to_the_originals_bytes():
    assert codec.encode_seed(7).hex() == SEED
    assert codec.encode().hex() == "0a0308c801"
    assert codec.encode_reset(True, {}).hex() == PLAIN_RESET
    assert codec.encode_reset(True, {"goal_size": 2}).hex() == RESET_WITH_CONFIG
    assert codec.encode_step({"ReacherBrain": ACTIONS}, {}, {}).hex() == STEP
    assert codec.encode_close().hex() == "0a03089003"


def test_the_originals_commands_decode():
    seed, reset, step = (
        UnityMessage.FromString(bytes.fromhex(text)).unity_input
        for text in (SEED, RESET_WITH_CONFIG, STEP)
    )
    assert seed.rl_initialization_input.seed == 7
    assert (reset.rl_input.command, reset.rl_input.is_training) == (RESET, True)
    assert dict(reset.rl_input.environment_parameters.float_parameters) == {"goal_size": 2}
    (agent,) = step.rl_input.agent_actions["ReacherBrain"].value
    assert codec.unpacked_rows([agent.vector_actions]).tolist() == ACTIONS.tolist()


def test_the_handshake_decodes_and_encodes(academy):
    assert (academy.name, academy.external_brain_names) == ("Academy", ["ReacherBrain"])
    assert academy.reset_parameters == {"goal_size": 5}
    brain = academy.brains["ReacherBrain"]
    assert (brain.vector_observation_space_size, brain.vector_action_space_size) == (2, 4)
    assert brain.vector_action_space_type == "continuous"
    assert player.encode_academy(academy) == HANDSHAKE


def test_a_report_decodes_and_encodes(academy):
    report = UnityMessage.FromString(REPORT).unity_output.rl_output
    agents = report.agentInfos["ReacherBrain"].value
    info = codec.decode_brain_info(agents, academy.brains["ReacherBrain"])
    assert info.vector_observations.tolist() == [[0, 54291]]
    assert (info.rewards, info.agents, info.local_done) == ([0.03999999910593033], [-100], [False])
    assert player.encode_report({"ReacherBrain": info}, False) == REPORT


def test_a_step_with_no_brain_is_still_a_command():
    assert UnityMessage.FromString(codec.encode_step({}, {}, {})).unity_input.HasField("rl_input")
