"""Settings that change during a run.

A schedule is a number, or `{step: value}` points joined by straight lines and level beyond
both ends: `{0: 0.3, 5000: 0.1}` falls for 5,000 steps and then stays.
"""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag
from pydantic.functional_validators import AfterValidator, BeforeValidator

from drlnd.settings import NonNegative, Positive, Share, Whole, pairs

Schedule = float | dict[int, float]


def value_at(schedule: Schedule, step: int) -> float:
    """The schedule's value at a step. Its points are in order."""
    if not isinstance(schedule, dict):
        return schedule
    after = None
    for point in reversed(schedule):  # from the end, where a run spends most of its steps
        if point <= step:
            if after is None:
                break
            share = (step - point) / (after - point)
            return schedule[point] + share * (schedule[after] - schedule[point])
        after = point
    return schedule[point]


def _checked(value: Any) -> Any:
    """What pydantic needs to read a schedule whose values are of the given type."""
    points = Annotated[
        dict[Whole, value],
        Field(min_length=1),
        BeforeValidator(pairs),
        AfterValidator(lambda points: dict(sorted(points.items()))),
        Tag("points"),
    ]
    form = Discriminator(lambda given: "points" if ":" in str(given) else "number")
    return Annotated[Annotated[value, Tag("number")] | points, form]


class _ValuesAre:
    """Tells pydantic to check a `Schedule` as one whose values are of the given type."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler.generate_schema(_checked(self.value))


PositiveSchedule = Annotated[Schedule, _ValuesAre(Positive)]
NonNegativeSchedule = Annotated[Schedule, _ValuesAre(NonNegative)]
ShareSchedule = Annotated[Schedule, _ValuesAre(Share)]
PeriodSchedule = Annotated[Schedule, _ValuesAre(Annotated[float, Field(ge=1)])]
RatioSchedule = Annotated[Schedule, _ValuesAre(Annotated[float, Field(gt=0, le=1000)])]
