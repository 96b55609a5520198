"""Calling an agent's `reset`, `act` and `step` in the way that its own signatures ask.

Course solutions differ in small things: `act` takes `add_noise` or `eps`; `step` takes all
agents' rows or one, and perhaps the timestep; `reset` may be missing.
"""

import inspect
import re
from collections.abc import Callable
from inspect import Parameter
from typing import Any

import numpy as np
import torch

from drlnd.learning.agent import BaseAgent

Epsilon = Callable[[int], float]  # the share of random actions, after that many episodes


def course_epsilon(episodes: int) -> float:
    return max(0.995**episodes, 0.01)


def is_agent(thing: object) -> bool:
    return not isinstance(thing, type) and all(
        callable(getattr(thing, name, None)) for name in ("act", "step")
    )


class Calls:
    def __init__(self, agent: Any, shape: dict[str, Any], epsilon: Epsilon | None = None) -> None:
        """`shape` is the arena's."""
        self.agent, self.rows, self.discrete = agent, shape["num_agents"], shape["discrete"]
        self.is_ours = isinstance(agent, BaseAgent)
        acting, stepping = _parameters(agent, "act"), _parameters(agent, "step")
        self.switch = next((it for it in ("add_noise", "eps", "epsilon") if it in acting), None)
        self.epsilon = epsilon or (None if self.is_ours else course_epsilon)
        if epsilon:
            self.switch = next((it for it in ("eps", "epsilon") if it in acting), None)
            if not self.switch:
                raise ValueError(
                    "epsilon is for an agent whose act takes eps; this one's does not."
                )
        self.episodes = self.timestep = 0  # played so far; steps since the last reset

        further = [name for name in list(stepping)[5:] if _is_required(stepping[name])]
        self.timestep_names = [name for name in further if re.search(r"^t$|step|time", name)]
        for name in further:
            if name not in self.timestep_names:
                raise ValueError(f"The agent's step needs {name}, which drlnd cannot give it.")
        # As in the course's template, where one arm's transition is stored in each call.
        self.one_row = not self.is_ours and next(iter(stepping), None) == "state"
        self._has_stepped = False

    def reset(self) -> None:
        self.timestep = 0
        if hasattr(self.agent, "reset"):
            self.agent.reset()

    def explore(self, states: np.ndarray) -> Any:
        if self.switch == "add_noise":
            return (
                self.agent.act(states, add_noise=True)
                if self.is_ours
                else self._act(states, add_noise=True)
            )
        return self._act(states, **{self.switch: self.eps} if self.switch else {})

    def play(self, states: np.ndarray) -> Any:
        """Without noise, if `act` lets it be switched off."""
        off = False if self.switch == "add_noise" else 0.0
        return self._act(states, **{self.switch: off} if self.switch else {})

    @property
    def eps(self) -> float:
        return self.epsilon(self.episodes) if self.epsilon else getattr(self.agent, "epsilon", 0.0)

    def metrics(self) -> dict[str, float]:
        """Of the episode that has just been played."""
        metrics = self.agent.take_metrics() if self.is_ours else {}
        if self.epsilon and self.switch not in ("add_noise", None):
            metrics["epsilon"] = self.eps
        return metrics

    def step(self, *transition: np.ndarray) -> None:
        """States, actions, rewards, next states and dones, with a row for each agent."""
        extras = dict.fromkeys(self.timestep_names, self.timestep) if self.timestep_names else {}
        self.timestep += 1
        if not self.is_ours:  # it may keep what it is given, or change it
            transition = tuple(map(np.array, transition))
        if self.one_row:
            self._step_each_row(transition, extras)
        else:
            self.agent.step(*transition, **extras)

    def _step_each_row(self, transition: tuple[np.ndarray, ...], extras: dict[str, int]) -> None:
        try:
            for row in zip(*transition, strict=True):
                self.agent.step(*(it if it.ndim else it.item() for it in row), **extras)
                self._has_stepped = True
        except TypeError, IndexError:
            if self._has_stepped:
                raise
            self.one_row = False  # it kept the template's names, but looks for a row of each agent
            self.agent.step(*transition, **extras)

    def _act(self, states: np.ndarray, **noise: Any) -> Any:
        if self.is_ours:
            return self.agent.act(states, **noise)
        if self.one_row and (self.discrete or self.rows == 1):
            actions = [_as_array(self.agent.act(row, **noise)) for row in states.copy()]
        else:
            actions = _as_array(self.agent.act(states.copy(), **noise))
        return np.reshape(actions, self.rows if self.discrete else (self.rows, -1))


def _as_array(actions: Any) -> Any:
    if isinstance(actions, tuple):
        raise ValueError("The agent's act must return the actions alone, and not a tuple.")
    return actions.detach().cpu().numpy() if torch.is_tensor(actions) else actions


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty


def _parameters(agent: Any, name: str) -> dict[str, Parameter]:
    """A method's named parameters; past `**keywords`, also those of the one that it overrides."""
    if not hasattr(agent, name):  # one that only plays needs no `step`
        return {}
    inherited = (
        vars(kind)[name].__get__(agent) for kind in type(agent).__mro__ if name in vars(kind)
    )
    found: dict[str, Parameter] = {}
    for method in (getattr(agent, name), *inherited):
        parameters = inspect.signature(method).parameters.values()
        named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
        if len(found) < 5 or name == "act":  # the five of `step` may go by other names
            found |= {it.name: it for it in named if it.name not in found}
        if all(it.kind != it.VAR_KEYWORD for it in parameters):
            break
    return found
