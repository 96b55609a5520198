"""A file saved before torch 1.6, as most of the course's were, repacked in today's zip format.

Newer torch no longer reads the old format safely. That format is five pickles (a magic number, a
version, the system, the content, the storages' keys) and then each storage's length and bytes.
Here the pickles are only scanned, never run.
"""

import io
import pickletools
import zipfile
from collections import deque
from collections.abc import Iterator
from typing import Any, BinaryIO

BY_SIZE = frozendict(
    {8: "Double Long", 4: "Float Int", 2: "Half BFloat16 Short", 1: "Char Byte Bool"}
)
ITEM_SIZES = frozendict(
    {f"torch {name}Storage": size for size, names in BY_SIZE.items() for name in names.split()}
)


def as_zip(file: BinaryIO) -> BinaryIO:
    """Raises EOFError if the file is cut short."""
    for _ in range(3):
        deque(_instructions(file), maxlen=0)
    content, item_sizes = _content(file)
    keys = [value for _, value, _ in _instructions(file) if isinstance(value, str)]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("archive/version", "3\n")
        archive.writestr("archive/data.pkl", content)
        for key in keys:
            count = int.from_bytes(_read(file, 8), "little")
            archive.writestr(f"archive/data/{key}", _read(file, count * item_sizes[key]))
    packed.seek(0)
    return packed


def _content(file: BinaryIO) -> tuple[bytes, dict[str, int]]:
    """The content's pickle as the zip format has it, and the bytes per item of each storage."""
    recent: deque[tuple[Any, int]] = deque(maxlen=7)
    cuts, item_sizes = [file.tell()], {}
    for name, value, position in _instructions(file):
        if name == "BINPERSID" and recent[0][0] == "storage":
            # ("storage", type, key, device, length, view). The zip format has no view.
            _, (kind, _), (key, _), _, _, (_, view), (_, end) = recent
            item_sizes[key] = ITEM_SIZES[kind]
            cuts += view, end
        recent.append((value, position))
    cuts.append(file.tell())
    pieces = []
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        file.seek(start)
        pieces.append(file.read(end - start))
    return b"".join(pieces), item_sizes


def _instructions(file: BinaryIO) -> Iterator[tuple[str, Any, int]]:
    """The name, value and position of each in the next pickle, with its memo looked up."""
    memo: dict[Any, Any] = {}
    value = None
    try:
        for opcode, argument, position in pickletools.genops(file):
            if opcode.name.endswith("PUT"):
                memo[argument] = value
            else:
                value = memo[argument] if opcode.name.endswith("GET") else argument
                yield opcode.name, value, position or 0
    except ValueError:
        if file.read(1):
            raise
        raise EOFError from None


def _read(file: BinaryIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
    return data
