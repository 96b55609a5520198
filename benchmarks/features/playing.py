"""Evaluating, importing a checkpoint that is not ours, and animating."""

from collections import OrderedDict
from pathlib import Path

import torch
from measuring import timed
from torch import nn

import drlnd
from dqn_agent import Agent


def in_python() -> None:
    policy = drlnd.load_policy("shipped:reacher20")
    drlnd.evaluate(None, policy, 1)  # loads the compiled code
    for episodes in (3, 30):
        with timed("Evaluate", "Python", f"{episodes} episodes of 20 arms"):
            drlnd.evaluate(None, policy, episodes)

    for first, second in ((256, 128), (1024, 384)):
        path = Path(f"foreign-{first}.pth")
        actor = course_actor(first, second)
        torch.save(actor.state_dict(), path)
        size = f"{sum(weights.numel() for weights in actor.parameters()):,} weights"
        with timed("Import a foreign checkpoint", "Python", size):
            drlnd.load_policy(path)

    players = {"Reacher": policy, "Tennis": "shipped:tennis", "Banana": Agent(37, 4)}
    players |= {
        it: f"shipped:{drlnd.TASKS[it].shipped}" for it in ("Crawler", "VisualBanana", "Soccer")
    }
    for task, player in players.items():
        drlnd.evaluate(None, player, 1)
        with timed(f"Animate {task} as a GIF", "Python", "one episode") as notes:
            notes.append(f"{len(drlnd.watch(None, player, out='watch.gif').frames)} frames")
    with timed("Animate Reacher as a GIF", "Python", "three side by side"):
        drlnd.watch(None, dict.fromkeys("abc", policy), out="watch.gif")


def course_actor(first: int, second: int) -> nn.Module:
    """Shaped as many course solutions are. Its batch norm has been used, so it must be placed."""
    torch.manual_seed(0)
    layers = OrderedDict(
        fc1=nn.Linear(33, first),
        relu1=nn.ReLU(),
        bn1=nn.BatchNorm1d(first),
        fc2=nn.Linear(first, second),
        relu2=nn.ReLU(),
        fc3=nn.Linear(second, 4),
    )
    actor = nn.Sequential(layers)
    actor(torch.randn(128, 33))
    return actor
