"""A quick stand-in for a Unity build: `stand_in.py SCENE [Unity's arguments] --port N`.

Every agent observes [seed, steps since the reset, size]. A text action makes it misbehave.
"""

import io
import os
import sys
import time
from pathlib import Path

scene, port = sys.argv[1], sys.argv[-1]
print("arguments:", *sys.argv[2:], flush=True)
notes = Path(os.environ["STAND_IN_NOTES"])  # where it tells a test what it is doing
if scene == "silent":
    Path(sys.argv[sys.argv.index("-logFile") + 1]).write_text("DllNotFoundException: grpc")
    time.sleep(60)
if scene == "crash":
    Path("unity-environment.log").write_text("NullReferenceException")
    sys.exit("libGL is missing")

import grpc  # noqa: E402
import numpy as np  # noqa: E402

from unityagents.codec import encode  # noqa: E402
from unityagents.messages import RESET, UnityMessage  # noqa: E402


def brain(name, size, continuous, brain_type=2, cameras=()):
    return {
        "brain_name": name,
        "brain_type": brain_type,
        "vector_observation_size": 3,
        "num_stacked_vector_observations": 1,
        "vector_observation_space_type": 1,
        "vector_action_size": size,
        "vector_action_space_type": continuous,
        "vector_action_descriptions": [""] * size,
        "camera_resolutions": cameras,
    }


def jpeg(color):
    from PIL import Image

    buffer = io.BytesIO()
    Image.new("RGB", (6, 4), color).save(buffer, "JPEG", quality=95)
    return buffer.getvalue()


brains, agents, images = [brain("Arms", 2, 1)], {"Arms": 3}, {}
if scene == "soccer":
    cameras = [{"width": 6, "height": 4}, {"width": 6, "height": 4, "gray_scale": True}]
    brains += [brain("Goalie", 4, 0, cameras=cameras), brain("Referee", 1, 1, brain_type=1)]
    agents |= {"Goalie": 2, "Referee": 0}
    images = {"Goalie": [jpeg((255, 0, 0)), jpeg((0, 0, 255))]}

channel = grpc.insecure_channel(f"localhost:{port}")
call = channel.unary_unary("/communicator_objects.UnityToExternal/Exchange")


def exchange(request):
    reply = call(request)
    with (notes / f"replies-{port}.txt").open("a") as replies:
        print(reply.hex(), file=replies)
    message = UnityMessage.FromString(reply)
    if message.header.status != 200:
        time.sleep(60 if scene == "stubborn" else 0)
        sys.exit()
    return message.unity_input


def agent_info(name, row, given):
    width = 1 if name == "Goalie" else 2
    return {
        "stacked_vector_observation": np.array([seed, steps, size], "<f4").tobytes(),
        "visual_observations": images.get(name, []),
        "text_observation": f"I am {name} {row}",
        "stored_vector_actions": given[row].vector_actions if given else bytes(4 * width),
        "stored_text_actions": given[row].text_actions if given else "",
        "memories": given[row].memories[4 * row :] if given else b"",
        "reward": 0.04 * row,
        "done": global_done,
        "id": -100 - row,
    }


handshake = {
    "name": "Academy",
    "log_path": str(Path("unity-environment.log").absolute()) if scene == "logging" else "",
    "version": "API-13" if scene == "successor" else "API-4",
    "brain_parameters": brains,
    "environment_parameters": {"float_parameters": {"size": 5}},
}
greeting = exchange(encode(unity_output={"rl_initialization_output": handshake}))
seed, steps, size, started = greeting.rl_initialization_input.seed, 0, 5, False
command = exchange(encode()).rl_input
while True:
    steps = 0 if command.command == RESET else steps + 1
    if started:
        size = command.environment_parameters.float_parameters.get("size", size)
    started = True
    actions = {name: command.agent_actions[name].value for name in agents}
    order = actions["Arms"][0].text_actions if actions["Arms"] else ""
    if order == "die":
        print("out of video memory", flush=True)
        os._exit(3)
    if order == "stop playing":
        exchange(encode(400))
    if order == "babble":
        exchange(b"\xff\xff")
    if order.startswith("sleep"):
        (notes / "asleep").touch()
        time.sleep(float(order.split()[1]))
    global_done = order.endswith("end")
    message = UnityMessage(header={"status": 200})
    report = message.unity_output.rl_output
    report.global_done = global_done
    for name, count in agents.items():
        infos = report.agentInfos[name].value
        for row in range(count):
            infos.add(**agent_info(name, row, actions[name]))
    command = exchange(message.SerializeToString()).rl_input
