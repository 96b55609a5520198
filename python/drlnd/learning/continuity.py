"""Noticing when a hand-written loop's steps do not follow on from each other."""

from drlnd.learning.experience import Step


class Continuity:
    """A step that does not follow on from the last starts new episodes, or is another arm's."""

    def __init__(self, most_agents: int) -> None:
        self.most_agents = most_agents
        self.expected: bytes | None = None  # the next step's `states`, if episodes carry on
        self.abandoned: set[int] = set()

    def is_broken_by(self, step: Step) -> bool:
        """Raises if the step takes up an episode that was left, as a loop over arms does."""
        states = step.states.tobytes()
        broken = self.expected not in (None, states)
        if not broken:
            self.abandoned.clear()
        elif hash(states) in self.abandoned:
            raise ValueError(
                "step() is being fed several agents one call at a time, which would mix their "
                "episodes; give all their rows in one call, and set num_agents to match."
            )
        elif len(self.abandoned) < self.most_agents:
            self.abandoned.add(hash(self.expected))
        return broken
