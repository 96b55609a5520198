"""One run of one peer: `python -m peers JOB`. The job is JSON, and so is what is printed."""

import json
import statistics
import sys
import time
from importlib import import_module
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from peers import algorithms
from peers.coach import Coach, Settings
from peers.environment import SimulatorEnv


def evaluate(model: BaseAlgorithm, env: SimulatorEnv, episodes_per_court: int) -> float:
    """The mean score without noise. Each court plays as many, so short ones are not favoured."""
    normaliser, features = model.get_vec_normalize_env(), env.reset()
    scores: list[list[float]] = [[] for _ in range(env.courts)]
    counted = 0
    while min(map(len, scores)) < episodes_per_court:
        seen = normaliser.normalize_obs(features) if normaliser else features
        features, *_ = env.step(model.predict(seen, deterministic=True)[0])
        while episode := env.episodes[counted]:
            scores[episode[0]].append(episode[1])
            counted += 1
    return statistics.fmean(score for court in scores for score in court[:episodes_per_court])


def run(job: dict[str, Any]) -> dict[str, Any]:
    settings = Settings(job["settings"])
    env = SimulatorEnv(job["simulator"], job["seed"], settings["view"])
    coach = Coach(env, settings, job)
    library = import_module(f"peers.with_{job['library']}")
    model = getattr(algorithms, job["algorithm"])(library, coach)
    model.set_logger(Logger(None, []))
    model.learn(job["steps"] * env.num_envs, coach, log_interval=None)

    start, evaluation = time.perf_counter(), None
    if episodes := job["evaluation_episodes"]:
        fresh = SimulatorEnv(job["simulator"], job["evaluation_seed"], settings["view"])
        evaluation = evaluate(model, fresh, episodes)
    return {
        "finished": coach.finished,
        "scores": coach.scores,
        "seconds": coach.seconds,
        "steps": env.steps,
        "updates": coach.updates,
        "training": coach.training_seconds,
        "simulation": env.seconds,
        "learning": coach.learning_seconds,
        "evaluation": evaluation,
        "untimed": time.perf_counter() - start,
        "unread": sorted(settings.unread),
    }


if __name__ == "__main__":
    print(json.dumps(run(json.loads(sys.argv[1]))))
