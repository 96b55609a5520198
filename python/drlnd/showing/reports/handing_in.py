"""A report's folder. Only files that an earlier report wrote, and nobody changed, are replaced."""

import hashlib
import io
from pathlib import Path

from PIL import Image

from drlnd.files import patiently, write_bytes
from drlnd.training.stored_json import read_json, write_json

WRITTEN = ".written.json"  # the digests that each of our files may have
MAX_TEXT_BYTES, MAX_PICTURE_BYTES = 1_000_000, 20_000_000


def read_text(path: Path) -> str | None:
    if not path.exists():
        return None
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is over {MAX_TEXT_BYTES:,} bytes, too large for a report.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not in UTF-8; save it again with that encoding.") from None


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def picture(folder: Path, name: str) -> bytes | None:
    """A picture that the text names. Nothing else gets into a page that is passed around."""
    try:
        if (path := folder / name).is_file() and path.stat().st_size <= MAX_PICTURE_BYTES:
            Image.open(io.BytesIO(content := path.read_bytes()))
            return content
    except OSError, ValueError, Image.DecompressionBombError:
        pass
    return None


def replace_ours(folder: Path, files: dict[str, bytes]) -> None:
    """Nothing is written unless all can be."""
    known = read_json(folder / WRITTEN) if (folder / WRITTEN).is_file() else {}
    digests = {name: [_digest(content)] for name, content in files.items()}
    either = {name: [*known.get(name, []), *digests.get(name, [])] for name in known | digests}
    present = [name for name in either if ".." not in name and _lies_in(folder, name)]
    ours = [name for name in present if _digest((folder / name).read_bytes()) in either[name]]
    for name in sorted({*present} & {*files} - {*ours}):
        raise ValueError(
            f"{folder / name} is not as a report left it, and would be replaced. Move it away, "
            "or choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / WRITTEN, either)  # first, in case this is cut short
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_bytes(folder / name, content)
    for name in {*ours} - files.keys():  # of another run
        patiently((folder / name).unlink)
    write_json(folder / WRITTEN, digests)


def _lies_in(folder: Path, name: str) -> bool:
    return (folder / name).is_relative_to(folder) and (folder / name).is_file()


def _digest(content: bytes) -> str:
    """The same after git has changed the ends of lines."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
