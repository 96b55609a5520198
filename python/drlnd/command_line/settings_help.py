"""The part of `--help` that lists a recipe's settings."""

from collections.abc import Iterable
from typing import Any

from drlnd.settings import Settings, as_typed
from drlnd.training.recipe import Recipe


def settings_help(recipe: Recipe | None) -> str:
    """The run's options and, once the agent is known, its settings, with their present values."""
    own = [name for name in Recipe.model_fields if name != "settings"]
    if recipe is None:
        hint = "`drlnd train PRESET --help` also lists the agent's settings."
        return f"run options:\n{_lines(Recipe, own, {})}\n\n{hint}"
    config = recipe.config()
    return (
        f"run options:\n{_lines(Recipe, own, dict(recipe))}\n\n"
        "agent settings (a schedule is a number, or step:value,step:value):\n"
        f"{_lines(type(config), type(config).model_fields, dict(config))}"
    )


def _lines(kind: type[Settings], names: Iterable[str], values: dict[str, Any]) -> str:
    lines = []
    for name in names:
        value = as_typed(values[name]) if name in values else "VALUE"
        lines.append(f"  --{name.replace('_', '-')} {value}")
        lines.append(f"        {kind.model_fields[name].description or ''}")
    return "\n".join(lines)
