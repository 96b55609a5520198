"""How a Unity build that is given by its path is started. It is no part of a run's recipe."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Self

from pydantic import Field

from drlnd.settings import Settings

# In the environment, so that a study's workers are told too.
VARIABLE = "DRLND_LAUNCHING"


class Launching(Settings):
    no_graphics: bool = False
    timeout_wait: Annotated[float, Field(gt=0)] = 60

    @classmethod
    def current(cls) -> Self:
        return cls.model_validate_json(os.environ.get(VARIABLE, "{}"))

    @contextmanager
    def applied(self) -> Iterator[None]:
        before, os.environ[VARIABLE] = os.environ.get(VARIABLE, "{}"), self.model_dump_json()
        try:
            yield
        finally:
            os.environ[VARIABLE] = before
