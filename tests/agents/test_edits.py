"""A student's edits take effect: in acting, in learning, and in a file that plays without them."""
# ruff: noqa: NPY002

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import drlnd
from drlnd.policies.acting import is_fast
from drlnd.policies.holdings import networks_of

OFF_POLICY = {"hidden_sizes": (8, 8), "batch_size": 16, "update_every": 5, "buffer_size": 500}
ON_POLICY = {"hidden_sizes": (8, 8), "rollout_steps": 10, "minibatch_size": 20, "epochs": 1}
AGENTS = {
    "ddpg": ("reacher20", "sim:Reacher2", OFF_POLICY),
    "d4pg": ("reacher20-d4pg", "sim:Reacher2", OFF_POLICY | {"view": None}),
    "sac": ("reacher20-sac", "sim:Reacher2", OFF_POLICY | {"view": None}),
    "ppo": ("tennis", "sim:Tennis", ON_POLICY | {"view": None}),
    "dqn": ("banana", "sim:Banana2", OFF_POLICY | {"view": None}),
}
each_agent = pytest.mark.parametrize("algorithm", AGENTS)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(algorithm, subclass=lambda kind: kind, **changes):
    preset, env, settings = AGENTS[algorithm]
    recipe = drlnd.find_preset(preset).with_changes(**settings | changes)
    sizes = (24, 2) if "Tennis" in env else (37, 4) if "Banana" in env else (33, 4)
    return subclass(recipe.agent_type())(*sizes, num_agents=2, config=recipe.config())


def train(algorithm, agent, steps=40, **options):
    return drlnd.train(AGENTS[algorithm][1], agent, steps=steps, progress=False, **options)


def actor_of(agent):
    return networks_of(agent)["actor"]


def states_for(agent):
    return np.random.default_rng(0).random((30, agent.state_size), np.float32)


def forward_says(agent):
    """The actions that torch gives, with no shortcut."""
    with torch.no_grad():
        outputs = actor_of(agent).eval()(torch.tensor(states_for(agent)))
    actor_of(agent).train()
    return (outputs.argmax(1) if agent.discrete else outputs.clamp(-1, 1)).numpy()


def weights_of(network):
    return nn.utils.parameters_to_vector(network.parameters()).detach().clone()


def everywhere(agent, edit):
    """In each network, and in its target."""
    for network in vars(agent).values():
        if isinstance(network, drlnd.Network):
            edit(network)


def swap_relus(make_layer):
    def edit(network):
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.ReLU):
                    setattr(parent, name, make_layer())

    return edit


class Skip(nn.Module):
    def forward(self, x):
        return x + torch.sin(x.flip(1)).view(len(x), -1)


def hook(network):
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Linear))
    first.register_forward_hook(lambda layer, given, output: 3 * output - 1)


EDITS = {
    "tanh": swap_relus(nn.Tanh),
    "unusual layers": swap_relus(
        lambda: nn.Sequential(nn.GroupNorm(2, 8, affine=False), nn.Hardswish())
    ),
    "skip connection": swap_relus(Skip),
    "hook": hook,
}


@each_agent
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_built_networks_acts_learns_and_is_saved(algorithm, edit):
    plain, edited = make(algorithm), make(algorithm)
    edited.act(states_for(edited), add_noise=False)  # so that there is a shortcut to go stale
    everywhere(edited, EDITS[edit])
    train(algorithm, plain)
    folder = train(algorithm, edited).folder
    assert not torch.equal(weights_of(actor_of(plain)), weights_of(actor_of(edited)))
    states, expected = states_for(edited), forward_says(edited)
    assert edited.act(states, add_noise=False) == pytest.approx(expected, abs=1e-5)
    assert drlnd.load_policy(folder).act(states) == pytest.approx(expected, abs=1e-5)
    assert is_fast(actor_of(plain))

    before = weights_of(actor_of(plain))
    with pytest.raises(ValueError, match="computes something else"):
        drlnd.load_weights(plain, folder)
    assert torch.equal(weights_of(actor_of(plain)), before)


