import numpy as np
import pytest
import torch
from onnx.reference import ReferenceEvaluator

import drlnd
from drlnd.command_line import main
from drlnd.policies.holdings import networks_of
from drlnd.tasks.arena import open_arena

# Each with its algorithm and its task.
SHIPPED = {
    "reacher20": ("ddpg", "Reacher20"),
    "reacher1": ("ddpg", "Reacher20"),
    "reacher20-ppo": ("ppo", "Reacher20"),
    "reacher20-ppo-partial": ("ppo", "Reacher20"),
    "tennis": ("ppo", "Tennis10"),
    "banana": ("dqn", "Banana20"),
    "crawler": ("ppo", "Crawler20"),
    "banana-pixels": ("dqn", "VisualBanana20"),
    "soccer-selfplay": ("team", "Soccer20"),
}


def met_in_play(policy, task):
    """The 20 rows of an observation, 50 steps into an episode."""
    with open_arena(f"sim:{task}", seed=1000) as arena:
        states = arena.env.reset()[0]
        for _ in range(50):
            states = arena.env.step(policy.act(states))[0]
    return states


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_agent_exports_both_ways_for_any_batch(name, root, tmp_path):
    assert {path.name for path in root.glob("checkpoints/*/")} < set(SHIPPED)
    algorithm, task = SHIPPED[name]
    kind = __import__(f"{algorithm}_agent")
    policy, path = drlnd.load_policy(f"shipped:{name}"), drlnd.shipped(name)
    agent = kind.Agent(**drlnd.sizes(f"sim:{task}"), config=drlnd.saved_config(kind.Config, path))
    drlnd.load_weights(agent, path)
    for suffix in ("onnx", "pt2"):
        assert main(["export", f"shipped:{name}", "--out", str(tmp_path / f"policy.{suffix}")]) == 0
        assert str(root).encode() not in (tmp_path / f"policy.{suffix}").read_bytes()
    onnx = ReferenceEvaluator(str(tmp_path / "policy.onnx"))
    pt2 = torch.export.load(tmp_path / "policy.pt2").module()
    worst = 0
    for rows in (1, 20):
        states = torch.tensor(met_in_play(policy, task)[:rows])
        with torch.no_grad():
            if agent.discrete:
                expected = networks_of(agent)["actor"](states).argmax(1)
            else:
                expected = agent.actor_local(states).clamp(-1, 1)
        for result in (
            onnx.run(["actions"], {"observations": states.numpy()})[0],
            pt2(states).numpy(),
        ):
            assert result.shape == expected.shape and result.dtype == expected.numpy().dtype
            worst = max(worst, np.abs(result - expected.numpy()).max())
    print(f"{name}: {worst:.1e}")
    assert worst < 1e-5


def test_a_run_on_another_task_exports_with_its_bounds_and_normaliser(tmp_path):
    run = drlnd.train_preset("pendulum-ddpg", steps=300, actor_norm="batch", out=tmp_path / "run")
    onnx = ReferenceEvaluator(str(drlnd.export(run.folder, tmp_path / "pendulum.onnx")))
    states = np.random.default_rng(0).normal(size=(7, 3)).astype(np.float32)
    expected = run.agent.act(states, add_noise=False)
    assert onnx.run(None, {"observations": states})[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (["from_file.default", ["notes.txt"], {}], "from_file, which a checkpoint may not run"),
        (["add.__class__", [], {}], "damaged|may not run"),
        (["to.dtype", [{"value": 0}, {"torch": "load"}], {}], "means nothing"),
        (["relu.default", [{"value": 999}], {}], "damaged"),
    ],
)
def test_a_graph_runs_only_the_allowed_operations(node, message, tmp_path):
    checkpoint = torch.load(drlnd.shipped("tennis") / "checkpoint_actor.pth", weights_only=True)
    checkpoint["_extra_state"]["graph"]["nodes"].append(node)
    torch.save(checkpoint, tmp_path / "actor.pth")
    with pytest.raises(ValueError, match=message):
        drlnd.load_policy(tmp_path / "actor.pth")
