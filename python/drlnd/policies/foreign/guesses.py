"""The forward passes that an actor's layers allow, the commonest first."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, product

from torch import nn

from drlnd.policies.foreign.actors import Actor
from drlnd.policies.foreign.saved_layers import SavedLayer, is_sideline
from drlnd.tasks.task import BANANA

ACTIVATIONS = ("relu", "leaky_relu", "tanh", "elu")
MAX_GUESSES = 32
MAX_CHAINS = 8
MAX_SEARCH = 5000  # arrangements of layers that are looked at

Places = dict[int, str]  # a norm's name, by the number of linear layers that run before it


def guesses(actor: Actor, many: bool) -> list[list[str]]:
    heads = ("argmax",) if actor.task is BANANA else ("tanh", "clip")
    ranked = []
    for chain_rank, chain in enumerate(_chains(actor)):
        for places_rank, places in enumerate(_places(actor, chain)):
            norms = [name for place, name in places.items() if 0 < place < len(chain)]
            rectified = {name for name in norms if _looks_rectified(actor.parts[name])}
            options = enumerate([rectified, set(), set(norms)]), enumerate(ACTIVATIONS)
            for (late_rank, late), (activation_rank, activation) in product(*options):
                if not all(_may_follow(actor.parts[name], activation) for name in late):
                    continue
                words = _words(chain, places, late, activation)
                rarity = chain_rank + places_rank + late_rank + activation_rank
                ranked += [(rarity + rank, (*words, head)) for rank, head in enumerate(heads)]
    distinct = dict.fromkeys(words for _, words in sorted(ranked, key=lambda pair: pair[0]))
    return [list(words) for words in distinct][: MAX_GUESSES if many else 1]


def _words(chain: list[str], places: Places, late: set[str], activation: str) -> list[str]:
    """`late` are the norms that come after their activation."""
    words = [places.get(0)]
    for place, linear in enumerate(chain, 1):
        norm, function = places.get(place), activation if place < len(chain) else None
        words += [linear, function, norm] if norm in late else [linear, norm, function]
    return [word for word in words if word]


def _chains(actor: Actor) -> list[list[str]]:
    """Linear layers that lead from the observation to the action.

    A dueling network needs only its advantages: the value shifts all choices alike.
    """
    linear = _in_order([name for name, layer in actor.parts.items() if layer.kind is nn.Linear])
    walks = islice(_walks(actor, [], actor.sizes[0], linear), MAX_SEARCH)
    chains = [walk for walk in walks if actor.parts[walk[-1]].outputs == actor.sizes[1]]
    if not chains:
        raise ValueError("its layers fit together in too many ways, so give its forward pass.")
    fewest = min(sum(map(is_sideline, chain)) for chain in chains)
    chains = [chain for chain in chains if sum(map(is_sideline, chain)) == fewest]
    chains.sort(key=len, reverse=True)
    # Layers that are left over, under names that do not say why, may have a branch in the chain.
    in_doubt = any(name not in chains[0] and not is_sideline(name) for name in linear)
    return chains[: MAX_CHAINS if in_doubt else 1]


def _walks(actor: Actor, walk: list[str], width: int, free: list[str]) -> Iterator[list[str]]:
    fitting = [name for name in free if actor.parts[name].inputs == width]
    for index, name in enumerate(fitting):
        # Square layers would fit in any order, so theirs is kept.
        passed = [other for other in fitting[:index] if actor.parts[other].outputs == width]
        rest = [other for other in free if other != name and other not in passed]
        yield [*walk, name]
        yield from _walks(actor, [*walk, name], actor.parts[name].outputs, rest)


def _in_order(names: list[str]) -> list[str]:
    """As declared, except that names which differ only in their numbers follow those."""
    families = defaultdict(list)
    for name in sorted(names, key=lambda name: [int(part) for part in re.findall(r"\d+", name)]):
        families[re.sub(r"\d+", "", name)].append(name)
    return [families[re.sub(r"\d+", "", name)].pop(0) for name in names]


def _places(actor: Actor, chain: list[str]) -> list[Places]:
    """Where the norms fit: first, straight after the layers that they were declared after."""
    widths = [actor.sizes[0], *(actor.parts[name].outputs for name in chain)]
    norms = [
        name
        for name, layer in actor.parts.items()
        if layer.kind in (nn.BatchNorm1d, nn.LayerNorm)
        and not (layer.untouched or is_sideline(name))
    ]
    ways_by_width = []
    for width in dict.fromkeys(widths):
        places = [place for place, each in enumerate(widths) if each == width]
        names = _in_order([name for name in norms if actor.parts[name].inputs == width])
        count = min(len(places), len(names))
        choices = (islice(combinations(each, count), MAX_GUESSES) for each in (places, names))
        ways_by_width.append([list(zip(*pair, strict=True)) for pair in product(*choices)])
    ways = [
        {place: name for pairs in way for place, name in pairs}
        for way in islice(product(*ways_by_width), MAX_GUESSES)
    ]
    declared = list(actor.parts)
    follows = {name: declared[declared.index(name) - 1] for name in norms}
    return sorted(
        ways, key=lambda way: sum(follows[name] != chain[place - 1] for place, name in way.items())
    )


def _may_follow(norm: SavedLayer, activation: str) -> bool:
    """A batch norm remembers the means of its inputs. Could the activation have put those out?"""
    if (means := norm.tensors.get("running_mean")) is None:
        return True
    floors = {"relu": 0.0, "leaky_relu": -0.05 * float(means.max()), "tanh": -1.0, "elu": -1.0}
    return float(means.min()) >= floors[activation]


def _looks_rectified(norm: SavedLayer) -> bool:
    return norm.kind is nn.BatchNorm1d and _may_follow(norm, "leaky_relu")