def zeroed(result):
    return tuple(map(zeroed, result)) if isinstance(result, tuple) else 0 * result


@each_agent
def test_learning_goes_through_each_networks_forward(algorithm, monkeypatch):
    """A `forward` that cuts the gradient leaves its network as it was."""
    for name in networks_of(make(algorithm)):
        agent = make(algorithm, **{"weight_decay": 0} if algorithm == "dqn" else {})
        if algorithm in ("ddpg", "d4pg"):
            agent.config = agent.config.replace(saturation_penalty=0)
        network = networks_of(agent)[name]
        kind = next(it for it in type(network).__mro__[::-1] if "_model" in it.__module__)
        forward = kind.forward
        with monkeypatch.context() as patch:
            patch.setattr(kind, "forward", lambda *given, forward=forward: zeroed(forward(*given)))
            last = [it for it in network.modules() if isinstance(it, nn.Linear)][-1]
            before = last.weight.clone()
            train(algorithm, agent)
        assert agent.updates and torch.equal(last.weight, before)


@each_agent
def test_the_loop_calls_reset_act_and_step_with_the_courses_arguments(algorithm):
    calls = []

    def counting(kind):
        class Counting(kind):
            def reset(self):
                calls.append("reset")
                super().reset()

            def act(self, states, add_noise=True):
                calls.extend(["act"] * add_noise)
                return super().act(states, add_noise=add_noise)

            def step(self, states, actions, rewards, next_states, dones):
                calls.extend(["step", "done"][: 1 + all(dones)])
                super().step(states, actions, rewards, next_states, dones)

        return Counting

    steps = 1010 if "Reacher" in AGENTS[algorithm][1] else 310
    slow = {} if algorithm == "ppo" else {"update_every": 100}
    counted, plain = make(algorithm, counting, **slow), make(algorithm, **slow)
    assert train(algorithm, counted, steps).scores == train(algorithm, plain, steps).scores
    assert torch.equal(weights_of(actor_of(counted)), weights_of(actor_of(plain)))
    story = " ".join(calls)
    assert "done" in story
    assert story.replace(" done reset", "") == "reset" + " act step" * steps


def test_a_file_does_not_pass_for_an_agent_whose_act_does_more():
    def halving(kind):
        class Halving(kind):
            def act(self, states, add_noise=True):
                return super().act(states, add_noise) / 2

        return Halving

    agent = make("ddpg", halving)
    folder = train("ddpg", agent).folder
    with pytest.raises(ValueError, match="act does more"):
        drlnd.evaluate("sim:Reacher2", folder, 1)
    other = make("ddpg", halving)
    drlnd.load_weights(other, folder)
    assert drlnd.evaluate("sim:Reacher2", other, 1) == drlnd.evaluate("sim:Reacher2", agent, 1)


def test_another_optimiser_or_a_scheduler_keeps_its_own_learning_rate():
    agent = make("ddpg", schedules_from_score=None)
    agent.actor_optimizer = torch.optim.RMSprop(agent.actor_local.parameters(), lr=1e-5)
    run = train("ddpg", agent)
    assert agent.actor_optimizer.state and agent.actor_optimizer.param_groups[0]["lr"] == 1e-5
    (critic,) = agent.critic_optimizer.param_groups
    assert critic["lr"] == pytest.approx(3e-3 - 2e-3 * 37 / 6000)
    with pytest.raises(ValueError, match="actor_optimizer was not"):
        drlnd.resume(run.folder, steps=50)

    critic["lr"] = 0.125
    train("ddpg", agent)
    assert critic["lr"] == 0.125


