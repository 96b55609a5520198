"""Protocol API-4: its messages, described once and handed to protobuf at import.

There is no generated code, because that ties a package to the protobuf release that made it.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

VERSION = "API-4"
PACKAGE = "communicator_objects"
SERVICE, METHOD = f"{PACKAGE}.UnityToExternal", "Exchange"
MAX_MESSAGE_BYTES = 2**28

OK, CLOSING = 200, 400  # Header.status
STEP, RESET, QUIT = 0, 1, 2  # UnityRLInput.command
EXTERNAL = 2  # BrainParametersProto.brain_type: the brains that Python controls

# On the wire, a packed `repeated float` is the same as `bytes` that hold little-endian float32.
# Declaring it so lets NumPy take each vector whole, with no Python object for each number.
FLOATS = "bytes"
WIRE_FLOAT = "<f4"

# Message: {field number: "type name"}. A map's keys are strings, and an enum travels as an int32.
SCHEMA = frozendict(
    UnityMessage={
        1: "Header header",
        2: "UnityOutput unity_output",
        3: "UnityInput unity_input",
    },
    Header={1: "int32 status"},
    EnvironmentParametersProto={1: "map float float_parameters"},
    # From the player to Python.
    UnityOutput={
        1: "UnityRLOutput rl_output",
        2: "UnityRLInitializationOutput rl_initialization_output",
    },
    UnityRLInitializationOutput={
        1: "string name",
        2: "string version",
        3: "string log_path",
        5: "repeated BrainParametersProto brain_parameters",
        6: "EnvironmentParametersProto environment_parameters",
    },
    BrainParametersProto={
        1: "int32 vector_observation_size",
        2: "int32 num_stacked_vector_observations",
        3: "int32 vector_action_size",
        4: "repeated ResolutionProto camera_resolutions",
        5: "repeated string vector_action_descriptions",
        6: "int32 vector_action_space_type",
        7: "int32 vector_observation_space_type",
        8: "string brain_name",
        9: "int32 brain_type",
    },
    ResolutionProto={1: "int32 width", 2: "int32 height", 3: "bool gray_scale"},
    UnityRLOutput={1: "bool global_done", 2: "map ListAgentInfoProto agentInfos"},
    ListAgentInfoProto={1: "repeated AgentInfoProto value"},
    AgentInfoProto={
        1: f"{FLOATS} stacked_vector_observation",
        2: "repeated bytes visual_observations",
        3: "string text_observation",
        4: f"{FLOATS} stored_vector_actions",
        5: "string stored_text_actions",
        6: f"{FLOATS} memories",
        7: "float reward",
        8: "bool done",
        9: "bool max_step_reached",
        10: "int32 id",
    },
    # From Python to the player.
    UnityInput={
        1: "UnityRLInput rl_input",
        2: "UnityRLInitializationInput rl_initialization_input",
    },
    UnityRLInitializationInput={1: "int32 seed"},
    UnityRLInput={
        1: "map ListAgentActionProto agent_actions",
        2: "EnvironmentParametersProto environment_parameters",
        3: "bool is_training",
        4: "int32 command",
    },
    ListAgentActionProto={1: "repeated AgentActionProto value"},
    AgentActionProto={
        1: f"{FLOATS} vector_actions",
        2: "string text_actions",
        3: f"{FLOATS} memories",
    },
)

Field = descriptor_pb2.FieldDescriptorProto


def add_field(message: Any, number: int, declaration: str) -> None:
    *prefix, kind, name = declaration.split()
    label = Field.LABEL_REPEATED if prefix else Field.LABEL_OPTIONAL
    field = message.field.add(name=name, number=number, label=label)
    if prefix == ["map"]:
        camel_case = "".join(word[0].upper() + word[1:] for word in name.split("_"))
        entry = message.nested_type.add(name=f"{camel_case}Entry", options={"map_entry": True})
        add_field(entry, 1, "string key")
        add_field(entry, 2, f"{kind} value")
        field.type, field.type_name = Field.TYPE_MESSAGE, f".{PACKAGE}.{message.name}.{entry.name}"
    elif kind in SCHEMA:
        field.type, field.type_name = Field.TYPE_MESSAGE, f".{PACKAGE}.{kind}"
    else:
        field.type = getattr(Field, f"TYPE_{kind.upper()}")


def message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="api4.proto", package=PACKAGE, syntax="proto3")
    for message_name, fields in SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            add_field(message, number, declaration)
    # A pool of our own, so that another copy of these names in the process cannot clash.
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


CLASSES = message_classes()  # all are kept: some protobuf releases crash if one is collected
UnityMessage = CLASSES[f"{PACKAGE}.UnityMessage"]
