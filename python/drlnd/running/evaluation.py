"""Scoring a policy, without noise or learning."""

from dataclasses import dataclass

import numpy as np

from drlnd.learning.threads import using_threads
from drlnd.running.episodes import Episodes
from drlnd.running.playing import Player, Request, check_fits, policy_of
from drlnd.running.run import in_episodes
from drlnd.tasks.arena import Environment


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: list[float]
    env: str  # where they were scored
    view: str | None

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def deviation(self) -> float:
        return float(np.std(self.scores))

    def __repr__(self) -> str:
        return (
            f"Mean score {self.mean:.2f} (deviation {self.deviation:.2f}) over "
            f"{in_episodes(self.scores)} on {self.env}, "
            f"{f'with the {self.view}' if self.view else 'with no'} view"
        )


def evaluate(
    env: Environment | None,
    player: Player,
    episodes: int = 100,
    *,
    seed: int = 0,
    reset_parameters: dict[str, float] | None = None,
    forward: str | None = None,
) -> Evaluation:
    """Score a policy. `seed` is for an environment given by name; None names the task's simulator.

    Each court plays a fixed number of the episodes, so short ones are not favoured.
    """
    request = Request(episodes=episodes, seed=seed, reset_parameters=reset_parameters)
    policy = policy_of(player, forward)
    with request.arena(env, policy, train_mode=True) as arena, using_threads(1):
        check_fits(arena, policy)
        played = Episodes(arena, request.seed)
        each, extra = divmod(request.episodes, played.courts)
        owed = [each + (court < extra) for court in range(played.courts)]
        scores: list[float] = []
        while len(scores) < request.episodes:
            if not (episode := played.take()):
                played.step(policy.act)
            elif owed[episode[0]]:
                owed[episode[0]] -= 1
                scores.append(episode[1])
    return Evaluation(scores, arena.description, policy.settings["view"])
