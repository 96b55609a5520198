"""Replay, runs of several sizes, saving and resuming, and what the live progress costs."""

import io
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measuring import Clock, Row, peak_bytes, per_call, report, timed

import drlnd
from ddpg_agent import Agent, Config
from drlnd.learning.experience import Step
from drlnd.learning.prioritised_replay import PrioritisedReplay
from drlnd.learning.replay import ReplayBuffer
from drlnd.showing.progress import ShowProgress
from drlnd.training.loop import Training
from unityagents import UnityEnvironment

SEED = 1000
BATCH = 256


def replay() -> None:
    random = np.random.default_rng(SEED)
    shapes = (20, 33), (20, 4), (20,), (20, 33)
    step = Step(*(random.random(shape, np.float32) for shape in shapes), np.zeros(20, np.int8))
    kinds = {"uniform": ReplayBuffer, "prioritised": partial(PrioritisedReplay, alpha=0.6)}
    for capacity in (100_000, 1_000_000):
        for name, kind in kinds.items():
            buffer = kind(capacity, 33, 4, num_agents=20, n_step=3, gamma=0.9, random=random)
            while len(buffer) < capacity:
                buffer.add(step)
            label = "Python", f"buffer of {capacity:,}"
            per_call(partial(buffer.add, step), f"Store 20 transitions, {name}", *label)
            per_call(partial(draw, buffer), f"Sample {BATCH}, {name}", *label, memory=True)


def draw(buffer: ReplayBuffer) -> None:
    sample = buffer.sample(BATCH)
    if isinstance(buffer, PrioritisedReplay):
        buffer.reprioritise(sample.slots, sample.rewards)


def run(episodes: int, arms: int, buffer: int, resume: bool = False) -> None:
    train = partial(drlnd.train_preset, "reacher20", env=f"sim:Reacher{arms}", progress=False)
    train(steps=200)  # loads the compiled code
    size = f"{episodes} episodes, {arms} arms, buffer of {buffer:,}"
    with timed("Train `reacher20`", "Python", size) as notes:
        trained = train(episodes=episodes, buffer_size=buffer, seed=SEED)
        notes.append(f"{trained.agent.updates:,} updates")
    if not resume:
        return
    folder, size = trained.folder, f"buffer of {buffer:,}"
    del trained
    with clocked(Training, "save") as saving, timed("Resume, then save", "Python", size):
        drlnd.resume(folder, progress=False)
    note = f"{megabytes(folder)} on disk"
    report(
        Row("Save a run", "Python", size, saving.seconds, saving.cpu_seconds, peak_bytes(), note)
    )


def megabytes(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*.*')) / 1e6:,.0f} MB"


def by_hand() -> None:
    course_loop(1)  # loads the compiled code
    for episodes in (1, 10):
        with timed("Train DDPG", "course loop", f"20 arms, episodes: {episodes}") as notes:
            notes.append(f"{course_loop(episodes).updates:,} updates")


def course_loop(episodes: int) -> Agent:
    env = UnityEnvironment("sim:Reacher20", seed=SEED)
    brain = env.brain_names[0]
    agent = Agent(33, 4, num_agents=20, random_seed=SEED, config=Config(view="reacher"))
    for _ in range(episodes):
        info, scores = env.reset(train_mode=True)[brain], np.zeros(20)
        agent.reset()
        while not np.any(info.local_done):
            states = info.vector_observations
            actions = agent.act(states)
            info = env.step(actions)[brain]
            agent.step(states, actions, info.rewards, info.vector_observations, info.local_done)
            scores += info.rewards
    return agent


@contextmanager
def clocked(owner: type, *methods: str) -> Iterator[Clock]:
    """Adds up the time spent in those methods."""
    clock = Clock()
    with ExitStack() as stack:
        for name in methods:
            stack.enter_context(patch.object(owner, name, clock.running()(getattr(owner, name))))
        yield clock


@contextmanager
def progress_cost(interface: str) -> Iterator[None]:
    """Timed from within: two runs, with and without progress, differ by more than it costs."""
    background = time.process_time() - time.thread_time()
    with (
        clocked(Training, "train") as whole,
        clocked(ShowProgress, "on_start", "on_step", "on_episode", "on_end") as own,
    ):
        yield
    # A kernel sends its pictures from another thread, so all other threads' work is counted too.
    background = time.process_time() - time.thread_time() - background
    seconds, cpu_seconds = own.seconds + background, own.cpu_seconds + background
    note = f"{seconds / whole.seconds:.1%} of {whole.seconds:.1f} s of training"
    report(Row("Live progress", interface, "until solved", seconds, cpu_seconds, None, note))


class Terminal(io.TextIOWrapper):
    def isatty(self) -> bool:
        return True


def terminal() -> redirect_stderr:
    """Standard error claims to be a terminal; Windows has no pseudo-terminal to give it."""
    return redirect_stderr(Terminal(sys.stderr.buffer, "utf-8", write_through=True))
