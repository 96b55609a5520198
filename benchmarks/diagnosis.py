"""Whether bad settings are diagnosed soon and rightly, and good runs are left in peace.

python benchmarks/diagnosis.py bad tuned published
"""

import logging
import sys
import tempfile

import drlnd

# A preset, the change that spoils it, and words that name the cause.
BAD = [
    ("reacher20", {"lr_actor": 0.1, "lr_critic": 0.1}, "lr_actor is"),
    ("reacher20", {"gamma": 0}, "gamma is"),
    ("reacher20", {"noise_sigma": 0, "view": None}, "noise_sigma is"),
    ("reacher20", {"learning_starts": 1_000_000}, "No update"),
    ("reacher20-ppo", {"learning_rate": 1e-6}, "learning_rate is"),
    ("reacher20-ppo", {"max_gradient_norm": 1e-9}, "max_gradient_norm is"),
    ("banana", {"weight_decay": 0.1}, "weight_decay is"),
    ("banana", {"epsilon_end": 1}, "epsilon_end is"),
]
TUNED = ["reacher20", "reacher1", "reacher20-ppo", "tennis", "tennis-ddpg", "banana"]
PUBLISHED = {  # and how many of their first episodes are watched
    "reacher20-course": 25,
    "reacher1-batchnorm": 25,
    "reacher20-ppo-course": 60,
    "banana-course": 200,
    "tennis-course": 1000,
}


def first_alarm(preset: str, **changes: object) -> str | None:
    alarms = []

    def listen(training) -> None:
        if training.run.diagnosis:
            alarms.append(f"episode {len(training.run.scores)}: {' '.join(training.run.diagnosis)}")
            training.stop()

    with tempfile.TemporaryDirectory() as out:
        drlnd.train_preset(preset, out=out, progress=False, callbacks=[listen], **changes)
    print(preset, changes, *alarms or ["no alarm"], flush=True)
    return next(iter(alarms), None)


def bad() -> None:
    alarms = [(first_alarm(name, seed=1000, episodes=20, **it), cause) for name, it, cause in BAD]
    named = sum(cause in alarm for alarm, cause in alarms if alarm)
    print(f"Of {len(BAD)}, {sum(bool(it) for it, _ in alarms)} diagnosed and {named} named.")


def tuned() -> None:
    alarms = [first_alarm(name, seed=seed) for name in TUNED for seed in range(1000, 1005)]
    print(f"{sum(map(bool, alarms))} alarms in {len(alarms)} whole runs of tuned presets.")


def published() -> None:
    alarms = [first_alarm(name, seed=1000, episodes=count) for name, count in PUBLISHED.items()]
    print(f"{sum(map(bool, alarms))} alarms in the first episodes of {len(alarms)} recipes.")


if __name__ == "__main__":
    logging.getLogger("unityagents").setLevel(logging.WARNING)
    for part in sys.argv[1:]:
        {"bad": bad, "tuned": tuned, "published": published}[part]()
