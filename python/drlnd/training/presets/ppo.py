"""PPO and A2C, on Reacher and on two of Gymnasium's tasks."""

from drlnd.training.presets.preset import preset

# Once an episode has scored 30, little is left to learn, and the rest of the run learns little.
_REACHER = frozendict(
    view="reacher", activation="tanh", schedules_from_score=30, initial_deviation=0.5, gamma=0.9
)

PRESETS = frozendict(
    {
        "reacher20-ppo": preset(
            "PPO, 20 arms",
            "ppo",
            "sim:Reacher20",
            rises_by=10,
            rollout_steps=64,
            gae_lambda=0.8,
            epochs={0: 4, 1000: 1 / 16},
            learning_rate={0: 2e-3, 2000: 3e-4},
            **_REACHER,
        ),
        "reacher20-a2c": preset(
            "A2C, 20 arms",
            "ppo",
            "sim:Reacher20",
            rises_by=15,
            a2c=True,
            rollout_steps=16,
            gae_lambda=1.0,
            learning_rate={0: 2e-3, 5000: 1e-4},
            **_REACHER,
        ),
        "reacher20-ppo-course": preset(
            "PPO, 20 arms, a published course solution",
            "ppo",
            "sim:Reacher20",
            rises_by=150,
            max_episodes=800,
            normalise=False,
            scale_rewards=False,
            initial_deviation=0.69,
            rollout_steps=300,
            epochs=5,
            minibatch_size=500,
            gamma=0.98,
            gae_lambda=1.0,
            learning_rate=3e-4,
        ),
        # Both play 100,000 transitions.
        "cartpole-ppo": preset(
            "PPO on a Gymnasium task with discrete actions",
            "ppo",
            "gym:CartPole-v1*8",
            rises_by=300,
            steps=12_500,
            activation="tanh",
            rollout_steps=64,
            gamma=0.98,
            gae_lambda=0.8,
            minibatch_size=256,
            learning_rate={0: 2e-3, 12_500: 1e-5},
        ),
        "pendulum-ppo": preset(
            "PPO on a Gymnasium task",
            "ppo",
            "gym:Pendulum-v1*8",
            rises_by=300,
            steps=12_500,
            rollout_steps=128,
            initial_deviation=0.5,
            epochs=8,
            minibatch_size=256,
            gamma=0.95,
            gae_lambda=0.9,
            learning_rate={0: 2e-3, 12_500: 1e-5},
        ),
    }
)