def test_a_plain_module_can_take_the_actors_place():
    agent = make("ddpg", view=None)
    agent.actor_local, agent.actor_target = (
        nn.Sequential(nn.Linear(33, 4), nn.Tanh()) for _ in "ab"
    )
    agent.actor_optimizer = torch.optim.SGD(agent.actor_local.parameters(), lr=0.1)
    policy = drlnd.load_policy(train("ddpg", agent).folder)
    assert policy.act(states_for(agent)) == pytest.approx(forward_says(agent), abs=1e-5)


def test_dropout_global_random_numbers_and_new_counters_resume_exactly():
    def restless(kind):
        class Restless(kind):
            def __init__(self, *sizes, **options):
                super().__init__(*sizes, **options)
                self.critic_local.joint_layers.add_module("dropout", nn.Dropout(0.3))
                self.count = 0

            def step(self, states, actions, rewards, *rest):
                self.count += 1
                super().step(states, actions, rewards + np.random.rand() / self.count, *rest)

        return Restless

    whole = train("ddpg", make("ddpg", restless), 60).agent
    part = train("ddpg", make("ddpg", restless), 30)
    resumed = drlnd.resume(part.folder, steps=60, agent=make("ddpg", restless)).agent
    assert torch.equal(weights_of(resumed.actor_local), weights_of(whole.actor_local))


def test_a_forward_that_cannot_be_traced_trains_and_its_file_names_its_class():
    class Branching(nn.Module):
        def forward(self, x):
            return x.relu() if x.sum() > 0 else x.tanh()

    agent, twin = make("ddpg"), make("ddpg")
    for each in agent, twin:
        everywhere(each, swap_relus(Branching))
    folder = train("ddpg", agent).folder
    with pytest.raises(ValueError, match=r"needs its class, ddpg_model\.Actor.*cannot be traced"):
        drlnd.load_policy(folder)
    with pytest.raises(ValueError, match="computes something else"):
        drlnd.load_weights(make("ddpg"), folder)
    drlnd.load_weights(twin, folder)
    assert (twin.act(states_for(twin), add_noise=False) == forward_says(agent)).all()


def test_edited_files_train_and_their_checkpoints_play_in_a_process_without_them(root, tmp_path):
    edits = {
        "ddpg_model.py": (
            "torch.tanh(self.output(x))",
            "2 * torch.sigmoid(self.output(x + x.square())) - 1",
        ),
        "sac_model.py": ("torch.tanh(self.mean(x))", "torch.tanh(3 * self.mean(x))"),
        "ppo_model.py": ("nn.ReLU()", "nn.Softplus()"),
        "dqn_model.py": ("return value + advantages -", "return value + advantages.cumsum(1) -"),
    }
    (mine := tmp_path / "mine").mkdir()
    for name, (old, new) in edits.items():
        source = (root / name).read_text(encoding="utf-8")
        assert old in source
        (mine / name).write_text(source.replace(old, new), encoding="utf-8")
    training = f"""
import drlnd, numpy as np, torch
for name, (preset, env, settings) in {AGENTS}.items():
    agent = drlnd.train_preset(preset, env=env, steps=40, out=f"../{{name}}", **settings).agent
    actor = agent.qnetwork_local if name == "dqn" else agent.actor_local
    assert actor.forward.__code__.co_filename.startswith({str(mine)!r})
    states = torch.rand(9, agent.state_size)
    torch.save((states, actor(states).detach()), f"../{{name}}.pt")
"""
    playing = f"""
import sys
sys.modules.update(ddpg_model=None, sac_model=None, ppo_model=None, dqn_model=None)  # so they fail
import drlnd, torch
for name in {list(AGENTS)}:
    states, expected = torch.load(f"{{name}}.pt")
    torch.testing.assert_close(drlnd.load_policy(name)(states), expected, atol=1e-5, rtol=0)
"""
    subprocess.run([sys.executable, "-c", training], cwd=mine, check=True)
    shutil.rmtree(mine)
    subprocess.run([sys.executable, "-c", playing], check=True)
    with pytest.raises(ValueError, match=r"it has .*sigmoid.* where this one has tanh"):
        drlnd.load_weights(make("ddpg"), "ddpg")
