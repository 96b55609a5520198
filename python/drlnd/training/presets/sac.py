"""SAC."""

from drlnd.training.presets.preset import preset

PRESETS = frozendict(
    {
        "reacher20-sac": preset(
            "SAC, 20 arms",
            "sac",
            "sim:Reacher20",
            rises_by=10,
            view="reacher",
            schedules_from_score=30,
            gamma=0.9,
            tau=0.2,
            update_every={0: 4, 1000: 12, 6000: 80, 15_000: 400},
            learning_rate={0: 3e-3, 8000: 5e-4},
        ),
        "pendulum-sac": preset(
            "SAC on a Gymnasium task",
            "sac",
            "gym:Pendulum-v1",
            rises_by=60,
            steps=20_000,
            reward_scale=0.1,
            update_every=4,
            learning_rate={0: 3e-3, 20_000: 3e-4},
        ),
    }
)
