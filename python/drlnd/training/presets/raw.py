"""With no task knowledge, in few episodes: an update at nearly every step until it has learnt."""

from drlnd.training.presets.preset import preset

_REACHER = frozendict(
    schedules_from_score=33,
    hidden_sizes=(128, 128),
    batch_size=256,
    gamma=0.92,
    n_step=1,
    tau=0.1,
    lr_actor={0: 1e-3, 8000: 3e-4, 30_000: 1e-4},
    lr_critic={0: 2e-3, 8000: 1e-3},
    update_every={0: 1, 1000: 8, 6000: 60, 15_000: 400},
)

PRESETS = frozendict(
    {
        "reacher20-raw": preset("DDPG, 20 arms", "ddpg", "sim:Reacher20", rises_by=10, **_REACHER),
        "reacher1-raw": preset(
            "DDPG, one arm",
            "ddpg",
            "sim:Reacher1",
            rises_by=40,
            **_REACHER | {"update_every": {0: 3, 10_000: 12, 30_000: 60}},
        ),
        "banana-raw": preset(
            "Double dueling DQN with 3-step returns",
            "dqn",
            "sim:Banana",
            rises_by=80,
            normalise=False,
            hidden_sizes=(64, 64),
            batch_size=128,
            gamma=0.96,
            tau=0.02,
            update_every=4,
            learning_rate={0: 1.5e-3, 45_000: 4e-4},
            weight_decay=3e-4,
            epsilon_decay=0.8,
        ),
        "tennis-raw": preset(
            "SAC, one court",
            "sac",
            "sim:Tennis",
            rises_by=1000,
            schedules_from_score=0.8,
            gamma=0.98,
            n_step=8,
            batch_size=128,
            update_every={0: 1, 4000: 4, 12_000: 8},
        ),
    }
)
