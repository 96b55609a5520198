"""`predict` is `forward`, however the network is written or changed."""
# ruff: noqa: NPY002

import copy
import gc
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from drlnd import predict
from drlnd.learning.networks import seeded
from drlnd.policies import acting
from drlnd.policies.acting import graph_of, is_fast
from drlnd.policies.tracing import UntraceableError

STATES = np.random.default_rng(0).normal(size=(37, 5)).astype(np.float32)
SCALE = 1.0


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def around(layer, width=6):
    layer = layer if isinstance(layer, nn.Module) else Function(layer)
    with seeded(0):
        network = nn.Sequential(nn.Linear(5, width), layer, nn.Linear(width, 3, bias=False))
        for parameter in network.parameters():
            nn.init.normal_(parameter)
    return network


def assert_is_forward(network, states=STATES):
    result = predict(network, states)
    with torch.no_grad():
        expected = copy.deepcopy(network).eval()(torch.tensor(states))
    np.testing.assert_allclose(result, expected, atol=2e-5, rtol=2e-5)


def in_place(x):
    first = x[:, :3]
    x += x.tanh()
    return torch.cat([first, x[:, 3:].clone().relu_()], 1) + x


def trained_batch_norm():
    layer = nn.BatchNorm1d(6)
    layer(3 * torch.arange(24.0).reshape(4, 6).sin() + 1)
    return layer


QUICK = [
    *(
        kind()
        for kind in (nn.ReLU, nn.ReLU6, nn.Tanh, nn.Sigmoid, nn.SELU, nn.GELU, nn.SiLU, nn.Mish)
    ),
    *(nn.ReLU(inplace=True), nn.LeakyReLU(0.2), nn.ELU(0.5), nn.Softplus(3), nn.PReLU(6)),
    *(nn.Hardtanh(-2, 0.5), nn.Softmax(1), nn.Dropout(0.5), nn.LayerNorm(6), trained_batch_norm()),
    in_place,
    lambda x: x.view(x.size(0), 2, 3).transpose(1, 2).reshape(len(x), -1) / (1 + x.abs()),
    lambda x: torch.where(x >= 0.5, x**3, -x.square()) + (x <= 0).float() - x.mean(1, keepdim=True),
    lambda x: torch.maximum(x, x.flip(1)) - torch.minimum(x, x[:, [1, 0, 0, 2, 5, 4]]).exp(),
    lambda x: (1 + x * x).log() * (2 + x * x).rsqrt() * torch.tensor([1.0, 2, 3, 4, 5, 6]),
]
THROUGH_TORCH = [
    nn.GroupNorm(2, 6),
    nn.GELU("tanh"),
    nn.Hardswish(),
    nn.utils.parametrizations.weight_norm(nn.Linear(6, 6)),
    lambda x: torch.div(x, 0.3, rounding_mode="floor"),
    lambda x: x.long().float(),
    lambda x: x - x.mean(0),  # a row then depends on the others
    lambda x: x.relu() if len(x) > 30 else x,
    lambda x: x if x.sum() > 0 else -x,
    lambda x: torch.from_numpy(np.sort(x.numpy())),
]


@pytest.mark.parametrize("index", range(len(QUICK)))
def test_common_layers_run_as_a_program(index):
    network = around(QUICK[index])
    for rows in (37, 16, 1):
        assert_is_forward(network, STATES[:rows])
    assert is_fast(network) and network.training


@pytest.mark.parametrize("index", range(len(THROUGH_TORCH)))
def test_anything_else_goes_through_torch(index):
    network = around(THROUGH_TORCH[index])
    for rows in (37, 2):
        assert_is_forward(network, STATES[:rows])
    assert not is_fast(network)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 40), st.sampled_from([1, 2, 3, 4, 5, 17, 251, 502]), st.sampled_from(QUICK[:4])
)
def test_any_number_of_rows_and_any_width(rows, width, activation):
    network = around(nn.Sequential(nn.LayerNorm(width), activation), width)
    network[2].weight.data /= width
    network[1][0].eps = 0.1
    assert_is_forward(network, np.resize(STATES, (rows, 5)))
    assert is_fast(network)


