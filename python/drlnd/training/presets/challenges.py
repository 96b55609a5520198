"""The course's three challenges: Crawler, Banana from pixels and Soccer. None has a view."""

from drlnd.training.presets.preset import preset

_TEAM = frozendict(rollout_steps=96, epochs=3, minibatch_size=512, gae_lambda=0.95)

PRESETS = frozendict(
    {
        "crawler": preset(
            "PPO, 96 crawlers",
            "ppo",
            "sim:Crawler96",
            rises_by=10_000,
            hidden_sizes=(128, 128),
            initial_deviation=0.5,
            rollout_steps=48,
            epochs=3,
            minibatch_size=1024,
            gamma=0.98,
            gae_lambda=0.92,
            learning_rate={0: 7e-4, 50_000: 2e-4, 150_000: 1e-5},
        ),
        "crawler-sac": preset(
            "SAC, 32 crawlers",
            "sac",
            "sim:Crawler32",
            rises_by=2500,
            hidden_sizes=(128, 128),
            buffer_size=500_000,
            batch_size=256,
            reward_scale=1,
            update_every=1,
            learning_rate=1e-3,
            tau=0.03,
            initial_temperature=0.1,
            target_entropy=-0.25,
        ),
        "banana-pixels": preset(
            "DQN with convolutions, four fields",
            "dqn",
            "sim:VisualBanana4",
            rises_by=300,
            normalise=True,
            hidden_sizes=(64,),
            batch_size=64,
            gamma=0.95,
            n_step=4,  # a banana leaves the picture some three steps before it is reached
            tau=0.08,
            update_every=3,
            learning_rate={0: 1e-3, 27_000: 1.5e-4, 45_000: 7e-5},
            weight_decay=2e-4,
            random_steps=3,
            epsilon_decay=0.8,
            epsilon_end=0.01,
        ),
        "soccer": preset(
            "PPO for a team, against random play",
            "team",
            "sim:Soccer32",
            rises_by=4000,
            steps=65_000,  # its first 95 wins of 100 are partly luck, so it trains on
            gamma=0.98,
            entropy_bonus={25_000: 0.01, 60_000: 0.001},
            learning_rate={30_000: 1.5e-3, 65_000: 1.5e-4},
            **_TEAM,
        ),
        "soccer-selfplay": preset(
            "PPO for a team, against its earlier selves",
            "team",
            "sim:Soccer32",
            rises_by=20_000,
            steps=150_000,
            self_play=0.75,
            gamma=0.99,
            entropy_bonus=0.006,
            learning_rate={30_000: 1.5e-3, 150_000: 1e-4},
            **_TEAM,
        ),
    }
)
