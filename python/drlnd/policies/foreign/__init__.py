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
from drlnd.policies.foreign.trial import choose
from drlnd.policies.policy import Policy


def import_policy(content: Any, path: Path, forward: str | None = None) -> Policy:
    """The policy in what `read_tensors` found at `path`. `forward` spells out its forward pass."""
    try:
        actors = find_actors(content, path.stem)
        return build(*split(forward, actors)) if forward else _guess(actors, path)
    except ValueError as error:
        raise ValueError(f"{path} cannot be played: {error}") from None


def _guess(actors: list[Actor], path: Path) -> Policy:
    actor, *others = actors
    passes = guesses(actor)
    policies = [build(actor, words) for words in passes]
    if actor.task:
        chosen = choose(policies, actor.task)
        reason = f"chosen from {len(passes)} by playing them in the {actor.task.name} simulator"
    else:
        chosen = 0
        reason = "the commonest, untried, because its sizes fit no task that has a simulator"
    text = " ".join([f"{actor.name}:"] * bool(others) + passes[chosen])
    lines = [f'{path.name} does not record its forward pass. Using "{text}", {reason}.']
    if unused := [name for name in actor.parts if name not in passes[chosen]]:
        lines.append(f"Left out: {', '.join(unused)}.")
    if others:
        lines.append(f"The file also holds {', '.join(other.name for other in others)}.")
    lines.append(f'To override it, edit --forward "{text}" (in Python, forward="...").')
    print("\n  ".join(lines), file=sys.stderr)
    return policies[chosen]