def test_exp_and_tanh_hold_over_their_whole_range_and_nan_stays_nan():
    values = np.float32([*np.linspace(-80, 80, 999), -1e9, 1e9, np.inf, -np.inf, np.nan])[:, None]
    for function in (torch.exp, torch.tanh, torch.relu, torch.sigmoid):
        network = Function(function)
        expected = function(torch.tensor(values))
        np.testing.assert_allclose(predict(network, values), expected, rtol=1e-6, atol=2e-7)
        assert is_fast(network)


class Tunable(nn.Module):
    offset = 0.0

    def __init__(self):
        super().__init__()
        self.gain, self.options, self.fixed = 1.0, {"bias": 0.0}, torch.ones(6)

    def shifted(self, x):
        return x + self.offset + self.options["bias"]

    def forward(self, x):
        return SCALE * self.gain * self.fixed * self.shifted(x)


CHANGES = {
    "weights in place": lambda it, patch: it[0].weight.data.mul_(2),
    "weights through data": lambda it, patch: setattr(it[0].bias, "data", torch.ones(6)),
    "a new parameter": lambda it, patch: setattr(it[0], "bias", nn.Parameter(torch.ones(6))),
    "a new layer": lambda it, patch: it.append(nn.Tanh()),
    "an attribute": lambda it, patch: setattr(it[1], "gain", 2.0),
    "inside an attribute": lambda it, patch: it[1].options.update(bias=1.0),
    "a plain tensor": lambda it, patch: it[1].fixed.mul_(3),
    "a class attribute": lambda it, patch: patch.setattr(Tunable, "offset", 1.0),
    "a method": lambda it, patch: patch.setattr(Tunable, "shifted", lambda self, x: -x),
    "a reloaded method": lambda it, patch: patch.setattr(
        Tunable.shifted, "__code__", (lambda self, x: -x).__code__
    ),
    "a global": lambda it, patch: patch.setitem(globals(), "SCALE", 2.0),
    "one module's forward": lambda it, patch: setattr(it[1], "forward", torch.tanh),
    "a hook": lambda it, patch: it[0].register_forward_hook(lambda *call: -call[2]),
    "a pre-hook": lambda it, patch: it.register_forward_pre_hook(lambda _, given: 2 * given[0]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_takes_effect_at_the_very_next_call(change, monkeypatch):
    network = around(Tunable())
    before = predict(network, STATES)
    assert is_fast(network)
    CHANGES[change](network, monkeypatch)
    assert_is_forward(network)
    assert not np.allclose(predict(network, STATES), before)
    with torch.no_grad():
        np.testing.assert_allclose(
            graph_of(network, [5]).run(torch.tensor(STATES)), predict(network, STATES), atol=1e-4
        )


def test_a_change_that_no_snapshot_sees_is_caught_by_the_regular_check(monkeypatch):
    monkeypatch.setattr(acting, "CHECK_EVERY", 3)
    network = around(nn.ReLU())
    predict(network, STATES)
    monkeypatch.setattr(nn.functional, "relu", lambda x, inplace: x.tanh())
    predict(network, STATES)
    for _ in range(3):
        assert_is_forward(network)


def test_hooks_prints_and_random_numbers_happen_at_every_call(capsys):
    seen, hooked = [], around(nn.ReLU())
    handle = hooked[1].register_forward_hook(lambda *call: seen.append(len(call[2])))
    printing, random = around(lambda x: print("Here") or x), around(lambda x: x + np.random.rand())
    results = [[predict(it, STATES) for it in (hooked, printing, random)] for _ in range(3)]
    assert seen == [37] * 3 and capsys.readouterr().out == "Here\n" * 3
    assert not np.allclose(results[1][2], results[2][2])
    handle.remove()
    predict(hooked, STATES)
    assert is_fast(hooked)


def test_switching_between_train_and_eval_costs_no_new_trace():
    network = around(nn.Dropout())
    graph = graph_of(network, [5])
    for training in [False, True] * 20:
        assert_is_forward(network.train(training))
    assert is_fast(network) and graph_of(network, [5]) is graph


def test_tracing_spends_no_random_numbers_and_refuses_to_record_them():
    before = torch.get_rng_state()
    with pytest.raises(UntraceableError, match="randn_like"):
        graph_of(around(lambda x: x + torch.randn_like(x)), [5])
    assert torch.equal(torch.get_rng_state(), before)


def test_a_network_that_has_acted_is_still_freed():
    network = around(Tunable())
    predict(network, STATES)
    reference = weakref.ref(network)
    del network
    gc.collect()
    assert reference() is None
