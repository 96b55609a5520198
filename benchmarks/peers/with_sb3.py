"""What is particular to Stable-Baselines3."""

from typing import Any

import torch
from stable_baselines3 import DQN, PPO, TD3
from stable_baselines3.common.policies import ActorCriticPolicy, ContinuousCritic
from stable_baselines3.common.utils import polyak_update, update_learning_rate
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.td3.policies import Actor, TD3Policy
from torch import Tensor, nn

from peers.coach import Settings

THREADS = 1  # 2 are slightly slower, even on an idle machine
ADAM = {"fused": True}  # an eighth off an update

torch.set_num_threads(THREADS)
torch.distributions.Distribution.set_default_validate_args(False)


class Modeless:
    """The stock policies visit every layer before each action, for the sake of batch norm."""

    def set_training_mode(self, mode: bool) -> None:
        pass


def bundle(settings: Settings) -> int:
    """Updates in one call. More would only be a plain loop over them."""
    return 1


def start_near_zero(layer: nn.Module) -> None:
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -3e-3, 3e-3)


def td3(settings: Settings, policy: dict[str, Any], **arguments: Any) -> TD3:
    class Policy(Modeless, TD3Policy):
        def make_actor(self, features_extractor: Any = None) -> Actor:
            actor = super().make_actor(features_extractor)
            start_near_zero(actor.mu[-2])
            return actor

        def make_critic(self, features_extractor: Any = None) -> ContinuousCritic:
            critic = super().make_critic(features_extractor)
            for layers in critic.q_networks:
                start_near_zero(layers[-1])
                if settings["critic_norm"] == "layer":
                    layers.insert(1, nn.LayerNorm(layers[0].out_features))
            return critic

    model = TD3(
        Policy, policy_kwargs=policy | {"optimizer_kwargs": ADAM}, device="cpu", **arguments
    )
    model._update_learning_rate = lambda _: None  # it would give both networks the same
    return model


def steer_td3(model: TD3, lr_actor: float, lr_critic: float, tau: float) -> None:
    update_learning_rate(model.actor.optimizer, lr_actor)
    update_learning_rate(model.critic.optimizer, lr_critic)
    model.tau = tau


def dqn(settings: Settings, policy: dict[str, Any], **arguments: Any) -> DQN:
    class Policy(Modeless, DQNPolicy):
        pass

    def keep_only_the_best(_: nn.Module, inputs: tuple[Tensor], values: Tensor) -> Tensor:
        """The update takes the target's highest value, which makes this double DQN."""
        return values.gather(1, model.q_net(*inputs).argmax(1, keepdim=True))

    policy["optimizer_kwargs"] |= ADAM
    model = DQN(Policy, policy_kwargs=policy, device="cpu", **arguments)
    if settings["double"]:
        model.q_net_target.register_forward_hook(keep_only_the_best)
    return model


def steer_dqn(model: DQN, learning_rate: float) -> None:
    model.lr_schedule = lambda _: learning_rate


def move_target(model: DQN, tau: float) -> None:
    polyak_update(model.q_net.parameters(), model.q_net_target.parameters(), tau)


def ppo(activation: str, policy: dict[str, Any], **arguments: Any) -> PPO:
    class Policy(Modeless, ActorCriticPolicy):
        pass

    policy["activation_fn"] = {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]
    policy["optimizer_kwargs"] = ADAM | {"eps": 1e-5}
    return PPO(Policy, policy_kwargs=policy, device="cpu", **arguments)
