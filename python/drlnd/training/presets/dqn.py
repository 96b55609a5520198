"""The DQN family."""

from typing import Any

from drlnd.training.presets.preset import Preset, preset

# DQN as the course's solutions have it, on raw observations.
_COURSE = frozendict(
    normalise=False,
    schedules_from_score=None,
    hidden_sizes=(64, 64),
    double=False,
    dueling=False,
    n_step=1,
    batch_size=64,
    gamma=0.99,
    tau=1e-3,
    learning_rate=5e-4,
    weight_decay=0,
    update_every=4,
    epsilon_decay=0.995,
    epsilon_end=0.01,
)


# An agent that stops exploring before its first bananas is lost, and one that dithers finds none.
# Replay by priority favours the rare rewards, and unless that is fully undone, estimates run away.
_BANANA = frozendict(
    view="banana",
    schedules_from_score=1,
    random_steps=4,
    priority_beta=1,
    tau=0.15,
    epsilon_decay=0.3,
    update_every={1200: 4, 5000: 16, 12_000: 60, 20_000: 120},
    learning_rate={1200: 4e-3, 5000: 2e-3, 30_000: 4e-4},
)


def _variant(about: str, **settings: Any) -> Preset:
    return preset(
        f"banana-course with {about}", "dqn", "sim:Banana", rises_by=300, **_COURSE | settings
    )


PRESETS = frozendict(
    {
        "banana": preset(
            "Double dueling DQN with 3-step returns",
            "dqn",
            "sim:Banana",
            rises_by=15,
            weight_decay=4e-5,
            **_BANANA,
        ),
        "banana-rainbow": preset(
            "Rainbow",
            "rainbow",
            "sim:Banana",
            rises_by=40,
            weight_decay=0,
            **_BANANA,
        ),
        "banana-course": preset(
            "DQN, the course's usual solution", "dqn", "sim:Banana", rises_by=250, **_COURSE
        ),
        "banana-double": _variant("double Q-learning", double=True),
        "banana-dueling": _variant("dueling streams", dueling=True),
        "banana-prioritised": _variant(
            "prioritised replay", prioritised=True, priority_beta={0: 0.5, 180_000: 1}
        ),
        "banana-noisy": _variant("noisy layers in place of epsilon", noisy=True),
        "banana-n-step": _variant("3-step returns", n_step=3),
        "cartpole-dqn": preset(
            "DQN on a Gymnasium task",
            "dqn",
            "gym:CartPole-v1",
            rises_by=200,
            steps=50_000,
            normalise=None,
            hidden_sizes=(64, 64),
            batch_size=96,
            gamma=0.99,
            tau=0.07,
            weight_decay=0,
            reward_scale=0.1,
            n_step=5,
            update_every=8,
            learning_rate={10_000: 2e-3, 50_000: 1e-5},
            epsilon_decay=0.97,
        ),
    }
)
