"""The code that a recipe would import or launch, besides our own."""

from collections.abc import Collection

from drlnd.training.presets import PRESETS
from drlnd.training.recipe import Recipe
from drlnd.trust import Code, check_trusted

OUR_AGENTS = frozenset(preset.recipe.agent for preset in PRESETS.values())


def code_named_by(recipe: Recipe) -> dict[str, Code]:
    """By the setting that names it."""
    named, view = {}, recipe.settings.get("view")
    if recipe.agent not in OUR_AGENTS:
        named["agent"] = Code(recipe.agent)
    if isinstance(view, str) and ":" in view:
        named["view"] = Code(view)
    if recipe.env is not None and not recipe.env.startswith(("sim:", "gym:")):
        named["env"] = Code(recipe.env, is_build=True)
    return named


def check_may_run(recipe: Recipe, file: object, replaced: Collection[str]) -> None:
    """For a recipe from a file. The user has `replaced` some of its settings with their own."""
    codes = [code for setting, code in code_named_by(recipe).items() if setting not in replaced]
    check_trusted(codes, file, "add --trust (in Python, trust=True)")
