"""What is particular to SBX."""

import os
from typing import Any

import jax
import numpy as np
import optax
import torch
from sbx import DQN, PPO, TD3

from peers.coach import Settings

THREADS = 1  # 2 are no faster, even on an idle machine

# XLA reads these when JAX first computes.
os.environ["PJRT_NPROC"] = str(THREADS)
os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="  # a third off an update
torch.set_num_threads(1)  # it only carries arrays
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # keep even the smallest


def bundle(settings: Settings) -> int:
    """Updates in one compiled call. More cost less each, but 32 learn badly on raw observations."""
    return 32 if settings["view"] else 8


def adam(learning_rate: float, weight_decay: float = 0.0) -> optax.GradientTransformation:
    """With a learning rate that can be changed. The stock one is fixed when it is compiled."""

    def build(learning_rate: float) -> optax.GradientTransformation:
        penalty = optax.add_decayed_weights(weight_decay) if weight_decay else optax.identity()
        return optax.chain(penalty, optax.adam(learning_rate))

    return optax.inject_hyperparams(build)(learning_rate)


def set_learning_rate(state: Any, rate: float) -> None:
    state.opt_state.hyperparams["learning_rate"] = np.float32(rate)


def start_near_zero(state: Any, layer: str) -> Any:
    """Shrinks an output layer to about the size at which ours starts."""

    def shrink(path: tuple[Any, ...], array: jax.Array) -> jax.Array:
        return 0.015 * array if path[-2].key == layer else array

    weights = jax.tree.map_with_path(shrink, state.params)
    return state.replace(params=weights, target_params=weights)


def td3(settings: Settings, policy: dict[str, Any], **arguments: Any) -> TD3:
    policy |= {"layer_norm": settings["critic_norm"] == "layer", "optimizer_class": adam}
    model = TD3("MlpPolicy", policy_kwargs=policy, **arguments)
    output = f"Dense_{len(policy['net_arch'])}"
    model.policy.actor_state = start_near_zero(model.policy.actor_state, output)
    model.policy.qf_state = start_near_zero(model.policy.qf_state, output)
    # The stock call also hands over the target's and the optimiser's arrays, at every step.
    forward = model.policy.actor.apply
    model.policy._predict = lambda states, **_: forward(model.policy.actor_state.params, states)
    return model


def steer_td3(model: TD3, lr_actor: float, lr_critic: float, tau: float) -> None:
    set_learning_rate(model.policy.actor_state, lr_actor)
    set_learning_rate(model.policy.qf_state, lr_critic)
    model.tau = 1 - (1 - tau) ** (1 / model.policy_delay)  # its targets move at every update


def dqn(settings: Settings, policy: dict[str, Any], **arguments: Any) -> DQN:
    model = DQN("MlpPolicy", policy_kwargs=policy | {"optimizer_class": adam}, **arguments)
    best = jax.jit(lambda weights, states: model.policy.qf.apply(weights, states).argmax(1))
    model.policy._predict = lambda states, **_: best(model.policy.qf_state.params, states)
    return model


def steer_dqn(model: DQN, learning_rate: float) -> None:
    set_learning_rate(model.policy.qf_state, learning_rate)


def move_target(model: DQN, tau: float) -> None:
    model.policy.qf_state = DQN.soft_update(tau, model.policy.qf_state)


def ppo(activation: str, policy: dict[str, Any], **arguments: Any) -> PPO:
    policy["activation_fn"] = getattr(jax.nn, activation)
    model = PPO("MlpPolicy", policy_kwargs=policy, **arguments)
    split = jax.jit(lambda key: tuple(jax.random.split(key)))  # the stock one is not compiled

    def reset_noise() -> None:
        model.policy.key, model.policy.noise_key = split(model.policy.key)

    model.policy.reset_noise = reset_noise
    return model
