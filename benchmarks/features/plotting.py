"""Reading and drawing many runs, and big studies. The scores are made up; the files are real."""

import itertools
from pathlib import Path

import numpy as np
from measuring import timed

import drlnd
from drlnd.studies.grid import Plan, Variant
from drlnd.studies.results import Outcome, Study
from drlnd.studies.writing import write_plan, write_run
from drlnd.training.folder import SCORES, SUMMARY
from drlnd.training.run import Run
from drlnd.training.stored_json import write_json

EPISODES = 500
RANDOM = np.random.default_rng(0)


def in_python() -> None:
    with timed("Plot an empty figure", "Python", "the first, which imports matplotlib"):
        drlnd.plot_scores().savefig("plot.png")
    for runs, episodes in ((1, 2000), (1, 20_000), (10, EPISODES), (100, EPISODES)):
        folders = [make_run(f"run-{runs}-{episodes}-{index}", episodes) for index in range(runs)]
        with timed("Load and plot runs", "Python", f"{runs} of {episodes:,} episodes"):
            drlnd.plot_scores(*map(drlnd.load_run, folders)).savefig("plot.png")
    for seeds in (3, 30):
        folder = make_study(seeds)
        with timed(
            "Load and plot a study", "Python", f"{100 * seeds:,} runs of {EPISODES} episodes"
        ):
            drlnd.plot_study(drlnd.load_study(folder)).savefig("plot.png")


def curve(episodes: int) -> list[float]:
    rise = 1 - np.exp(-np.linspace(0, RANDOM.uniform(2, 6), episodes))
    return (38 * rise + RANDOM.normal(size=episodes)).tolist()


def make_run(name: str, episodes: int) -> Path:
    run = Run(Path(name), target=30)
    for episode, score in enumerate(curve(episodes), 1):
        run.add(score, episode / 10, 1001 * episode, {"critic_loss": 1 / episode})
    run.folder.mkdir()
    (run.folder / SCORES).write_text(run.table())
    write_json(run.folder / SUMMARY, run.summary())
    return run.folder


def make_study(seeds: int) -> Path:
    """Ten values of one setting by ten of another."""
    values = [f"{step / 100}" for step in range(1, 11)]
    variants = [
        Variant(key=f"{tau}-{gamma}", values={"tau": tau, "gamma": gamma}, factor=None)
        for tau, gamma in itertools.product(values, values)
    ]
    plan = Plan(
        preset="reacher20",
        changes={},
        factors=["tau", "gamma"],
        one_at_a_time=False,
        seeds=list(range(seeds)),
        variants=variants,
    )
    study = Study(Path(f"study-{len(variants) * seeds}"), plan, {})
    study.folder.mkdir()
    write_plan(study)
    for variant, seed in itertools.product(variants, plan.seeds):
        recipe = {"seed": seed, "env": "sim:Reacher20"}
        outcome = Outcome(status="finished", target=30, recipe=recipe, scores=curve(EPISODES))
        write_run(study, variant, outcome)
    return study.folder
