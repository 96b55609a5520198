"""What a run's scores must be read with, so that they are not taken for a standard run's."""

from typing import Any

from drlnd.learning.agent import BaseAgent
from drlnd.tasks.arena import Arena
from drlnd.tasks.task import WINDOW
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run


def conditions_of(recipe: Recipe, arena: Arena, agent: Any, run: Run) -> list[str]:
    conditions = []
    if arena.changes:
        conditions.append(f"with {', '.join(arena.changes)}, not the standard task")
    if arena.task.is_match and getattr(agent, "opponent", None):
        conditions.append("against its own opponent, not random play")
    if recipe.start_from:
        conditions.append(f"from the weights of {recipe.start_from}")
    if recipe.unrepeatable:
        conditions.append(recipe.unrepeatable)
    if isinstance(agent, BaseAgent) and not agent.clock_runs and len(run.scores) >= WINDOW:
        score = agent.config.schedules_from_score
        conditions.append(f"no episode scored {score:g}, so its schedules never started")
    return conditions
