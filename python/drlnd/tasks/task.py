"""Each task's name, scoring rule, target and observation labels."""

import math
from dataclasses import dataclass, replace

WINDOW = 100  # episodes in the average that decides whether a task is solved
FRAMES = "two steps ago", "one step ago", "now"  # of a stacked observation


@dataclass(frozen=True)
class Task:
    name: str
    target: float | None = None  # the average over WINDOW episodes that solves it
    # Neighbouring rows that play one episode, scored by the best of them.
    team_size: int = 1
    # Instead, all rows play one episode, scored by their mean.
    pooled: bool = False
    ends_only_by_time: bool = False  # every `done` is a time limit
    is_match: bool = False  # against an opponent; a win scores 1, and anything else 0
    loses_rewards: bool = False  # its real build now and then sends NaN for one
    max_episodes: int = 2000  # where a run that does not solve gives up
    # The rest is for the course's tasks only.
    about: str = ""
    simulator: str | None = None
    trial: tuple[str, int] | None = None  # a simulator, and episodes that tell two policies apart
    shipped: str | None = None  # its trained agent
    random_score: float | None = None  # of random actions
    highest_score: float = math.inf
    rewards: tuple[float, float] = -math.inf, math.inf  # the lowest and highest of one step
    sizes: tuple[int, int] | None = None  # observations and actions
    camera: tuple[int, int, int] | None = None  # in place of observations
    drawing: str | None = None  # a module in drlnd.tasks.drawing
    draws_snapshots: bool = False  # its drawing shows more if it is given the simulator's state
    labels: tuple[str, ...] = ()  # one for each observation

    def score(self, total: float) -> float:
        """Of an episode with that total reward."""
        return float(total > 0) if self.is_match else total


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
    about="A two-jointed arm, moved by four torques, earns reward while its hand is in a goal.",
    simulator="sim:Reacher20",
    trial=("sim:Reacher20", 5),
    shipped="reacher20",
    random_score=0.13,
    highest_score=40.04,
    rewards=(0, 0.04),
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
    about="Two rackets, which run and jump, earn reward for sending a ball over a net.",
    simulator="sim:Tennis",
    trial=("sim:Tennis16", 64),
    shipped="tennis",
    random_score=0.02,
    highest_score=2.7,
    rewards=(-0.02, 0.1),
    sizes=(24, 2),
    drawing="tennis",
    labels=tuple(
        f"{label}, {frame}"
        for frame in FRAMES
        for label in _labels(racket="x,y", velocity="x,y", ball="x,y", velocity_again="x,y")
    ),
)
BANANA = Task(
    "Banana",
    target=13.0,
    ends_only_by_time=True,
    about="An agent that can move and turn earns 1 for a yellow banana, and -1 for a blue one.",
    simulator="sim:Banana",
    trial=("sim:Banana50", 100),
    shipped="banana",
    random_score=0,
    rewards=(-1, 1),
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
CRAWLER = Task(
    "Crawler",
    target=2000.0,
    loses_rewards=True,
    max_episodes=200_000,
    about="A four-legged creature earns reward for running at a far target, until it falls.",
    simulator="sim:Crawler",
    trial=("sim:Crawler48", 48),
    shipped="crawler",
    random_score=3,
    sizes=(129, 20),
    drawing="crawler",
    labels=(
        *_labels(to_target="x,y,z", torso_height="", torso_forward="x,y,z", torso_up="x,y,z"),
        *_labels(torso="touches", torso_velocity="x,y,z", torso_spin="x,y,z"),
        *(
            f"{part} leg {leg}: {label}"
            for leg in range(4)
            for part in ("upper", "lower")
            for label in _labels(touches="", velocity="x,y,z", spin="x,y,z", position="x,y,z")
            + _labels(last="twist,swing", unused="", last_strength="")
        ),
    ),
)
VISUAL_BANANA = replace(
    BANANA,
    name="VisualBanana",
    about=f"{BANANA.about} It sees them through a camera.",
    simulator="sim:VisualBanana",
    trial=("sim:VisualBanana20", 20),
    shipped="banana-pixels",
    sizes=None,
    camera=(84, 84, 3),
    drawing="visual_banana",
    labels=(),
)
SOCCER = Task(
    "Soccer",
    target=0.95,
    is_match=True,
    max_episodes=100_000,
    about="A goalie and a striker play another such team. A win scores 1; a loss or a draw, 0.",
    simulator="sim:Soccer",
    trial=("sim:Soccer50", 200),
    shipped="soccer-selfplay",
    random_score=0.31,
    highest_score=1,
    rewards=(-1.1, 1.1),
    sizes=(672, 24),
    drawing="soccer",
    draws_snapshots=True,
    labels=tuple(
        f"{player}, {frame}: {height} ray at {bearing:+} degrees: {part}"
        for player in ("goalie", "striker")
        for frame in FRAMES
        for height in ("low", "high")
        for bearing in (90, 45, 0, -45, -90, -20, 20)
        for part in (
            *_labels(ball="", own_goal="", other_goal="", wall="", player="for blue,for red"),
            *("nothing", "distance / 20"),
        )
    ),
)
TASKS = {task.name: task for task in (REACHER, TENNIS, BANANA, CRAWLER, VISUAL_BANANA, SOCCER)}


def task_with_sizes(state_size: int, action_size: int) -> Task | None:
    return next((task for task in TASKS.values() if task.sizes == (state_size, action_size)), None)


def task_with_team_sizes(state_size: int, action_size: int) -> Task | None:
    """For one policy that sees and moves a whole team, as both rackets of a court."""
    teams = (task for task in TASKS.values() if task.sizes and task.team_size > 1)
    sizes = {tuple(task.team_size * size for size in task.sizes or ()): task for task in teams}
    return sizes.get((state_size, action_size))
