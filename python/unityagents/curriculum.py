"""Lessons: reset parameters that change as the agent improves."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

lazy from pydantic import TypeAdapter, ValidationError  # slow to import, and rarely needed

from unityagents.exception import UnityEnvironmentException
from unityagents.log import logger

MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Lessons:
    """The contents of a curriculum file."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}

    parameters: dict[str, list[float]]  # each reset parameter's value in each lesson
    measure: str | None  # what the caller reports as progress, such as "reward"
    thresholds: list[float]  # the progress that ends each lesson but the last
    min_lesson_length: int
    signal_smoothing: bool


def read_lessons(path: Path, reset_parameters: Mapping[str, float]) -> Lessons:
    """Raises ValueError or OSError with the first fault."""

    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    try:
        lessons = TypeAdapter(Lessons).validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"
            for fault in error.errors()
        )
        raise ValueError("; ".join(faults).replace("keyword argument", "key")) from None
    count = len(lessons.thresholds) + 1
    for name, values in lessons.parameters.items():
        if name not in reset_parameters:
            raise ValueError(f"this environment has no reset parameter {name!r}")
        if len(values) != count:
            raise ValueError(f"{name!r} needs {count} values, one more than there are thresholds")
    return lessons


class Curriculum:
    """Follows the lessons in a JSON file. With no file there is one lesson, which sets nothing."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None,
        default_reset_parameters: Mapping[str, float],
    ) -> None:
        self._lessons = Lessons({}, None, [], 0, False)
        if location is not None:
            try:
                self._lessons = read_lessons(Path(location).expanduser(), default_reset_parameters)
            except (OSError, ValueError) as error:
                message = f"The curriculum {location} cannot be used: {error}."
                raise UnityEnvironmentException(message) from None
        self.max_lesson_number = len(self._lessons.thresholds)
        self.lesson_number = 0
        self.lesson_length = 0
        self.smoothing_value = 0.0

    @property
    def measure(self) -> str | None:
        return self._lessons.measure

    @property
    def get_lesson_number(self) -> int:
        return self.lesson_number

    def set_lesson_number(self, value: int) -> None:
        self.lesson_number = self._clamp(value)
        self.lesson_length = 0

    def get_config(self, lesson: int | None = None) -> dict[str, float]:
        """The reset parameters of that lesson, or of the current one."""
        number = self.lesson_number if lesson is None else self._clamp(lesson)
        return {name: values[number] for name, values in self._lessons.parameters.items()}

    def increment_lesson(self, progress: float | None) -> None:
        """Report progress, and move on if the lesson is both learned and long enough."""
        if progress is None:
            return
        if self._lessons.signal_smoothing:
            progress = self.smoothing_value = 0.25 * self.smoothing_value + 0.75 * progress
        self.lesson_length += 1
        if (
            self.lesson_number < self.max_lesson_number
            and progress > self._lessons.thresholds[self.lesson_number]
            and self.lesson_length > self._lessons.min_lesson_length
        ):
            self.set_lesson_number(self.lesson_number + 1)
            logger.info("Now in lesson %d: %s", self.lesson_number, self.get_config())

    def _clamp(self, lesson: int) -> int:
        return max(0, min(lesson, self.max_lesson_number))
