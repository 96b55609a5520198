"""Where the trained agents that come with drlnd are."""

from os import PathLike, fspath
from pathlib import Path

from drlnd.settings import suggestion

PREFIX = "shipped:"
PACKAGE = Path(__file__).parent.parent


def shipped(name: str = "reacher20") -> Path:
    """The folder of a trained agent, by the name of the preset that made it."""
    folders = _folders()
    if name not in folders:
        raise ValueError(f"No trained agent is called {name}{suggestion(name, folders)}")
    return folders[name]


def is_shipped(path: str | PathLike) -> bool:
    is_named = fspath(path).strip().lower().partition(":")[0] == "shipped"
    return is_named or Path(path).resolve() in map(Path.resolve, _folders().values())


def _folders() -> dict[str, Path]:
    # A wheel keeps them inside the package; a checkout keeps them where a student looks.
    top = PACKAGE / "trained" if (PACKAGE / "trained").is_dir() else PACKAGE.parent.parent
    return {"reacher20": top} | {path.name: path for path in top.glob("checkpoints/*/")}
