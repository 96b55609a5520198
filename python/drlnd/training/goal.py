"""When a run stops."""

import math
from typing import NamedTuple

from drlnd.tasks.task import Task
from drlnd.training.recipe import Recipe
from drlnd.training.run import Run


class Goal(NamedTuple):
    """Whichever comes first."""

    average: float | None  # of 100 episodes
    episodes: int | None
    steps: int | None

    @classmethod
    def of(cls, recipe: Recipe, task: Task) -> Goal:
        counted = recipe.episodes or recipe.steps
        average = task.target if recipe.score is None and not counted else recipe.score
        usual = None if recipe.steps else task.max_episodes
        episodes = min(filter(None, (recipe.episodes, recipe.max_episodes)), default=usual)
        return cls(average, episodes, recipe.steps)

    def is_met(self, run: Run, steps: int = 0) -> bool:
        counted = len(run.scores) >= (self.episodes or math.inf)
        return counted or steps >= (self.steps or math.inf) or run.has_reached(self.average)
