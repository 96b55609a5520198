"""Typed, frozen settings that are at once a notebook cell, a command line and a saved record."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name."""
    close = get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else "."


class Settings(BaseModel):
    """Refuses an unknown name or a senseless value in one sentence that names it."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
    )

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise ValueError(self._explain(error.errors()[0], settings)) from None

    @classmethod
    def _explain(cls, problem: Any, settings: dict[str, Any]) -> str:
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not problem["loc"]:
            return reason
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            return f"There is no setting called {name}{suggestion(name, cls.model_fields)}"
        if name not in settings:
            return f"The setting {name} is missing."
        return f"{name} cannot be {settings[name]!r}: {reason[0].lower()}{reason[1:]}."

    def pick(self, *names: str) -> dict[str, Any]:
        """Some of the settings, to pass on as keyword arguments."""
        return {name: getattr(self, name) for name in names}

    def replace(self, /, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return type(self)(**dict(self) | changes)


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, str) else value  # so that "1e5" is a count


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip("()[]").replace(",", " ").split()
    return [value] if isinstance(value, int) else value


def pairs(value: Any) -> Any:
    """Reads a dictionary as it is typed on a command line: `0:0.3,5000:0.1`."""
    if not isinstance(value, str):
        return value
    items = [item.replace("=", ":").split(":") for item in value.split(",")]
    if any(len(item) != 2 for item in items):
        raise ValueError("it should be pairs written as a:b,c:d")
    return {key.strip(): item for key, item in items}


def as_typed(value: Any) -> str:
    """A setting's value as it is written on a command line."""
    if isinstance(value, dict):
        return ",".join(f"{key}:{as_typed(item)}" for key, item in value.items())
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def readable(value: Any) -> str:
    """A setting's value for a legend or a sentence. A schedule is told by its values."""
    if not (isinstance(value, dict) and value and all(str(key).isdecimal() for key in value)):
        return as_typed(value) or "none"
    first, last = min(map(int, value)), max(map(int, value))
    when = f" from step {first:,} to {last:,}" if first else f" over {last:,} steps"
    return " to ".join(f"{float(it):g}" for it in value.values()) + when * (first < last)


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Whole = Annotated[int, Field(ge=0, le=10**12), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_number)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]  # Unity's seed is an int32
ResetParameters = Annotated[dict[str, float], BeforeValidator(pairs)]
BatchSize = Annotated[int, Field(ge=2, le=2**17), BeforeValidator(_number)]
LayerSize = Annotated[int, Field(ge=1, le=4096)]
LayerSizes = Annotated[
    tuple[LayerSize, ...],
    Field(min_length=1, max_length=8),
    BeforeValidator(_items),
]
# A record leaves these two out unless its task has pictures.
_IF_GIVEN = Field(exclude_if=lambda value: value is None)
Frames = Annotated[Annotated[int, Field(ge=1, le=16)] | None, _IF_GIVEN]
PictureSize = Annotated[Annotated[int, Field(ge=4, le=256)] | None, _IF_GIVEN]
