"""Each task's name, scoring rule, target and observation labels."""

import math
from dataclasses import dataclass

WINDOW = 100  # episodes in the average that decides whether a task is solved


@dataclass(frozen=True)
class Task:
    name: str
    target: float | None = None  # the average over WINDOW episodes that solves it
    # Neighbouring rows that play one episode, scored by the best of them.
    team_size: int = 1
    # Instead, all rows play one episode, scored by their mean.
    pooled: bool = False
    ends_only_by_time: bool = False  # every `done` is a time limit
    max_episodes: int = 2000  # where a run that does not solve gives up
    # The rest is for the course's tasks only.
    simulator: str | None = None
    trial: tuple[str, int] | None = None  # a simulator, and episodes that tell two policies apart
    highest_score: float = math.inf
    sizes: tuple[int, int] | None = None  # observations and actions
    drawing: str | None = None  # a module in drlnd.tasks.drawing
    draws_snapshots: bool = False  # its drawing shows more if it is given the simulator's state
    labels: tuple[str, ...] = ()  # one for each observation


def _labels(**groups: str) -> tuple[str, ...]:
    return tuple(
        f"{name.replace('_', ' ')} {part}".strip()
        for name, parts in groups.items()
        for part in parts.split(",")
    )


def _link_labels(link: str) -> tuple[str, ...]:
    parts = _labels(position="x,y,z", rotation="x,y,z,w", spin="x,y,z", velocity="x,y,z")
    return tuple(f"{link} link {part}" for part in parts)


REACHER = Task(
    "Reacher",
    target=30.0,
    pooled=True,
    ends_only_by_time=True,
    max_episodes=1000,
    simulator="sim:Reacher20",
    trial=("sim:Reacher20", 5),
    highest_score=40.04,
    sizes=(33, 4),
    drawing="reacher",
    labels=(
        *_link_labels("upper"),
        *_link_labels("lower"),
        *_labels(goal_position="x,y,z", hand_offset="x,y,z", goal_speed=""),
    ),
)
TENNIS = Task(
    "Tennis",
    target=0.5,
    team_size=2,
    max_episodes=20_000,
    simulator="sim:Tennis",
    trial=("sim:Tennis16", 64),
    highest_score=2.7,
    sizes=(24, 2),
    drawing="tennis",
    labels=tuple(
        f"{label}, {frame}"
        for frame in ("two steps ago", "one step ago", "now")
        for label in _labels(racket="x,y", velocity="x,y", ball="x,y", velocity_again="x,y")
    ),
)
BANANA = Task(
    "Banana",
    target=13.0,
    ends_only_by_time=True,
    simulator="sim:Banana",
    trial=("sim:Banana50", 100),
    sizes=(37, 4),
    drawing="banana",
    draws_snapshots=True,
    labels=(
        *(
            f"ray at {bearing:+} degrees: {part}"
            for bearing in (70, 0, -70, 45, -45, 20, -20)
            for part in ("yellow", "wall", "blue", "nothing", "distance / 50")
        ),
        *_labels(velocity="right,forward"),
    ),
)
TASKS = {task.name: task for task in (REACHER, TENNIS, BANANA)}


def task_with_sizes(state_size: int, action_size: int) -> Task | None:
    return next((task for task in TASKS.values() if task.sizes == (state_size, action_size)), None)


def task_with_team_sizes(state_size: int, action_size: int) -> Task | None:
    """For one policy that sees and moves a whole team, as both rackets of a court."""
    teams = (task for task in TASKS.values() if task.sizes and task.team_size > 1)
    sizes = {tuple(task.team_size * size for size in task.sizes or ()): task for task in teams}
    return sizes.get((state_size, action_size))
