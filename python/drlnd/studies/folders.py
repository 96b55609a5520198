"""A study's folder: it holds one study, which may grow, and never takes another's place."""

import itertools
from contextlib import AbstractContextManager
from pathlib import Path

from drlnd.files import check_writable
from drlnd.studies.grid import Plan
from drlnd.studies.results import PLAN, gather, is_study, read_plan
from drlnd.training.folder import locked, new_folder
from drlnd.training.sources import changed


def claim(folder: Path) -> AbstractContextManager[Path]:
    """Refuses an unusable folder at once, but makes and locks it only on entry."""
    check_writable(folder)
    if is_study(folder):
        read_plan(folder)  # someone else's study.json, or a later version's, is not overwritten
        return locked(folder)
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} is not empty and has no {PLAN}; choose another folder.")
    return new_folder(folder, "")


def first_that_fits(base: Path, plan: Plan) -> Path:
    """Of base, base-2, base-3 and so on: the first that holds this study, or nothing."""
    later = (base.with_name(f"{base.name}-{number}") for number in itertools.count(2))
    return next(it for it in itertools.chain([base], later) if not why_another(it, plan))


def plan_to_keep(folder: Path, plan: Plan) -> Plan:
    """The request, unless it is only a part of the folder's study. Raises if it is another."""
    if reason := why_another(folder, plan):
        raise ValueError(f"{folder} holds another study: {reason}. Choose another folder.")
    if (
        is_study(folder)
        and not _covers(plan, stored := read_plan(folder))
        and _covers(stored, plan)
    ):
        asked = {variant.key: variant.code for variant in plan.variants}
        variants = [it.replace(code=asked.get(it.key, it.code)) for it in stored.variants]
        return stored.replace(variants=variants)
    return plan


def why_another(folder: Path, plan: Plan) -> str | None:
    if not is_study(folder):
        return None
    stored = gather(folder, read_plan(folder))
    kept = {key for (key, _), run in stored.outcomes.items() if run.status != "failed"}
    if kept and not (_covers(plan, stored.plan) or _covers(stored.plan, plan)):
        return "it has other settings or seeds, whose table and figure would be replaced"
    code = {variant.key: variant.code for variant in stored.plan.variants if variant.key in kept}
    for variant in plan.variants:
        if (was := code.get(variant.key)) and (edited := changed(was, variant.code or {})):
            return f"its runs were made before a change in {edited}"
    return None


def _covers(plan: Plan, other: Plan) -> bool:
    keys, others = ({variant.key for variant in it.variants} for it in (plan, other))
    return keys >= others and set(plan.seeds) >= set(other.seeds)
