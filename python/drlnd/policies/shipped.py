"""Where the trained agents that come with drlnd are."""

from pathlib import Path

from drlnd.settings import suggestion

PREFIX = "shipped:"
PACKAGE = Path(__file__).parent.parent


def shipped(name: str = "reacher20") -> Path:
    """The folder of a trained agent, by the name of the preset that made it."""
    # A wheel keeps them inside the package; a checkout keeps them where a student looks.
    top = PACKAGE / "trained" if (PACKAGE / "trained").is_dir() else PACKAGE.parent.parent
    folders = {"reacher20": top} | {path.name: path for path in top.glob("checkpoints/*/")}
    if name not in folders:
        raise ValueError(f"No trained agent is called {name}{suggestion(name, folders)}")
    return folders[name]
