"""Other people's checkpoints.

A state dict holds weights but no forward pass. So: collect the file's layers (`saved_layers`),
find the actor among them (`actors`), list the forward passes that fit (`guesses`), play them
(`trial`), and build the one that wins (`forward_pass`).
"""

import sys
from pathlib import Path
from typing import Any

from drlnd.policies.foreign.actors import Actor, find_actors
from drlnd.policies.foreign.forward_pass import build, split
from drlnd.policies.foreign.guesses import guesses
from drlnd.policies.foreign.saved_layers import is_sideline
from drlnd.policies.foreign.trial import TRIALS, choose
from drlnd.policies.policy import Policy
from drlnd.policies.teams import are_partners, as_team
from drlnd.tasks.task import TENNIS


def import_policy(content: Any, path: Path, forward: str | None = None) -> Policy:
    """The policy in what `read_tensors` found at `path`. `forward` spells out its forward pass."""
    try:
        actors = find_actors(content, path.stem)
        acting = [actor for actor in actors if not is_sideline(actor.name)]
        paired = are_partners([it.name for it in acting], {it.sizes for it in acting})
        players = acting if paired else actors[:1]
        if not forward:
            return _guess(players, [actor for actor in actors if actor not in players], path)
        named, words = split(forward, actors)
        return _built([named] if ":" in forward else players, words)
    except ValueError as error:
        raise ValueError(f"{path} cannot be played: {error}") from None


def _built(players: list[Actor], words: list[str]) -> Policy:
    policies = [build(actor, words) for actor in players]
    return as_team(policies) if len(policies) > 1 else policies[0]


def _guess(players: list[Actor], others: list[Actor], path: Path) -> Policy:
    actor, paired = players[0], len(players) > 1
    task = TENNIS if paired else actor.task
    task = task if task and task.name in TRIALS else None
    passes = guesses(actor, many=task is not None)
    policies = [_built(players, words) for words in passes]
    if task:
        chosen = choose(policies, task)
        reason = f"chosen from {len(passes)} by playing them in the {task.name} simulator"
    else:
        chosen = 0
        reason = "the commonest, untried, because its sizes fit no task that has a simulator"
    text = " ".join([f"{actor.name}:"] * bool(others and not paired) + passes[chosen])
    lines = [f'{path.name} does not record its forward pass. Using "{text}", {reason}.']
    if paired:
        lines.append(f"{actor.name} plays the first racket, and {players[1].name} the second.")
    if unused := [name for name in actor.parts if name not in passes[chosen]]:
        lines.append(f"Left out: {', '.join(unused)}.")
    if others:
        lines.append(f"The file also holds {', '.join(other.name for other in others)}.")
    lines.append(f'To override it, edit --forward "{text}" (in Python, forward="...").')
    print("\n  ".join(lines), file=sys.stderr)
    return policies[chosen]
