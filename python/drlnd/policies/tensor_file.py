"""Torch's files: written whole or not at all, and read without running anything in them."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import torch

from drlnd.files import replacing
from drlnd.policies.legacy_tensor_file import as_zip

ZIP = b"PK\x03\x04"  # how a file begins since torch 1.6
LEGACY = b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"  # and before: torch's magic number, pickled
LFS_POINTER = b"version https://git-lfs"
CUT_SHORT = "is cut short, as by an interrupted download or save"
OTHER_KIND = "is not a checkpoint: torch.save did not write it"


class Skipped:
    """Stands in for a NumPy value, such as a score that was saved beside the weights.

    NumPy's own unpickling is not safe for strangers' files: an array can hold raw pointers.
    """

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


STAND_INS: list[Any] = [
    (lambda *arguments: [], "collections.deque"),  # the pickle then appends the items
    (Skipped, "numpy.dtype"),
    (Skipped, "numpy.ndarray"),
    *(
        (Skipped, f"numpy.{core}.multiarray.{name}")
        for core in ("core", "_core")
        for name in ("scalar", "_reconstruct")
    ),
]


def write_tensors(path: Path, content: Any) -> None:
    with replacing(path) as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:  # a full disk, as an assertion about torch's zip writer
            raise error.__context__ or error from None


def read_tensors(path: Path) -> Any:
    """The file's tensors, on the CPU, and its plain data."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file at {path}.")
    with path.open("rb") as file:
        start = file.read(len(LFS_POINTER))
        if not start.startswith((ZIP, LEGACY)):
            raise ValueError(f"{path} {_what_begins(start)}.")
        if start.startswith(ZIP) and _fails_its_checksums(file):
            raise ValueError(f"{path} is damaged: its content does not match its own checksums.")
        file.seek(0)
        try:
            with torch.serialization.safe_globals(STAND_INS), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # torch's advice is about loading unsafely
                packed = file if start.startswith(ZIP) else as_zip(file)
                return torch.load(packed, map_location="cpu", weights_only=True)
        except Exception as error:  # damaged bytes can raise nearly anything
            raise ValueError(f"{path} {_why_unreadable(file, start, error)}.") from None


def _fails_its_checksums(file: BinaryIO) -> bool:
    """torch writes them, unless it is told not to, but never looks at them."""
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:  # which is explained when torch fails too
        return False
    members = archive.infolist()
    if not all(
        it.compress_type == zipfile.ZIP_STORED for it in members
    ):  # not torch's, or repacked
        return False
    try:
        return any(it.CRC for it in members) and archive.testzip() is not None
    except Exception:  # a damaged header can raise nearly anything
        return True


def _what_begins(start: bytes) -> str:
    if not start:
        return "is empty"
    if start == LFS_POINTER:
        return "is a Git LFS pointer, not the weights; `git lfs pull` in its repository gets them"
    return CUT_SHORT if ZIP.startswith(start) or LEGACY.startswith(start) else OTHER_KIND


def _why_unreadable(file: BinaryIO, start: bytes, error: Exception) -> str:
    if isinstance(error, MemoryError) or "allocate memory" in str(error):
        return "needs more memory than is free"
    if start.startswith(ZIP):
        try:
            names = {name.rpartition("/")[2] for name in zipfile.ZipFile(file).namelist()}
        except zipfile.BadZipFile:  # the table of contents comes last
            return CUT_SHORT
        if "_stable_baselines3_version" in names:
            return (
                "is a Stable-Baselines3 archive, which describes its policy in pickled code that "
                "drlnd will not run; play it with that library, on drlnd's Gymnasium environments"
            )
        if "data.pkl" not in names:
            return OTHER_KIND
        if "constants.pkl" in names:
            return "is a TorchScript program, which drlnd will not run; save its state_dict()"
    elif isinstance(error, EOFError):
        return CUT_SHORT
    if named := re.search(r"GLOBAL ([\w.]+)", str(error)):
        return (
            f"holds a pickled {named[1]}, and opening a whole model or any other object could run "
            "code; save the model's state_dict() instead"
        )
    return "is damaged, or was pickled in a way that cannot be read safely"
