"""Which of a user's own modules and builds a file may name. A stranger's file can name anything.

Whatever the user has named in a run of their own is remembered, by where it lies on this machine.
"""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path


class Code(NamedTuple):
    """Something that runs when it is opened."""

    name: str  # module:NAME, or a build's path
    is_build: bool = False

    @property
    def marker(self) -> Path:
        if self.is_build:
            place = str(Path(self.name).absolute())
        else:  # finding a package's parts would import it
            module = self.name.partition(":")[0]
            place = f"{module} {_origin(module.partition('.')[0])}"
        return user_state_path("drlnd") / "trusted" / hashlib.sha256(place.encode()).hexdigest()

    @property
    def is_trusted(self) -> bool:
        is_imported = not self.is_build and self.name.partition(":")[0] in sys.modules
        return is_imported or self.marker.exists()


def trust(codes: Iterable[Code]) -> None:
    for code in codes:
        with suppress(OSError):  # with no home to write in, the user is asked each time
            code.marker.parent.mkdir(parents=True, exist_ok=True)
            code.marker.touch()


def check_trusted(codes: Iterable[Code], file: object, advice: str) -> None:
    if strange := [code.name for code in codes if not code.is_trusted]:
        raise ValueError(
            f"{file} would run {' and '.join(map(repr, strange))}, which you have not used on this "
            f"machine. If you trust that code, {advice}."
        )


def _origin(module: str) -> str | None:
    with suppress(ImportError, ValueError):
        if spec := find_spec(module):
            return str(Path(spec.origin or "").absolute())
    return None
