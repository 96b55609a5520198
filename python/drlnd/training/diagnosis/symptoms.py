"""What can be measured of a run that is not learning. Each finding is a sentence."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from drlnd.policies.checkpoints import Weights, playable
from drlnd.policies.layers import Layer, layers_of, learnt_tensors
from drlnd.policies.records import StateDict, find_record
lazy from drlnd.training.loop import Training

MOST = 0.8  # of a layer's units, or of the actions
LEAST_MOVE = 0.005  # of the weights, against their size
LARGEST_KL = 0.5


def symptoms(training: Training, first: Weights, states: np.ndarray) -> list[str]:
    """`first` are the weights that it began with, and `states` some that it met lately."""
    weights = training.keeper.latest
    found = [*_of_metrics(training), *_of_updates(training, first, weights)]
    with suppress(KeyError, ValueError, RuntimeError):  # a network may have no graph to look into
        found += _of_networks(weights, torch.from_numpy(states))
    return found


def _of_metrics(training: Training) -> Iterator[str]:
    run, gamma = training.run, training.recipe.settings.get("gamma", 1)
    latest = {
        name: next((it for it in reversed(values) if not math.isnan(it)), math.nan)
        for name, values in run.metrics.items()
    }
    if not any(run.scores):
        yield "No reward seen: every episode has scored 0, so there is nothing to learn from."
    low, high = (reward / max(1 - gamma, 1e-3) for reward in training.arena.task.rewards)
    if abs((value := latest.get("q_value", math.nan)) - (high + low) / 2) > high - low:
        yield (
            f"Q-values beyond what the rewards allow: they average {value:.3g}, and the truth is "
            f"from {low:.3g} to {high:.3g}. Try a lower learning rate, gamma or tau."
        )
    if (divergence := latest.get("approximate_kl", 0)) > LARGEST_KL:
        yield (
            f"The policy leaps: approximate_kl is {divergence:.3g}, where 0.02 is healthy. Try a "
            "lower learning rate, fewer epochs or a tighter clip."
        )


def _of_updates(training: Training, first: Weights, latest: Weights) -> Iterator[str]:
    if getattr(training.agent, "updates", None) == 0:
        yield f"No update in {training.steps:,} steps: look at when it is told to learn."
        return
    for name in first.keys() & latest.keys() & {"actor"}:
        before, now = (_flat(it[name]) for it in (first, latest))
        if before.shape == now.shape and (now - before).norm() < LEAST_MOVE * before.norm():
            yield "The weights have hardly moved. Try a higher learning rate, or more updates."


def _flat(state: StateDict) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in learnt_tensors(state).values()])


def _of_networks(weights: Weights, states: Tensor) -> Iterator[str]:
    policy = playable(weights["actor"])
    states = states.reshape(-1, policy.state_size)  # it may take a whole team in each row
    outputs = policy(states)
    if policy.discrete:
        choice, share = outputs.argmax(1).mode().values, outputs.argmax(1).bincount().max()
        if share == len(states):
            yield f"One choice: the network prefers action {choice} in every state."
    else:
        yield from _saturated(layers_of(weights["actor"], [states]))
    for name, state in weights.items():
        inputs = [states, outputs][: len((find_record(state) or {}).get("inputs", ()))]
        stuck = [_stuck(layer) for layer in layers_of(state, inputs)[:-1]]
        if (share := max(stuck, default=0)) >= MOST:
            yield (
                f"Dead units: {share:.0%} of a layer of the {name} give the same output in every "
                "state, and pass no gradient. Try a lower learning rate or weight decay."
            )


def _saturated(layers: list[Layer]) -> Iterator[str]:
    last = max((index for index, layer in enumerate(layers) if layer.weights), default=0)
    for layer in [it for it in layers[last:] if it.operation in ("linear", "tanh")][-1:]:
        if (share := (layer.output.abs() > 0.99).float().mean()) >= MOST:
            yield (
                f"Saturated actions: {share:.0%} of the actor's outputs are at their limits, "
                "where it can hardly learn. Try a lower learning rate."
            )


def _stuck(layer: Layer) -> float:
    if layer.operation not in ("relu", "tanh") or layer.output.shape[1] < 8:
        return 0
    return (layer.output.amax(0) - layer.output.amin(0) < 1e-3).float().mean().item()
