"""Checkpoints as other people save them. `pytest -s -k published` prints the docs' figures."""

import json
import re
from functools import cache

import numpy as np
import pytest
import torch
from torch import nn

import drlnd
import unitysim
from drlnd.learning.threads import using_threads
from drlnd.policies.policy import Policy
from drlnd.tasks.arena import open_arena
from drlnd.training.episodes import Episodes

FUNCTIONS = {
    "relu": nn.ReLU(),
    "leaky": nn.LeakyReLU(),
    "tanh": nn.Tanh(),
    "elu": nn.ELU(),
    "argmax": lambda values: values.argmax(1),
    "clip": lambda values: values.clip(-1, 1),
}
COURSE = "fc1 relu fc2 relu fc3 tanh"
L, BatchNorm, LayerNorm = nn.Linear, nn.BatchNorm1d, nn.LayerNorm


class Model(nn.ModuleDict):
    """Someone's network: layers in their order of declaration, and the order in which they run."""

    def __init__(self, order, **layers):
        super().__init__(layers)
        self.order = order.split()

    def forward(self, values, stop=None):
        for word in self.order[:stop]:
            values = (self[word] if word in self else FUNCTIONS[word])(values)
        return values

    def used(self, states):
        """Leaves in the norms what training would: statistics, and weights that have moved."""
        with torch.no_grad():
            for word in self.order:
                if word in self and not isinstance(self[word], L):
                    self[word].momentum = 1.0
                    self[word].weight.uniform_(0.5, 1.5)
                    self[word].bias.uniform_(-0.3, 0.3)
            self.train()(states)
        return self.eval()


def three(inputs=24, outputs=2, widths=(24, 16)):
    return {"fc1": L(inputs, widths[0]), "fc2": L(*widths), "fc3": L(widths[1], outputs)}


def actor():
    return Model(COURSE, **three())


def critic(inputs=24, actions=2, outputs=1):
    return nn.ModuleDict({"fcs1": L(inputs, 64), "fc2": L(64 + actions, 48), "fc3": L(48, outputs)})


def optimiser(model):
    adam = torch.optim.Adam(model.parameters(), lr=0)
    sum(weight.sum() for weight in model.parameters()).backward()
    adam.step()
    return adam.state_dict()


def teacher(states):
    """Simple linear players: one returns the ball a few times, one turns to yellow bananas."""
    if states.shape[1] == 24:
        weights = torch.tensor([[-0.6, 0.35, 0, -1.35, -0.25], [0.02, -0.96, -0.39, -0.46, -0.15]])
        return states[:, [16, 20, 12, 21, 13]] @ weights.T + torch.tensor([-0.08, 0.07])
    yellow, wall, blue = (states[:, part:35:5] for part in range(3))
    ahead = 0.5 + 4 * yellow[:, 1] - blue[:, 1] + yellow[:, 5] + yellow[:, 6]
    left, right = yellow[:, 2] + yellow[:, 4], 1.2 * (yellow[:, 0] + yellow[:, 3])
    return torch.stack([ahead, wall[:, 1] - 3, left, right], 1)


@cache
def states_of(size):
    """Observations from the task of that size, or noise if there is none."""
    if size not in (24, 37):
        return torch.randn(200, size, generator=torch.Generator().manual_seed(0))
    simulator = unitysim.make("Tennis16" if size == 24 else "Banana32", seed=5)
    states = [torch.tensor(simulator.reset().observations)]
    for _ in range(60):
        values = teacher(states[-1])
        actions = values.tanh() if size == 24 else values.argmax(1, keepdim=True).float()
        states.append(torch.tensor(simulator.step(actions.numpy()).observations))
    return torch.cat(states)


def taught(model, size):
    """Fits the last layer to the teacher, so that only the true forward pass plays well."""
    states, last = states_of(size), model[model.order[-2]]
    with torch.no_grad():
        features, targets = model.used(states)(states, stop=-2), teacher(states)
        centre = features.mean(0)
        last.weight.copy_((torch.linalg.pinv(features - centre, rtol=1e-3) @ targets).T)
        last.bias.copy_(targets.mean(0) - last.weight @ centre)
    return model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with using_threads(1):
        yield


