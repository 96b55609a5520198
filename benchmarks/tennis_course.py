"""`tennis-course`, played and scored as its author did.

    python benchmarks/tennis_course.py 1000 1001 1002

A rollout starts with a reset, and then steps on from one episode into the next. After it, one
episode is played without noise on the same court, and scored as the mean of both rackets. The run
ends when the last 100 of those average over 0.5.
"""

import logging
import statistics
import sys

import numpy as np

import drlnd
from unityagents import UnityEnvironment

MOST_ROLLOUTS = 400


def roll_out(env: UnityEnvironment, agent: drlnd.BaseAgent) -> None:
    states = env.reset_arrays().observations
    for _ in range(agent.config.rollout_steps):
        actions = agent.act(states)
        next_states, rewards, dones, *_ = env.step_arrays(actions)
        agent.step(states, actions, rewards, next_states, dones)
        states = next_states


def play(env: UnityEnvironment, agent: drlnd.BaseAgent) -> float:
    outcome, totals = env.reset_arrays(), np.zeros(2)
    while not outcome.done.any():
        outcome = env.step_arrays(agent.act(outcome.observations, add_noise=False))
        totals += outcome.rewards
    return totals.mean()


if __name__ == "__main__":
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    recipe = drlnd.find_preset("tennis-course")
    for seed in map(int, sys.argv[1:]):
        sizes, scores = drlnd.sizes(recipe.env), []
        agent = recipe.agent_type()(**sizes, random_seed=seed, config=recipe.config())
        with UnityEnvironment(recipe.env, seed=seed) as env:
            for rollout in range(1, MOST_ROLLOUTS + 1):
                roll_out(env, agent)
                scores.append(play(env, agent))
                if (average := statistics.fmean(scores[-100:])) > 0.5 and rollout >= 100:
                    break
        print(f"seed {seed}: {average:.2f} after {rollout} rollouts", flush=True)
