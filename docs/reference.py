"""Rewrites the list of settings in reference.md from the code: `python docs/reference.py`."""

import re
from importlib import import_module
from pathlib import Path

from drlnd import BaseConfig, Recipe
from drlnd.learning.off_policy import OffPolicyConfig

PAGE = Path(__file__).with_suffix(".md")
ALGORITHMS = {
    "DDPG and MADDPG": "ddpg",
    "D4PG, besides DDPG's": "d4pg",
    "SAC": "sac",
    "PPO": "ppo",
    "Soccer's team, besides PPO's": "team",
    "DQN": "dqn",
    "Rainbow, besides DQN's": "rainbow",
}


def section(title: str, kind: type) -> str:
    inherited = {*kind.__base__.model_fields, "settings"}
    fields = {name: it for name, it in kind.model_fields.items() if name not in inherited}
    lines = "".join(f"- `{name}`: {field.description}\n" for name, field in fields.items())
    return f"### {title}\n\n{lines}\n"


def page() -> str:
    kinds = {"A run": Recipe, "Every agent": BaseConfig, "Agents that replay": OffPolicyConfig}
    kinds |= {title: import_module(f"{it}_agent").Config for title, it in ALGORITHMS.items()}
    settings = "".join(section(title, kind) for title, kind in kinds.items())
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?s)### A run\n.*?(?=^## )", lambda _: settings, text, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
