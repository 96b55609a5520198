"""DDPG, TD3 and D4PG."""

from drlnd.training.presets.preset import preset

# The goal is only some ten steps away. Once an episode has scored 30, little is left to learn.
_REACHER = frozendict(
    view="reacher",
    gamma=0.9,
    reward_scale=50,
    tau=0.25,
    update_every={0: 4, 1000: 12, 6000: 80, 15_000: 400},
    lr_actor={0: 2.5e-3, 1000: 1.5e-3, 8000: 4e-4, 30_000: 1e-4},
    lr_critic={0: 3e-3, 6000: 1e-3},
    noise_sigma={0: 0.7, 2000: 0.3},
)

# DDPG as the course's solutions have it, on raw observations.
_COURSE_DDPG = frozendict(
    normalise=False,
    schedules_from_score=None,
    hidden_sizes=(256, 128),
    critic_norm=None,
    action_joins_after=1,
    buffer_size=100_000,
    batch_size=128,
    gamma=0.99,
    n_step=1,
    reward_scale=1,
    lr_actor=1e-4,
    lr_critic=1e-4,
    tau=1e-3,
    saturation_penalty=0,
    noise_sigma=0.2,
    noise_theta=0.15,
    update_every=1,
    actor_every=1,
)

# Gymnasium's Pendulum: one copy, rewards from -16 to 0, and 20,000 steps to learn in.
_PENDULUM = frozendict(
    steps=20_000,
    schedules_from_score=None,
    batch_size=128,
    gamma=0.98,
    reward_scale=0.1,
    update_every=4,
    tau=0.05,
    lr_actor={0: 2e-3, 20_000: 2e-4},
    lr_critic={0: 4e-3, 20_000: 1e-3},
    saturation_penalty=1e-3,
    noise_sigma={0: 0.6, 10_000: 0.1},
)

PRESETS = frozendict(
    {
        "reacher20": preset("DDPG, 20 arms", "ddpg", "sim:Reacher20", rises_by=10, **_REACHER),
        "reacher1": preset("DDPG, one arm", "ddpg", "sim:Reacher1", rises_by=20, **_REACHER),
        "reacher20-td3": preset(
            "TD3, 20 arms",
            "ddpg",
            "sim:Reacher20",
            rises_by=10,
            twin_critics=True,
            actor_every=2,
            target_noise=0.1,
            **_REACHER,
        ),
        "reacher20-d4pg": preset("D4PG, 20 arms", "d4pg", "sim:Reacher20", rises_by=10, **_REACHER),
        "reacher20-course": preset(
            "DDPG, 20 arms, a published course solution",
            "ddpg",
            "sim:Reacher20",
            rises_by=70,
            **_COURSE_DDPG,
        ),
        "reacher1-batchnorm": preset(
            "DDPG with batch norm, one arm, a published course solution",
            "published_ddpg",
            "sim:Reacher1",
            rises_by=200,
            **_COURSE_DDPG
            | {
                "hidden_sizes": (128, 128),
                "actor_norm": "batch",
                "critic_norm": "batch",
                "buffer_size": 1_000_000,
            },
        ),
        "pendulum-ddpg": preset(
            "DDPG on a Gymnasium task", "ddpg", "gym:Pendulum-v1", rises_by=60, **_PENDULUM
        ),
        "pendulum-d4pg": preset(
            "D4PG on a Gymnasium task",
            "d4pg",
            "gym:Pendulum-v1",
            rises_by=60,
            atoms=51,
            value_min=-500,
            value_max=0,
            **_PENDULUM,
        ),
    }
)
