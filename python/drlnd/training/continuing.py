"""Going on with a stopped run, if the same run is asked for again."""

from collections.abc import Sequence
from typing import Any

from drlnd.learning.agent import BaseAgent
from drlnd.tasks.arena import Arena, Environment
from drlnd.training import resuming, sources, starting
from drlnd.training.callbacks import Callback
from drlnd.training.calls import Epsilon
from drlnd.training.differences import differing, facts_of, in_words
from drlnd.training.folder import SUMMARY
from drlnd.training.goal import Goal
from drlnd.training.head_start import head_start
from drlnd.training.recipe import GOALS, Recipe
from drlnd.training.run import Run, latest_run
from drlnd.training.stored_json import read_json


def start_or_resume(
    recipe: Recipe,
    callbacks: Sequence[Callback],
    env: Environment,
    agent: Any,
    epsilon: Epsilon | None,
) -> Run:
    with starting.open_for(env, recipe) as arena:
        wanted = starting.as_run(recipe, arena, agent)
        if last := _unfinished(starting.usual_name(arena, agent), Goal.of(wanted, arena.task)):
            if not (reason := _why_not(last, wanted, arena, agent, epsilon)):
                print(f"Continuing {last.label} from episode {len(last.scores) + 1}.")
                return resuming.resume(last.folder, wanted, callbacks, env=arena, agent=agent)
            print(f"Starting a new run, and leaving {last.label} as it is: {reason}")
        return starting.start(recipe, None, callbacks, env=arena, agent=agent, epsilon=epsilon)


def _unfinished(name: str, goal: Goal) -> Run | None:
    try:
        last = latest_run(name)
    except (OSError, ValueError) as error:
        print(f"Starting a new run: {error}")
        return None
    if last and not goal.is_met(last, read_json(last.folder / SUMMARY).get("steps", 0)):
        return last
    return None


def _why_not(
    last: Run, wanted: Recipe, arena: Arena, agent: Any, epsilon: Epsilon | None
) -> str | None:
    if epsilon or not isinstance(agent, BaseAgent):
        return "only a drlnd.BaseAgent that explores by itself can be resumed."
    if not (last.code and last.recipe):
        return "it has no record of its code and settings; drlnd.resume may still continue it."
    facts, before = facts_of(wanted.model_dump(mode="json")), facts_of(last.recipe)
    names = [name for name in differing(facts, before) if name not in (*GOALS, "max_episodes")]
    if names:
        return f"this one has {', '.join(in_words(facts, names))}."
    if edited := sources.changed(last.code, sources.digests(sources.sources_of(agent))):
        return f"the code has changed, in {edited}."
    weights, unrepeatable = head_start(agent, arena)
    if reason := unrepeatable or last.recipe.get("unrepeatable"):
        return f"for {'this' if unrepeatable else 'that'} one, {reason}."
    if weights:
        return "this agent was given other weights."
    try:
        resuming.check_can_resume(last.folder)
    except ValueError as error:
        return str(error)
    return None
