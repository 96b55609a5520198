"""Which runs a study asks for."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from drlnd.settings import Seed, Settings, as_typed
from drlnd.training.recipe import Recipe

MAX_RUNS = 10_000
TOO_MANY = f"A study is limited to {MAX_RUNS:,} runs (variants times seeds); split this one."
REFUSED = frozendict(
    seed="A study has seeds, not a seed: give them as seeds, such as 0-2.",
    tensorboard="A study keeps no run folders, so it cannot log for TensorBoard.",
)

# Settings that are newer than some studies, each with the value that their runs had in effect.
ADDED = frozendict(random_steps=1)


class Point(NamedTuple):
    """A variant as it was asked for, before the agent has checked its settings."""

    factor: str | None
    recipe: Recipe


class Variant(Settings):
    """One choice of settings, which is run with every seed."""

    key: str
    """A digest of all its settings, defaults included. It names the runs' files."""
    values: dict[str, str]
    """The value of each of the study's factors, as it is typed on a command line."""
    factor: str | None
    """In a study of one factor at a time, the one in which it differs from the preset."""
    code: dict[str, str] | None = None
    """Digests of its agent's files and starting weights. Format version 1 recorded none."""


class Plan(Settings):
    """The content of study.json."""

    preset: str
    changes: dict[str, str]
    factors: list[str]
    one_at_a_time: bool
    seeds: list[Seed]
    variants: Annotated[list[Variant], Field(min_length=1)]

    def label(self, variant: Variant) -> str:
        names = [variant.factor] if variant.factor else [] if self.one_at_a_time else self.factors
        return " ".join(f"{name}={variant.values[name]}" for name in names) or self.preset


def read_seeds(seeds: Iterable[int] | str) -> list[int]:
    """Numbers, or text such as `1000-1002,1007`."""
    if isinstance(seeds, str):
        seeds = itertools.chain.from_iterable(map(_seed_range, seeds.split(",")))
    taken = listed("seeds", seeds)
    return list(dict.fromkeys(Recipe(agent="a:A", env=None, seed=seed).seed for seed in taken))


def _seed_range(text: str) -> range:
    found = re.fullmatch(r"(\d+)(?:-(\d+))?", text.strip())
    if not (found and (seeds := range(int(found[1]), int(found[2] or found[1]) + 1))):
        raise ValueError(f"Seeds are written as 1000-1002 or 1,5,9, not as {text!r}.")
    return seeds


def listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ValueError(f"{name} needs a list of values, not {values!r}.")
    taken = list(itertools.islice(values, MAX_RUNS + 1))
    if not taken:
        raise ValueError(f"{name} needs at least one value.")
    return [value.item() if isinstance(value, np.generic) else value for value in taken]


def expand(
    preset: Recipe,
    vary: Mapping[str, Iterable[Any]],
    changes: Mapping[str, Any],
    one_at_a_time: bool,
    seeds: int,
) -> list[Point]:
    """Every combination of the values; or else the preset, then each value on its own."""
    if not isinstance(vary, Mapping):
        raise ValueError(f"What to vary is given as {{setting: [values]}}, not as {vary!r}.")
    for name in (*vary, *changes):
        if name in REFUSED:
            raise ValueError(REFUSED[name])
        if name in vary and name in changes and not one_at_a_time:
            raise ValueError(f"{name} is both varied and fixed; choose one.")
    factors = {name: listed(name, values) for name, values in vary.items()}
    counts = [len(values) for values in factors.values()]
    if seeds * (1 + sum(counts) if one_at_a_time else math.prod(counts)) > MAX_RUNS:
        raise ValueError(TOO_MANY)

    def point(factor: str | None, values: dict[str, Any]) -> Point:
        return Point(factor, preset.with_changes(**{**changes, **values}))

    if one_at_a_time:
        others = [point(name, {name: value}) for name in factors for value in factors[name]]
        return [point(None, {}), *others]
    rows = itertools.product(*factors.values())
    return [point(None, dict(zip(factors, row, strict=True))) for row in rows]


def make_variant(
    factor: str | None, resolved: dict[str, Any], factors: list[str], code: dict[str, str]
) -> Variant:
    """`resolved` is a recipe as JSON, with all of its agent's settings."""
    # None is how True was written in format version 1, whose keys must stay.
    settings = resolved["settings"] | {
        "normalise": resolved["settings"].get("normalise") is not False
    }
    settings = {name: it for name, it in settings.items() if (name, it) not in ADDED.items()}
    digest = hashlib.sha256(
        json.dumps(resolved | {"settings": settings}, sort_keys=True).encode()
    ).hexdigest()
    values = resolved["settings"] | resolved
    typed = {name: as_typed(values.get(name)) for name in factors}
    return Variant(key=digest[:16], values=typed, factor=factor, code=code)
