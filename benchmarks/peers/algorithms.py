"""Our settings in the words of Stable-Baselines3, which SBX shares. `library` adds its own."""

import math
from types import ModuleType
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.type_aliases import ReplayBufferSamples, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from drlnd.tasks.views import View
from peers.coach import Coach


class Noise(VectorizedActionNoise):
    """Ornstein-Uhlenbeck noise for all rows in one draw. The stock class loops over them."""

    def __init__(self, shape: tuple[int, ...], theta: float, sigma: float, seed: int) -> None:
        self.value, self.theta, self.sigma = np.zeros(shape, np.float32), theta, sigma
        self.random = np.random.default_rng(seed)

    def __call__(self) -> np.ndarray:
        self.value *= 1 - self.theta
        self.value += self.sigma * self.random.standard_normal(self.value.shape, np.float32)
        return self.value

    def reset(self, indices: Any = slice(None)) -> None:
        self.value[indices] = 0


class MirroredReplay(NStepReplayBuffer):
    """Shows every other transition in the view's mirror."""

    def __init__(self, *arguments: Any, view: View, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # The mirror is for raw observations, and features are stored, so find what it does to them.
        states = np.random.default_rng(0).random((4 * view.state_size, view.state_size), "f")
        images = np.ascontiguousarray(states[:, view.mirror.order] * view.mirror.signs)
        features, mirrored = view.features(states), view.features(images)
        self.reflection = np.linalg.lstsq(features, mirrored)[0].round()
        np.testing.assert_allclose(features @ self.reflection, mirrored, atol=1e-5)
        self.opposites = view.mirror.actions

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        batch = super().sample(batch_size, env)
        for features in (batch.observations.numpy(), batch.next_observations.numpy()):
            features[::2] = features[::2] @ self.reflection
        actions = batch.actions.numpy()
        actions[::2] = self.opposites[actions[::2]]
        return batch


def normalised(coach: Coach, rewards: bool = False) -> VecEnv:
    settings = coach.settings
    observations = settings["normalise"] is not False and not settings["view"]
    if not (observations or rewards):
        return coach.env
    return VecNormalize(
        coach.env, norm_obs=observations, norm_reward=rewards, gamma=settings["gamma"], epsilon=1e-6
    )


def pace(coach: Coach, bundle: int) -> tuple[TrainFreq, int]:
    """The steps and the updates of the next round: ours, `bundle` or more updates at a time."""
    ratio = coach.now("updates_per_transition")
    period = 1 / (ratio * coach.env.num_envs) if ratio else math.ceil(coach.now("update_every"))
    updates = max(bundle, round(1 / period))
    return TrainFreq(max(1, round(updates * period)), TrainFrequencyUnit.STEP), updates


def replay_arguments(coach: Coach, bundle: int) -> dict[str, Any]:
    settings = coach.settings
    coach.env.reward_scale = settings["reward_scale"]
    train_freq, gradient_steps = pace(coach, bundle)
    replay = {"n_steps": settings["n_step"]}
    if (view := coach.env.view) and view.mirror:
        options = replay | {"gamma": settings["gamma"], "view": view}
        replay = {"replay_buffer_class": MirroredReplay, "replay_buffer_kwargs": options}
    return {
        "env": normalised(coach),
        "seed": coach.job["seed"],
        "learning_starts": max(settings["batch_size"], settings["learning_starts"]),
        "train_freq": train_freq,
        "gradient_steps": gradient_steps,
        **{name: settings[name] for name in ("gamma", "buffer_size", "batch_size")},
        **replay,
    }


def ddpg(library: ModuleType, coach: Coach) -> BaseAlgorithm:
    """As TD3 with one critic, because the libraries' DDPG has no `policy_delay`."""
    settings, env, bundle = coach.settings, coach.env, library.bundle(coach.settings)
    theta = settings["noise_theta"] if settings["noise"] == "ou" else 1
    shape = env.num_envs, *env.action_space.shape
    noise = Noise(shape, theta, coach.now("noise_sigma"), coach.job["seed"])
    model = library.td3(
        settings,
        {"net_arch": settings["hidden_sizes"], "n_critics": 1 + settings["twin_critics"]},
        action_noise=noise,
        policy_delay=settings["actor_every"],
        target_policy_noise=settings["target_noise"],
        target_noise_clip=2.5 * settings["target_noise"],
        **replay_arguments(coach, bundle),
    )
    # Actions already run from -1 to 1.
    model.policy.scale_action = model.policy.unscale_action = lambda actions: actions
    train = model.train

    def learn(gradient_steps: int, batch_size: int) -> int:
        library.steer_td3(model, *map(coach.now, ("lr_actor", "lr_critic", "tau")))
        train(gradient_steps=gradient_steps, batch_size=batch_size)
        model.train_freq, model.gradient_steps = pace(coach, bundle)
        noise.sigma = coach.now("noise_sigma")
        return gradient_steps

    coach.learn = learn
    return model


def dqn(library: ModuleType, coach: Coach) -> BaseAlgorithm:
    settings, bundle = coach.settings, library.bundle(coach.settings)
    model = library.dqn(
        settings,
        {
            "net_arch": settings["hidden_sizes"],
            # Their Huber loss is half of our squared error, so the penalty is halved with it.
            "optimizer_kwargs": {"weight_decay": settings["weight_decay"] / 2},
        },
        target_update_interval=10**12,  # theirs counts steps, and ours updates
        **replay_arguments(coach, bundle),
    )
    start, decay, end = (settings[f"epsilon_{name}"] for name in ("start", "decay", "end"))
    model.exploration_schedule = lambda _: max(end, start * decay ** len(coach.scores))
    train, every = model.train, settings["target_every"]

    def learn(gradient_steps: int, batch_size: int) -> int:
        library.steer_dqn(model, coach.now("learning_rate"))
        train(gradient_steps=gradient_steps, batch_size=batch_size)
        if moves := (coach.updates + gradient_steps) // every - coach.updates // every:
            library.move_target(model, 1 - (1 - coach.now("tau")) ** moves)
        model.train_freq, model.gradient_steps = pace(coach, bundle)
        return gradient_steps

    coach.learn = learn
    return model


def ppo(library: ModuleType, coach: Coach) -> BaseAlgorithm:
    settings = coach.settings
    transitions = settings["rollout_steps"] * coach.env.num_envs
    minibatches = max(1, round(transitions / settings["minibatch_size"]))
    model = library.ppo(
        settings["activation"],
        {
            "net_arch": settings["hidden_sizes"],
            "log_std_init": math.log(settings["initial_deviation"]),
            "ortho_init": True,
        },
        env=normalised(coach, settings["scale_rewards"]),
        seed=coach.job["seed"],
        n_steps=settings["rollout_steps"],
        batch_size=math.ceil(transitions / minibatches),
        learning_rate=lambda _: coach.now("learning_rate"),
        clip_range=lambda _: coach.now("clip"),
        gamma=settings["gamma"],
        gae_lambda=settings["gae_lambda"],
        vf_coef=settings["value_weight"],
        max_grad_norm=settings["max_gradient_norm"] or math.inf,
    )
    train, owed = model.train, 0.0

    def learn() -> int:
        nonlocal owed
        epochs, owed = divmod(owed + coach.now("epochs"), 1)
        if epochs:
            model.n_epochs, model.ent_coef = int(epochs), coach.now("entropy_bonus")
            train()
        if normaliser := model.get_vec_normalize_env():  # it rests while rollouts go unused
            normaliser.training = owed + coach.now("epochs") >= 1
        return int(epochs) * minibatches

    coach.learn = learn
    return model
