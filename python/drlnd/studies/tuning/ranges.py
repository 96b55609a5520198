"""The values that a search may give each setting."""

from collections.abc import Iterable, Mapping
from typing import Any

from drlnd.learning.agent import BaseConfig
from drlnd.settings import Settings, as_typed, suggestion
from drlnd.studies.grid import listed

WIDE = 8  # a range whose ends are this many times apart is searched by ratios
USUAL = frozendict(
    lr_actor=(1e-4, 5e-3),
    lr_critic=(1e-4, 5e-3),
    learning_rate=(1e-4, 5e-3),
    gamma=(0.85, 0.995),
    tau=(1e-3, 0.4),
    n_step=(1, 5),
    update_every=(1, 16),
    noise_sigma=(0.1, 0.9),
    epsilon_decay=(0.3, 0.99),
    gae_lambda=(0.7, 1),
    initial_deviation=(0.1, 1),
)
Ranges = Mapping[str, Iterable[Any] | None] | Iterable[str]


class Range(Settings):
    """Numbers from `low` to `high`, or else one of the `choices`."""

    low: float = 0
    high: float = 0
    whole: bool = False
    choices: list[str | None] = []  # as they are typed on a command line

    @property
    def by_ratios(self) -> bool:
        return self.low > 0 and self.high >= WIDE * self.low

    def tidy(self, value: Any) -> str | None:
        """As it is typed, with three digits, so that the printed command is short and exact."""
        if self.choices:
            return value
        return as_typed(
            value if self.whole else min(max(float(f"{value:.3g}"), self.low), self.high)
        )

    @property
    def extremes(self) -> list[str | None]:
        return self.choices or [as_typed(self.low), as_typed(self.high)]


def read_ranges(
    config: BaseConfig, ranges: Ranges, choices: Mapping[str, Iterable[Any]], fixed: Iterable[str]
) -> dict[str, Range]:
    """With none given, the usual range of each of the agent's settings that is not fixed."""
    fields = type(config).model_fields
    if isinstance(ranges, str):
        ranges = [ranges]
    spans = dict(ranges) if isinstance(ranges, Mapping) else dict.fromkeys(ranges)
    if not (spans or choices):
        unwanted = {*config.idle_settings(), *fixed}
        spans = dict.fromkeys(name for name in USUAL if name in fields and name not in unwanted)
    if not (names := [*spans, *choices]):
        raise ValueError("This agent has no usual ranges, so name some: --range SETTING LOW HIGH.")
    for name in names:
        if name not in fields:
            raise ValueError(f"The agent has no setting called {name}{suggestion(name, fields)}")
        if names.count(name) > 1:
            raise ValueError(f"{name} has both a range and choices; give it one.")
    found = {
        name: _span(name, ends, fields[name].annotation is int) for name, ends in spans.items()
    }
    for name, values in choices.items():
        typed = (None if it is None else as_typed(it) for it in listed(name, values))
        found[name] = Range(choices=list(dict.fromkeys(typed)))
    return found


def _span(name: str, given: Iterable[Any] | None, whole: bool) -> Range:
    try:
        low, high = map(float, given or USUAL[name])
    except KeyError, TypeError, ValueError:
        raise ValueError(f"The range of {name} needs two numbers, its low and its high.") from None
    if not low < high:
        raise ValueError(f"The range of {name} must rise, but goes from {low:g} to {high:g}.")
    return Range(low=low, high=high, whole=whole)
