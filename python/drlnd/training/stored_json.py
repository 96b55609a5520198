"""The JSON files of runs and studies, which carry their format's version."""

import json
from pathlib import Path
from typing import Any

from drlnd.files import write_bytes

RUN_VERSION = 2


def write_json(path: Path, fields: dict[str, Any]) -> None:
    write_bytes(path, f"{json.dumps(fields, indent=2)}\n".encode())


def read_json(path: Path, max_bytes: int = 1_000_000) -> dict[str, Any]:
    """The file's fields, without its version."""
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path} is over {max_bytes:,} bytes, too large for a run's JSON.")
    try:
        fields = json.loads(path.read_bytes(), object_pairs_hook=_unrepeated)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise ValueError(f"{path} should hold one JSON object, in braces.")
    check_version(fields.pop("version", RUN_VERSION), path)
    return fields


def check_version(version: object, path: Path) -> None:
    if str(version).removesuffix(".0") not in map(str, range(1, RUN_VERSION + 1)):
        raise ValueError(
            f"{path} has version {version!r}, but this drlnd reads 1 to {RUN_VERSION}; "
            "upgrade to open it."
        )


def _unrepeated(items: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in items:
        if name in fields:
            raise ValueError(f"{name} is given twice")
        fields[name] = value
    return fields
