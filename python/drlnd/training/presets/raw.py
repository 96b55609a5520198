"""With no task knowledge, in few episodes. They pay for that with many updates."""

from drlnd.training.presets.preset import preset

_REACHER = frozendict(
    schedules_from_score=33,
    hidden_sizes=(96, 96),
    actor_norm="layer",
    batch_size=192,
    gamma=0.91,
    n_step=1,
    reward_scale=50,
    tau=0.19,
    lr_actor={0: 2e-3, 1000: 1e-3, 8000: 3e-4, 30_000: 1e-4},
    lr_critic={0: 2.5e-3, 6000: 1e-3},
    saturation_penalty=0.02,
    noise_sigma={0: 0.7, 2000: 0.3},
    noise_theta=0.72,
    update_every=1,
)

PRESETS = frozendict(
    {
        "reacher20-raw": preset(
            "DDPG, 20 arms",
            "ddpg",
            "sim:Reacher20",
            rises_by=10,
            updates_per_transition={0: 0.1, 500: 0.01, 5000: 1e-3, 15_000: 2e-4},
            **_REACHER,
        ),
        "reacher1-raw": preset(
            "DDPG, one arm",
            "ddpg",
            "sim:Reacher1",
            rises_by=40,
            updates_per_transition={0: 0.45, 10_000: 0.2, 30_000: 0.03},
            normalise=False,  # one arm meets too few goals to tell what is usual
            weight_decay=5e-5,
            **_REACHER,
        ),
        "banana-raw": preset(
            "Double dueling DQN with 3-step returns",
            "dqn",
            "sim:Banana",
            rises_by=80,
            hidden_sizes=(64, 64),
            batch_size=128,
            gamma=0.97,
            n_step=4,
            tau=0.08,
            update_every=4,
            learning_rate={0: 1.5e-3, 45_000: 4e-4},
            weight_decay=8e-4,
            epsilon_decay=0.7,
        ),
        "tennis-raw": preset("SAC, one court", "sac", "sim:Tennis", rises_by=1000),
    }
)
