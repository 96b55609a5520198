import numpy as np
import pytest
import torch

import drlnd
from drlnd.policies.holdings import networks_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("reacher20", {}),
        ("reacher20-td3", {"view": None, "actor_norm": "batch", "critic_norm": "batch"}),
        ("reacher20-d4pg", {"prioritised": True}),
        ("reacher20-sac", {}),
        ("reacher20-ppo", {}),
        ("tennis-maddpg", {"target_noise": 0.1}),
        ("banana-rainbow", {}),
        ("banana", {"noisy": True, "prioritised": True}),
    ],
)
def test_a_run_on_the_gpu_resumes_exactly_and_plays_on_the_cpu(preset, changes, tmp_path):
    def train(name, steps):
        return drlnd.train_preset(
            preset, device="cuda", out=tmp_path / name, steps=steps, **changes
        )

    unbroken = train("unbroken", 1100)
    resumed = drlnd.resume(train("broken", 500).folder, steps=1100)
    assert next(networks_of(resumed.agent)["actor"].parameters()).is_cuda
    assert resumed.scores == unbroken.scores

    path = resumed.folder / "checkpoint_actor.pth"
    assert not any(torch.is_tensor(it) and it.is_cuda for it in torch.load(path).values())
    states = np.random.default_rng(0).standard_normal((6, resumed.agent.state_size), np.float32)
    on_gpu = resumed.agent.act(states, add_noise=False)
    assert drlnd.load_policy(path).act(states) == pytest.approx(on_gpu, abs=1e-3)
