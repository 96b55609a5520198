"""Tennis: one policy plays both rackets."""

from drlnd.training.presets.preset import preset

_PPO = frozendict(
    view="tennis",
    schedules_from_score=0.5,
    initial_deviation=0.15,  # a shakier racket drops the ball; without the view it needs 0.5
    rollout_steps=32,
    epochs={0: 4, 800: 1},
    minibatch_size=512,
    gamma=0.99,  # a racket's next turn comes some 37 steps after its last
    gae_lambda=0.9,
    learning_rate={0: 3e-3, 1500: 5e-4, 8000: 3e-4},
)

# Strong noise and twin critics: a policy that rallies in spite of the one is safe without it.
_DDPG = frozendict(
    view="tennis",
    schedules_from_score=0.25,  # the mean of both rackets
    gamma=0.97,
    twin_critics=True,
    lr_actor={2000: 1e-3, 10_000: 2e-4},
    noise_sigma={0: 0.45, 4000: 0.15},
)

# Each actor learns from half of the experience, so it learns often, under a careful critic.
_MADDPG = frozendict(
    view="tennis",
    schedules_from_score=0.8,
    gamma=0.98,
    n_step=10,  # about as long as the ball flies from a hit to its reward
    batch_size=128,
    update_every={0: 3, 4000: 4, 12_000: 8},
    actor_every=2,
    twin_critics=True,
    lr_actor={0: 1e-3, 8000: 2e-4},
    lr_critic=3e-3,
    weight_decay=1e-4,
    saturation_penalty=0.02,
    noise="gaussian",
    noise_sigma={0: 0.3, 3000: 0.03},
)

PRESETS = frozendict(
    {
        "tennis": preset("PPO, 16 courts", "ppo", "sim:Tennis16", rises_by=400, **_PPO),
        "tennis-mappo": preset(
            "PPO with a centralised critic, 16 courts",
            "ppo",
            "sim:Tennis16",
            rises_by=400,
            centralised_critic=True,
            **_PPO,
        ),
        "tennis-ddpg": preset(
            "DDPG, one court, in few episodes", "ddpg", "sim:Tennis", rises_by=600, **_DDPG
        ),
        "tennis-maddpg": preset(
            "MADDPG, one court", "maddpg", "sim:Tennis", rises_by=1000, **_MADDPG
        ),
        "tennis-course": preset(
            "PPO, one court, a published course solution",
            "published_ppo",
            "sim:Tennis",
            rises_by=10000,
            normalise=False,
            scale_rewards=False,
            hidden_sizes=(512,),
            initial_deviation=1.0,
            rollout_steps=2000,
            epochs=10,
            minibatch_size=200,
            gamma=0.97,
            gae_lambda=0.95,
            learning_rate=1e-4,
            entropy_bonus=1e-3,
            max_gradient_norm=None,
        ),
    }
)
