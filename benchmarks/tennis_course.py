"""`tennis-course`, scored as its author scored it.

    python benchmarks/tennis_course.py 1000 1001 1002

After each rollout one episode is played without noise, and scored as the mean of both rackets. The
run ends when the last 100 of those average over 0.5.
"""

import logging
import statistics
import sys
import tempfile

import numpy as np

import drlnd
from unityagents import UnityEnvironment

MOST_ROLLOUTS = 400


class AuthorsScore(drlnd.Callback):
    def __init__(self, env: UnityEnvironment) -> None:
        self.env, self.scores = env, []

    @property
    def average(self) -> float:
        return statistics.fmean(self.scores[-100:])

    def on_step(self, training) -> None:
        agent, (brain,) = training.agent, self.env.brain_names
        if training.steps % agent.config.rollout_steps:
            return
        info, totals = self.env.reset()[brain], np.zeros(2)
        while not any(info.local_done):
            info = self.env.step(agent.act(info.vector_observations, add_noise=False))[brain]
            totals += info.rewards
        self.scores.append(totals.mean())
        if len(self.scores) >= 100 and self.average > 0.5:
            training.stop()


if __name__ == "__main__":
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    steps = MOST_ROLLOUTS * drlnd.find_preset("tennis-course").settings["rollout_steps"]
    for seed in map(int, sys.argv[1:]):
        with (
            UnityEnvironment("sim:Tennis", seed=10_000 + seed) as env,
            tempfile.TemporaryDirectory() as out,
        ):
            judge = AuthorsScore(env)
            options = {"seed": seed, "steps": steps, "out": out, "callbacks": [judge]}
            run = drlnd.train_preset("tennis-course", progress=False, **options)
        print(
            f"seed {seed}: {judge.average:.2f} after {len(judge.scores)} rollouts. {run!r}",
            flush=True,
        )