@pytest.fixture
def load(tmp_path):
    def save_and_load(content, forward=None, name="checkpoint.pth"):
        torch.save(content, tmp_path / name, _use_new_zipfile_serialization=False)
        return drlnd.load_policy(tmp_path / name, forward)

    return save_and_load


def assert_acts_as(policy, model):
    states = states_of(policy.state_size)
    with torch.no_grad():
        expected = model(states).numpy()
    assert len(np.unique(expected)) > 1
    if policy.discrete:  # rounding may turn an exact tie
        assert (policy.act(states.numpy()) == expected).mean() > 0.998
    else:
        np.testing.assert_allclose(policy.act(states.numpy()), expected, atol=2e-3)


# Layouts


LAYOUTS = {
    "the course's": actor,
    "one hidden layer": lambda: Model("a relu b tanh", a=L(24, 16), b=L(16, 2)),
    "no biases": lambda: Model("a relu b tanh", a=L(24, 16, bias=False), b=L(16, 2, bias=False)),
    "declared backwards": lambda: Model(COURSE, **dict(reversed(three().items()))),
    "square layers, by their numbers": lambda: Model(
        "h1 relu h2 relu h10 relu out tanh", out=L(16, 2), h10=L(16, 16), h2=L(16, 16), h1=L(24, 16)
    ),
    "square layers, as declared": lambda: Model(
        "one relu two relu three relu four tanh",
        one=L(24, 16),
        two=L(16, 16),
        three=L(16, 16),
        four=L(16, 2),
    ),
    "norm on the input": lambda: Model(
        f"bn0 {COURSE}", **three(widths=(20, 16)), bn0=BatchNorm(24)
    ),
    "norm before": lambda: Model(
        "fc1 bn1 relu fc2 relu fc3 tanh", **three(widths=(16, 16)), bn1=BatchNorm(16)
    ),
    "norm after": lambda: Model(
        "fc1 relu bn1 fc2 relu fc3 tanh", bn1=BatchNorm(16), **three(widths=(16, 16))
    ),
    "one norm before and one after": lambda: Model(
        "fc1 bn1 relu fc2 relu bn2 fc3 tanh",
        **three(widths=(16, 16)),
        bn2=BatchNorm(16),
        bn1=BatchNorm(16),
    ),
    "norm declared after its layer": lambda: Model(
        "a relu b norm relu c tanh", a=L(24, 16), b=L(16, 16), norm=BatchNorm(16), c=L(16, 2)
    ),
    "layer norm": lambda: Model("fc1 relu fc2 ln relu fc3 tanh", **three(), ln=LayerNorm(16)),
    "unused layer norm": lambda: Model(COURSE, **three(), ln=LayerNorm(16)),
    "a shared body, a value and a spread": lambda: Model(
        "body relu mu tanh", body=L(24, 16), log_std=L(16, 2), v=L(16, 1), mu=L(16, 2)
    ),
    "Reacher": lambda: Model(COURSE, **three(33, 4)),
    "another task": lambda: Model(COURSE, **three(8, 3)),
    "another task, one action": lambda: Model(COURSE, **three(3, 1)),
    "another task, with Tennis's sizes inside": lambda: Model(COURSE, **three(4, 2, (24, 24))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(load, layout):
    model = LAYOUTS[layout]()
    size = next(model[word].weight.shape[-1] for word in model.order)
    assert_acts_as(load(model.used(states_of(size)).state_dict()), model)


def test_torch_0_4_with_an_unused_batch_norm(load, capsys):
    model = Model("fc1 relu fc2 bn2 relu fc3 tanh", **three(), bn1=BatchNorm(24), bn2=BatchNorm(16))
    nn.init.uniform_(model["bn1"].weight)  # as it began in those days
    state = model.used(states_of(24)).state_dict()
    assert_acts_as(load({key: state[key] for key in state if "num_batches" not in key}), model)
    assert "Left out: bn1." in capsys.readouterr().err


def nested(**modules):
    return nn.ModuleDict(modules).state_dict()


WRAPPERS = {
    "beside sizes": lambda it: {"size": 24, "score": np.float64(1), "state_dict": it.state_dict()},
    "beside a critic and an optimiser": lambda it: {
        "critic": critic().state_dict(),
        "optimiser": optimiser(it),
        "actor": it.state_dict(),
    },
    "beside its target": lambda it: {"actorTarget": actor().state_dict(), "local": it.state_dict()},
    "in a list": lambda it: [critic().state_dict(), it.state_dict()],
    "beside an older self": lambda it: {"best": it.state_dict(), "last": actor().state_dict()},
    "in a module": lambda it: nested(target=actor(), critic=critic(), actor=it),
    "in DataParallel": lambda it: nested(module=it),
    "in double precision": lambda it: {
        key: it.state_dict()[key].double() for key in it.state_dict()
    },
    "PPO": lambda it: {"std": torch.ones(2)} | nested(critic=Model("", **three(24, 1)), actor=it),
    "PPO in bodies and heads": lambda it: (
        {"log_std": torch.zeros(1, 2)}
        | nested(
            critic_body=nn.ModuleList([L(24, 24), L(24, 16)]),
            actor_body=nn.ModuleList([it["fc1"], it["fc2"]]),
            fc_critic=L(16, 1),
            fc_action=it["fc3"],
        )
    ),
    "noisy": lambda it: {
        f"{key}_{part}": tensor * scale
        for key, tensor in it.state_dict().items()
        for part, scale in (("mu", 1), ("sigma", 9), ("epsilon", 9))
    },
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapper(load, wrapper):
    model = actor()
    assert_acts_as(load(WRAPPERS[wrapper](model)), model)


PAIRS = {
    "in a list": lambda *pair: [critic().state_dict(), *(it.state_dict() for it in pair)],
    "per agent": lambda *pair: [{"actor": it.state_dict()} for it in pair],
    "in a module": lambda a, b: nested(target=actor(), critic=critic(), actor=a, other=b),
}


def assert_plays_as_pair(policy, first, second):
    states = states_of(24)
    with torch.no_grad():
        expected = torch.stack([first(states[::2]), second(states[1::2])], 1).flatten(0, 1)
    np.testing.assert_allclose(policy.act(states.numpy()), expected, atol=2e-3)


@pytest.mark.parametrize("wrapper", PAIRS)
def test_an_actor_for_each_racket_plays_as_a_pair(load, wrapper):
    pair = actor(), actor()
    assert_plays_as_pair(load(PAIRS[wrapper](*pair)), *pair)


@pytest.mark.parametrize(
    "names",
    ["value_fc value_out adv_fc adv_out", "fcV1 fcV2 fcA1 fcA2", "fc2 fc3 fc4 fc5"],
)
def test_dueling_heads(load, names):
    names = names.split()
    heads = dict(zip(names, [L(96, 96), L(96, 1), L(96, 96), L(96, 4)], strict=True))
    model = taught(Model("fc1 relu {2} relu {3} argmax".format(*names), fc1=L(37, 96), **heads), 37)

    def dueling(states):
        body = model["fc1"](states).relu()
        value, advantage = (model[b](model[a](body).relu()) for a, b in (names[:2], names[2:]))
        return (value + advantage - advantage.mean(1, keepdim=True)).argmax(1)

    assert_acts_as(load(model.state_dict()), dueling)


# Where only playing can tell


@pytest.mark.parametrize(
    ("size", "order"),
    [
        (37, "fc1 relu fc2 relu fc3 argmax"),
        (37, "fc1 tanh fc2 tanh fc3 argmax"),
        (24, "fc1 relu ln fc2 relu fc3 tanh"),
        (24, "fc1 relu fc2 bn relu fc3 tanh"),
        (24, "fc1 tanh fc2 tanh fc3 tanh"),
    ],
)
def test_the_simulator_finds_the_forward_pass(load, size, order):
    norms = {"ln": LayerNorm(96), "bn": BatchNorm(96)}
    norms = {name: norm for name, norm in norms.items() if name in order}
    model = taught(Model(order, **three(size, 4 if size == 37 else 2, (96, 96)), **norms), size)
    assert_acts_as(load(model.state_dict()), model)


@pytest.mark.parametrize("function", ["leaky", "elu"])
def test_the_simulator_finds_a_negative_side_that_matters(load, function):
    model = Model(f"fc1 {function} fc2 tanh", fc1=L(24, 64), fc2=L(64, 2))
    with torch.no_grad():  # every unit stays below zero, where a ReLU is blind
        model["fc1"].weight /= 20
        model["fc1"].bias -= model["fc1"](states_of(24)).amax(0) + 1
    assert_acts_as(load(taught(model, 24).state_dict()), model)


# Saying and overriding


def test_the_printed_override_gives_the_same_policy_in_silence(load, capsys):
    first, second = actor(), actor()
    content = {"agent 0": first.state_dict(), "agent 1": second.state_dict()}
    load(content)
    printed = capsys.readouterr()
    assert not printed.out and "Tennis simulator" in printed.err and "agent_1" in printed.err
    text = re.search(r'--forward "(.*?)"', printed.err)[1]
    assert text == COURSE
    assert_plays_as_pair(load(content, text), first, second)
    assert_acts_as(load(content, f"agent_0: {text}"), first)
    assert_acts_as(load(content, f"agent_1: {text}"), second)
    assert not capsys.readouterr().err


def test_an_override_can_say_what_no_guess_would(load):
    model = Model("fc1 leaky fc2 fc3 clip", **three())
    assert_acts_as(load(model.state_dict(), "fc1, leaky_relu=0.01, fc2, fc3, clip"), model)


def test_another_task_gets_the_commonest_form_and_plays_in_gymnasium(load, capsys):
    model = Model(COURSE, **three(3, 1))
    load({"critic": critic(3, 1).state_dict(), "actor": model.state_dict()})
    assert f'"{COURSE}", the commonest, untried' in capsys.readouterr().err
    policy = load(model.state_dict(), f"{COURSE}*2")
    assert_acts_as(policy, lambda states: 2 * model(states))
    assert -2000 < drlnd.evaluate("gym:Pendulum-v1", policy, 1).mean < 0


def test_an_import_spends_no_random_numbers_and_can_be_saved_as_ours(load):
    model = LAYOUTS["norm after"]().used(states_of(24))
    before = torch.get_rng_state()
    policy = load(model.state_dict())
    assert torch.equal(torch.get_rng_state(), before)
    assert_acts_as(Policy(policy.state_dict()), model)


# Refusals


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        ("fc1 rleu fc2 relu fc3 tanh", r"'rleu'.*\(fc1, fc2, fc3\).*relu, leaky_relu"),
        ("fc1 relu fc2 relu fc3", "cannot end with 'fc3'.*tanh, clip, argmax"),
        ("fc1 relu fc3 tanh", "fc3 takes 16 values, but would be given 24"),
        ("fc1 relu fc2 tanh", "must lead to 2 outputs"),
        ("tanh", "must lead to 2 outputs"),
        (f"critic: {COURSE}", "no actor called 'critic'; choose from actor"),
    ],
)
def test_a_wrong_override_is_refused(load, forward, cause):
    with pytest.raises(ValueError, match=cause):
        load({"actor": actor().state_dict()}, forward)


def list_that_holds_itself():
    content = []
    content.append(content)
    return content


REFUSED = [
    (lambda: critic(33, 4).state_dict(), "it is a critic"),
    (lambda: critic(33, 4, outputs=51).state_dict(), "it is a critic"),
    (lambda: critic(3, 1).state_dict(), "it is a critic"),
    (lambda: nested(**three(37, 1)), "it is a critic"),
    (lambda: nested(**three(52, 1)), "it is a critic"),
    (lambda: nested(critic=Model("", **three(8, 1))), "it is a critic"),
    (lambda: nested(conv=nn.Conv2d(3, 4, 3), fc=L(64, 4)), "conv is not a linear layer"),
    (lambda: nested(a=L(33, 8), memory=nn.LSTM(8, 8), b=L(8, 4)), "memory is not a linear layer"),
    (lambda: nested(a=L(33, 64), b=L(16, 4)), "do not form a chain"),
    (lambda: nested(**three()) | {"fc2.bias": torch.ones(3)}, "wrong shape"),
    (lambda: nested(**three()) | {"fc3.bias": torch.full((2,), torch.nan)}, "not numbers"),
    (lambda: {"fc.weight": torch.ones(1).expand(10**6, 33)}, "more than 5,000,000 weights"),
    (lambda: {f"{n}.weight": torch.ones(1, 1) for n in range(501)}, "more than 500 layers"),
    (lambda: optimiser(actor()), "no state dict"),
    (lambda: torch.ones(4, 33), "no state dict"),
    (list_that_holds_itself, "no state dict"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED)
def test_refusal(load, content, cause):
    with pytest.raises(ValueError, match=rf"^.*checkpoint\.pth cannot be played: .*{cause}.*\.$"):
        load(content())


def test_a_critic_that_only_its_file_name_gives_away(load):
    with pytest.raises(ValueError, match="it is a critic"):
        load(nested(**three(4, 1)), name="checkpoint_critic.pth")


def test_a_checkpoint_for_another_task_is_refused(load):
    with pytest.raises(ValueError, match=r"is for Tennis \(24 observations, 2 actions\), but"):
        drlnd.evaluate("sim:Reacher1", load(actor().state_dict()))
    with pytest.raises(ValueError, match="none of the course's tasks"):
        drlnd.evaluate(None, load(nested(**three(8, 3))))


# Real files

PLAYED = {  # the environment, its episodes, and how near the score must come
    "reacher": ("sim:Reacher100", 1, 1.0),
    "banana": ("sim:Banana100", 500, 1.0),
    "tennis": ("sim:Tennis20", 400, 0.3),
}


def score_after_500_steps(env, policy):
    with open_arena(env, 1000) as arena:
        played = Episodes(arena, 1000)
        for _ in range(500):
            played.step(policy.act)
        return played.returns.mean()


def exploring(policy, epsilon):
    greedy, random = policy.act, np.random.default_rng(1000)

    def act(states):
        explores = random.random(len(states)) < epsilon
        return np.where(explores, random.integers(4, size=len(states)), greedy(states))

    policy.act = act
    return policy


def test_published_checkpoints_score_as_they_should(shared):
    """Each is compared as its expected score was taken: over as many steps, at the same epsilon."""
    entries, bananas = (
        json.loads((shared / folder / "manifest.json").read_text(encoding="utf-8"))
        for folder in ("checkpoints", "banana/policies")
    )
    epsilons = {entry["repo"]: entry["epsilon"] for entry in bananas}
    actors, misses = [entry for entry in entries if "prototype_score" in entry], {}
    assert len(actors) >= 9
    for entry in actors:
        env, episodes, tolerance = PLAYED[entry["file"].partition("-")[0]]
        policy = drlnd.load_policy(shared / "checkpoints" / entry["file"])
        score = drlnd.evaluate(env, policy, episodes, seed=1000).mean
        figures = f"{score:.2f}"
        if "500 steps" in entry.get("reported_note", ""):
            score = score_after_500_steps(env, policy)
            figures += f" ({score:.2f} after 500 steps)"
        if epsilon := epsilons.get(entry["repo"]):
            score = drlnd.evaluate(env, exploring(policy, epsilon), episodes, seed=1000).mean
            figures += f" ({score:.2f} at epsilon {epsilon})"
        print(f"{entry['file']}: {figures}, expected {entry['prototype_score']}")
        if abs(score - entry["prototype_score"]) > tolerance:
            misses[entry["file"]] = score
    assert not misses


def test_a_published_critic_is_refused(shared, load):
    content = torch.load(shared / "checkpoints/reacher-course-critic.pth", "cpu", weights_only=True)
    with pytest.raises(ValueError, match="it is a critic"):
        load(content)  # under a name that does not give it away
