"""A student's own agent, view or preset, named as module:NAME."""

import pkgutil
from typing import Any


def find_named(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise ValueError(f"{name} cannot be imported: {error}") from None
