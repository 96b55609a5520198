"""Turns whatever a caller passes to `step` into one checked row per agent."""

from typing import Any

import numpy as np

from unityagents.brain import BrainParameters
from unityagents.exception import UnityActionException
from unitysim.simulator import FLOAT32


def vector_actions(value: Any, brain: BrainParameters, agents: int) -> np.ndarray:
    """C-ordered float32 (agents, action size), or (agents, 1) if discrete. None means zeros."""
    size = brain.vector_action_space_size
    discrete = brain.vector_action_space_type == "discrete"
    shape = (agents, 1 if discrete else size)
    if value is None:
        return np.zeros(shape, FLOAT32)
    actions = numbers(value, "actions")
    if actions.shape != shape:
        actions = reshaped(actions, shape, brain.brain_name)

    if discrete:
        for choice in set(actions.ravel().tolist()):
            if not (0 <= choice < size and choice.is_integer()):
                raise UnityActionException(
                    f"{brain.brain_name} takes whole numbers from 0 to {size - 1}, not {choice:g}."
                )
        return actions

    # A NaN or an infinity has an exponent of all ones, so its last byte is 0x7F or 0xFF.
    # Looking for those first is several times quicker than asking NumPy at every step.
    last_bytes = actions.tobytes()[3::4]
    if (0x7F in last_bytes or 0xFF in last_bytes) and not np.isfinite(actions).all():
        agent = np.isfinite(actions).all(axis=1).argmin()
        raise UnityActionException(
            f"The action of {brain.brain_name}'s agent {agent} is NaN or infinite "
            f"({actions[agent]}), which usually means that the network has diverged."
        )
    return actions


def reshaped(actions: np.ndarray, shape: tuple[int, int], brain_name: str) -> np.ndarray:
    """Any layout with the right total will do, except the one that would swap agents' actions."""
    agents, width = shape
    if actions.size != agents * width:
        raise UnityActionException(
            f"{brain_name} takes {agents * width} action values ({width} for each of {agents} "
            f"agents), but got {actions.size}, in shape {actions.shape}."
        )
    if actions.ndim > 1 and agents != width and actions.squeeze().shape == (width, agents):
        raise UnityActionException(
            f"The actions look transposed: {brain_name} takes one row for each agent, "
            f"shape {shape}, but got {actions.shape}."
        )
    return actions.reshape(shape)


def memories(value: Any, agents: int) -> np.ndarray:
    """Float32 (agents, memory size): the values, split evenly."""
    values = numbers(value, "memories")
    width = values.size // max(agents, 1)
    if values.size != agents * width:
        raise UnityActionException(
            f"{values.size} memory values cannot be split evenly between {agents} agents."
        )
    return values.reshape(agents, width)


def text_actions(value: Any, agents: int) -> list[str]:
    """One text for each agent. A single text goes to all of them."""
    texts = [value] * agents if isinstance(value, str) else np.ravel(value).tolist()
    if len(texts) not in (0, agents) or not all(isinstance(text, str) for text in texts):
        raise UnityActionException(
            f"text_action must be one str, or one for each of the {agents} agents."
        )
    return texts or [""] * agents


def numbers(value: Any, what: str) -> np.ndarray:
    try:
        plain = value if isinstance(value, np.ndarray) else without_tensors(value)
        return np.ascontiguousarray(plain, FLOAT32)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnityActionException(
            f"The {what} must be numbers, in rows of equal length ({error})."
        ) from None


def without_tensors(value: Any) -> Any:
    """NumPy refuses a tensor that has a gradient or lies on a GPU; `tolist` takes them all."""
    if isinstance(value, (list, tuple)):
        return [without_tensors(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
