"""Plays a fixed game under either package, and writes down every field with its type.

`record.py FILE_NAME PORT STEPS` writes the record to record.json.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

from unityagents import UnityEnvironment


def typed(value):
    if isinstance(value, np.ndarray):
        return f"ndarray {value.dtype} {value.shape} {hashlib.sha1(value.tobytes()).hexdigest()}"
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    return f"{type(value).__name__} {value!r}"


def record(file_name, port, steps):
    env = UnityEnvironment(file_name, base_port=port, seed=1000)
    try:
        return play(env, steps)
    finally:
        env.close()


def play(env, steps):
    names = "academy_name brain_names external_brain_names number_brains number_external_brains"
    header = {name: getattr(env, name) for name in [*names.split(), "logfile_path", "global_done"]}
    for name, brain in env.brains.items():
        # The original's descriptions are a protobuf sequence, and its parameters have no order.
        descriptions = list(brain.vector_action_descriptions)
        header[name] = vars(brain) | {"vector_action_descriptions": descriptions}
    header["text"] = sorted(str(env).split("\n"))
    entries = [typed(header)]

    def note(infos):
        fields = {name: vars(info) for name, info in infos.items()}
        entries.append(typed(fields | {"global_done": env.global_done}))
        return infos

    random = np.random.RandomState(0)  # gives the same numbers in every NumPy
    config = {"goal_size": 3.0, "goal_speed": -2} if "ReacherBrain" in env.brains else {}
    infos = note(env.reset())
    for step in range(steps):
        if env.global_done:
            infos = note(env.reset())
        if step == steps - 5:
            infos = note(env.reset(False, config))
        actions, memories, texts = {}, {}, {}
        for name in env.external_brain_names:
            agents, size = len(infos[name].agents), env.brains[name].vector_action_space_size
            if env.brains[name].vector_action_space_type == "discrete":
                actions[name] = random.randint(size, size=agents)
            else:
                actions[name] = random.uniform(-1.2, 1.2, (agents, size))
            if step % 3 != 2:
                memories[name] = random.rand(agents, 3)
                texts[name] = [f"schön {row}" for row in range(agents)]
        infos = note(env.step(actions, memories, texts))
    return entries


def keep_on_loopback():
    """The original would listen on every interface."""
    import grpc._server

    add = grpc._server._Server.add_insecure_port
    grpc._server._Server.add_insecure_port = lambda server, address: add(
        server, address.replace("[::]", "127.0.0.1")
    )


if __name__ == "__main__":
    keep_on_loopback()
    game = record(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    package = sys.modules["unityagents"].__file__
    Path("record.json").write_text(json.dumps({"package": package, "game": game}))
