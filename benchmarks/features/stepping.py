"""One step of an environment, the ends of episodes included."""

import socket
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
from measuring import per_call

import unitysim
from drlnd.tasks.match import BRAINS, Match
from drlnd.tasks.unity_adapter import UnityVectorEnv
from unityagents import UnityEnvironment
from unityagents.launcher import write_launcher

ARMS = (1, 20, 200, 2000)
SIZES = [
    *(("Reacher", arms, "arm") for arms in ARMS),
    *(("Tennis", courts, "court") for courts in (1, 10)),
    *((task, fields, "field") for task in ("Banana", "VisualBanana") for fields in (1, 10)),
    *(("Crawler", crawlers, "crawler") for crawlers in (12, 120)),
]


def in_process() -> None:
    for task, copies, unit in SIZES:
        name, feature, size = f"{task}{copies}", f"Step {task}", count(copies, unit)
        simulator = unitysim.make(name)
        actions = random_actions(simulator)
        steps = {
            "`unitysim`": stepper(simulator, actions.astype(np.float32)),
            "`drlnd.train`'s adapter": stepper(UnityVectorEnv(unity(name)), as_agents(actions)),
            "`gymnasium.make_vec`": stepper(
                gymnasium.make_vec(f"drlnd/{task}-v0", simulator.agents), as_agents(actions)
            ),
            "course loop": course_stepper(unity(name), actions),
        }
        for interface, step in steps.items():
            per_call(step, feature, interface, size)


def soccer() -> None:
    """Under new choices at each step, or the players would only lean on a wall."""
    random = np.random.default_rng(0)
    for fields in (1, 10):
        simulator, env = unitysim.make(f"Soccer{fields}"), unity(f"Soccer{fields}")
        interfaces = {
            "`unitysim`": (simulator, lambda n=fields: random.integers(4, size=(4 * n, 1))),
            "`drlnd.train`'s adapter": (
                Match(unity(f"Soccer{fields}")),
                partial(random.integers, 24, size=fields),
            ),
            "course loop": (
                env,
                lambda n=fields: {it: random.integers(4, size=2 * n) for it in BRAINS},
            ),
        }
        for interface, (each, draw) in interfaces.items():
            each.reset()
            step = lambda each=each, draw=draw: each.step(draw())  # noqa: E731
            per_call(step, "Step Soccer", interface, count(fields, "field"))


def over_the_wire() -> None:
    """Against a simulator's player in another process, whose share is in the time, not the CPU."""
    for arms in ARMS:
        name = f"Reacher{arms}"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with UnityEnvironment(write_launcher(name, "."), base_port=port) as env:
            step = course_stepper(env, random_actions(unitysim.make(name)))
            per_call(step, "Step Reacher", "wire", count(arms, "arm"))


def unity(name: str) -> UnityEnvironment:
    return UnityEnvironment(f"sim:{name}")


def count(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number > 1)}"


def random_actions(simulator: unitysim.Simulator) -> np.ndarray:
    random = np.random.default_rng(0)
    if simulator.brain.discrete:
        return random.integers(simulator.brain.action_size, size=simulator.action_shape)
    return random.uniform(-1, 1, simulator.action_shape)


def as_agents(actions: np.ndarray) -> np.ndarray:
    """As our agents give them: float32 rows, or one integer each."""
    return actions.astype(np.float32) if actions.dtype == float else actions.ravel()


def stepper(env: unitysim.Simulator | gymnasium.vector.VectorEnv, actions: np.ndarray) -> Callable:
    env.reset()
    return lambda: env.step(actions)


def course_stepper(env: UnityEnvironment, actions: np.ndarray) -> Callable:
    def step() -> None:
        env.step(actions)
        if env.global_done:
            env.reset()

    env.reset()
    return step
