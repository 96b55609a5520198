"""Report.md: our blocks, each between two comments, and the student's own text around them."""

import hashlib
import re
from pathlib import Path

BLOCK = re.compile(r"<!-- drlnd:(\w+) (\w+) -->(.*?)<!-- /drlnd -->", re.DOTALL)
COMMENT = re.compile(r"<!-- /?drlnd\b.*?-->")


def block(name: str, text: str) -> str:
    return f"<!-- drlnd:{name} {_digest(text)} -->\n\n{text.strip()}\n\n<!-- /drlnd -->"


def merged(earlier: str | None, draft: str, path: Path) -> str:
    """The earlier text with the draft's blocks in place of its own. Nothing typed is lost."""
    if earlier is None:
        return draft
    if not BLOCK.search(earlier):  # all of it is the student's
        return f"{earlier.rstrip()}\n\n{draft}".lstrip()
    new = {found[1]: found for found in BLOCK.finditer(draft)}

    def updated(old: re.Match[str]) -> str:
        name, written, text = old.groups()
        if name not in new or (new[name][2] == written and text.strip()):
            return old[0]
        if text.strip() and _digest(text) != written:
            raise ValueError(
                f"You have edited the {name} block of {path}, which must now be rewritten. Move "
                "your words outside its two drlnd comments and empty it, or delete those comments."
            )
        return new[name][0]

    return BLOCK.sub(updated, earlier)


def literal(text: object) -> str:
    """Someone's words, so that Markdown shows them as they are."""
    special = r"[\\`*\[\]<>|$&#!~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(str(text).split()))


def _digest(text: str) -> str:
    """The same after an editor has wrapped the lines, or lined the tables up."""
    return hashlib.sha256(re.sub(r"\s|-{2,}", "", text).encode()).hexdigest()[:8]
