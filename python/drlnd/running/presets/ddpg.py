"""DDPG, TD3 and D4PG."""

from drlnd.running.presets.preset import preset

# DDPG as the course's solutions have it, on raw observations.
_COURSE_DDPG = {
    "normalise": False,
    "schedules_from_score": None,
    "hidden_sizes": (256, 128),
    "critic_norm": None,
    "action_joins_after": 1,
    "buffer_size": 100_000,
    "batch_size": 128,
    "gamma": 0.99,
    "n_step": 1,
    "reward_scale": 1,
    "lr_actor": 1e-4,
    "lr_critic": 1e-4,
    "tau": 1e-3,
    "saturation_penalty": 0,
    "noise_sigma": 0.2,
    "noise_theta": 0.15,
    "update_every": 1,
    "actor_every": 1,
}

PRESETS = {
    "reacher20": preset("DDPG, 20 arms", "ddpg", "sim:Reacher20", view="reacher"),
    "reacher1": preset("DDPG, one arm", "ddpg", "sim:Reacher1", view="reacher"),
    "reacher20-course": preset(
        "DDPG, 20 arms, a published course solution", "ddpg", "sim:Reacher20", **_COURSE_DDPG
    ),
    "reacher1-batchnorm": preset(
        "DDPG with batch norm, one arm, a published course solution",
        "ddpg",
        "sim:Reacher1",
        **_COURSE_DDPG
        | {
            "hidden_sizes": (128, 128),
            "actor_norm": "batch",
            "critic_norm": "batch",
            "buffer_size": 1_000_000,
        },
    ),
}
